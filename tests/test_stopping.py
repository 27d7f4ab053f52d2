"""However a command ends, it ends soon, says so, and loses nothing."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

import simulation
from simulation import InputError, PolicyError
from simulation.experiment import checkpoints
from simulation.experiment.lifetime import interrupts_deferred
from simulation.results.folder import SCRATCH
from tests.test_experiment import contents
from tests.worlds import ROOT, saved, world


def broken(candidates, stock):
    raise ValueError("no list")


@pytest.mark.parametrize("others", [{}, {"baseline": "none"}])
def test_overwrite_keeps_the_old_results_if_new_runs_fail(others, tmp_path):
    simulation.run(world(), out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(PolicyError, match="earlier results"):
        simulation.run(world({"policies": others | {"mine": broken}}), out=tmp_path, overwrite=True)
    assert contents(tmp_path) == before


def test_a_stopped_overwrite_keeps_the_old_results_and_carries_on(shelfsim, here, monkeypatch):
    config, add = saved(world({"replications": 3}), here), checkpoints.Checkpoints.add
    again = ("run", config, "--out", "out", "--set", "days=9", "--overwrite")
    shelfsim("run", config, "--out", "out")
    before = contents(here / "out")

    def add_two(self, name, record):
        if len(self.records) == 2:
            raise KeyboardInterrupt
        add(self, name, record)

    with monkeypatch.context() as patched:
        patched.setattr(checkpoints.Checkpoints, "add", add_two)
        assert shelfsim(*again)[0] == 130
    assert contents(here / "out") == before and shelfsim("plot", "out")[0] == 0
    assert "2 of 6 runs are done" in shelfsim(*again)[1]
    assert simulation.load("out").runs.equals(simulation.run(config, {"days": 9}).runs)
    assert not (here / "out" / SCRATCH).exists()


def test_a_folder_in_which_every_run_failed_is_free_again(tmp_path):
    with pytest.raises(PolicyError):
        simulation.run(world({"policies": {"mine": broken}}), out=tmp_path)
    assert len(simulation.run(world(), out=tmp_path).runs) == 2


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "source", ["import sys\ndef policy(candidates, stock):\n    sys.exit()\n", "import sys\nsys.exit(0)\n"]
)
def test_sys_exit_in_a_users_code_is_a_failure(source, workers, shelfsim, here):
    (here / "leaving.py").write_text(source)
    config = saved(world({"policies": {"baseline": "none", "mine": "leaving:policy"}}), here)
    status, printed = shelfsim("run", config, "--workers", workers)
    assert status == 2 and "mine" in printed and "exit" in printed.lower()


def test_sys_exit_from_anywhere_else_is_a_failure(shelfsim, here, monkeypatch):
    monkeypatch.setattr(checkpoints.Checkpoints, "add", lambda *arguments: sys.exit(0))
    status, printed = shelfsim("run", saved(world(), here))
    assert status == 1 and "sys.exit() was called" in printed


def test_a_policy_that_cannot_be_sent_to_workers_is_refused():
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to workers"):
        simulation.run(world({"policies": {"mine": lambda candidates, stock: lock and candidates}}), workers=2)


def test_ctrl_c_is_put_off_but_not_lost():
    handler, steps = signal.signal(signal.SIGINT, signal.default_int_handler), []
    try:
        with pytest.raises(KeyboardInterrupt), interrupts_deferred():
            signal.raise_signal(signal.SIGINT)
            steps.append("went on")
    finally:
        signal.signal(signal.SIGINT, handler)
    assert steps == ["went on"]


@contextmanager
def starting_workers(folder):
    """A long command in a process group of its own, from the moment that its first worker exists."""
    arguments = ["run", ROOT / "configs/quickstart.yaml", "--workers", "2", "--set", "replications=2000"]
    with subprocess.Popen(
        [sys.executable, "-m", "simulation", *arguments],
        cwd=folder,
        env=os.environ | {"TMPDIR": str(folder)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            while not any("--process-name" in each.cmdline() for each in psutil.Process(process.pid).children()):
                assert process.poll() is None
                time.sleep(0.005)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="signals a process group")
@pytest.mark.parametrize("delay", [0, 0.1, 0.5, 1, 2])
def test_ctrl_c_while_workers_start_ends_the_command(delay, tmp_path):
    with starting_workers(tmp_path) as process:
        time.sleep(delay)
        os.killpg(process.pid, signal.SIGINT)
        printed = process.communicate(timeout=60)[1]  # The pipe closes only when the workers have gone too.
    assert process.returncode == 130 and "stopped" in printed and "Traceback" not in printed
    assert not list(tmp_path.glob("shelfsim-*"))


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="starts a process group")
@pytest.mark.parametrize("delay", [0.2, 4])
def test_workers_leave_with_a_killed_parent(delay, tmp_path):
    with starting_workers(tmp_path) as process:
        time.sleep(delay)
        process.kill()
        process.communicate(timeout=60)
    assert not list(tmp_path.glob("shelfsim-*"))
