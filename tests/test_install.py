"""An installed copy works away from the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.worlds import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("uv"), reason="builds and installs with uv")]


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


def test_the_quick_start_installs_no_browser_linter_kernel_or_cluster():
    listed = call("uv", "export", "--frozen", "--no-hashes", cwd=ROOT)
    names = {line.partition("==")[0] for line in listed.splitlines()}
    assert {"numba", "pytest"} <= names and not names & {"playwright", "ruff", "mypy", "ipykernel", "distributed"}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_and_run_from_an_empty_folder(source, tmp_path):
    environment, folder = tmp_path / "environment", tmp_path / "empty"
    if source == "wheel":
        call("uv", "build", "--wheel", "--out-dir", tmp_path, ROOT)
        package = next(tmp_path.glob("*.whl"))
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this copy is not a git checkout")
    call("uv", "venv", "--python", sys.executable, environment)
    call("uv", "pip", "install", "--python", environment, package)
    installed = next(environment.rglob("site-packages")) / "simulation"
    command = environment / ("Scripts" if os.name == "nt" else "bin") / "shelfsim"
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
        "XDG_CACHE_HOME": str(tmp_path / "cache")
    }
    folder.mkdir()

    # Root may write anywhere, so what shows that read-only would do is that nothing in the install changes.
    before, paths = files_in(installed), [installed, *installed.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    try:
        call(command, "init", cwd=folder, env=variables)
        call(command, "run", "experiment.yaml", "--workers", 1, cwd=folder, env=variables)
        again = call(command, "run", "experiment.yaml", "--workers", 1, "--out", "again", cwd=folder, env=variables)
    finally:
        for path in paths:
            path.chmod(0o755)
    assert (folder / "results/experiment/report.html").exists() and files_in(installed) == before
    assert "Compiling" not in again
