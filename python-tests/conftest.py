import json

import pytest
from hypothesis import settings

from samepatient.cli import main
from samples import CLINIC, write_csv

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def clinic():
    """Fourteen records of ten people, as dicts."""
    return [dict(record) for record in CLINIC]


@pytest.fixture
def clinic_csv(tmp_path):
    return write_csv(tmp_path / "clinic.csv", CLINIC)


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command line in a scratch directory, and gives its exit code and its JSON or text."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return code, json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return run
