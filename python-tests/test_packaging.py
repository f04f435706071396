"""A wheel, an sdist and a git URL each give a package that does the main job with no other package beside it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import samepatient as sp
from samples import DUPLICATES, ROOT, find_duplicates

# One unoptimized cache for all three builds. It is not the checkout's own, which other sources would make stale.
BUILD = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "CARGO_TARGET_DIR": str(ROOT / "target" / "packaging"),
    "CARGO_PROFILE_DEV_OPT_LEVEL": "0",
    "CARGO_INCREMENTAL": "0",
    "MATURIN_PEP517_ARGS": "--profile dev",
}
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
OFFLINE = ["--no-build-isolation", "--no-deps", "--no-index", "--no-cache-dir"]


def run(*arguments, cwd=ROOT, env=BUILD):
    done = subprocess.run(list(map(str, arguments)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def wheel(directory):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", directory, ROOT)
    return next(directory.glob("*-abi3-*.whl"))


def sdist(directory):
    run("maturin", "sdist", "--out", directory)
    return next(directory.glob("*.tar.gz"))


def git_url(_):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, sdist, git_url])
def test_an_installed_package_deduplicates_a_table(source, tmp_path, clinic_csv):
    site = tmp_path / "site"
    run(*PIP, "install", *OFFLINE, "--target", site, source(tmp_path), cwd=tmp_path)
    command = [sys.executable, "-S", site / "bin" / "samepatient", "dedupe", clinic_csv, "--out", "out.csv", "--json"]
    printed = run(*command, cwd=tmp_path, env={"PYTHONPATH": str(site)})
    assert json.loads(printed)["patients"] == 10
    assert find_duplicates(sp.read(tmp_path / "out.csv")) == DUPLICATES
    package = ROOT / "bindings-python" / "python" / "samepatient"
    data = [path for path in package.rglob("*.*") if path.suffix in (".typed", ".pyi", ".html", ".css", ".js")]
    assert [
        path for path in data if source is not git_url and not (site / path.relative_to(package.parent)).exists()
    ] == []


def test_the_core_crate_packages_by_itself_with_an_example():
    run("cargo", "package", "--package", "samepatient", "--allow-dirty")
    assert "examples/" in run("cargo", "package", "--package", "samepatient", "--allow-dirty", "--list")


def test_importing_loads_no_heavy_module(clinic_csv):
    heavy = ["pandas", "numpy", "pyarrow", "polars", "matplotlib", "python_calamine", "sqlite3", "starlette"]
    code = f"""import sys, samepatient.cli
samepatient.cli.main(["dedupe", "clinic.csv", "--out", "out.csv"])
print("loaded:", [name for name in {heavy} if name in sys.modules])"""
    assert run(sys.executable, "-c", code, cwd=clinic_csv.parent).endswith("loaded: []\n")
