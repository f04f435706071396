"""The tutorial and every Python and shell snippet in the README and docs run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

from samples import ROOT

PAGES = [page for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))] if page.exists()]
# The snippets of release 0.1.0, which must keep running. Do not edit them.
PAGES += sorted((ROOT / "python-tests" / "released_snippets").glob("*.txt"))
BLOCK = re.compile(r"^(<!-- not run: .+ -->\n+)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SHELLS = ("sh", "bash", "shell")


def extract_statements(page):
    """A page's blocks as statements of one Python program, so that they share names and files."""
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        not_run, language, code = block.groups()
        if language == "python" and not not_run:
            padded = "\n" * text.count("\n", 0, block.start(3)) + code
            yield f"exec(compile({padded!r}, {str(page)!r}, 'exec'))"
        elif language in SHELLS and not not_run:
            yield f"__import__('subprocess').run(['bash', '-exo', 'pipefail', '-c', {code!r}], check=True)"


@pytest.fixture
def directory(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if any(extract_statements(page))], ids=lambda page: page.name)
def test_the_snippets_of_a_page_run_in_order(page, directory):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    program = [sys.executable, "-c", "\n".join(extract_statements(page))]
    run = subprocess.run(program, cwd=directory, env=environment, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr


def test_the_tutorial_ends_with_reviewed_golden_records(directory):
    notebook = nbformat.read(directory / "examples" / "tutorial.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=120, resources={"metadata": {"path": directory / "examples"}}).execute()
    shown = [kind for cell in notebook.cells for output in cell.get("outputs", []) for kind in output.get("data", {})]
    assert "text/html" in shown
    assert "image/png" in shown
    assert (directory / "examples" / "tutorial-output" / "golden.csv").stat().st_size > 10_000
