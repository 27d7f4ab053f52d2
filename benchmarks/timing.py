"""Time things side by side, since the machine's speed drifts."""

import subprocess
import sys
import time
from collections.abc import Callable
from statistics import median

import simpy


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def side_by_side(works: dict[str, Callable[[], object]], rounds: int = 7) -> dict[str, float]:
    """The median seconds of each, taken in turn, after one round to warm up."""
    times = [{name: seconds(work) for name, work in works.items()} for _ in range(rounds + 1)][1:]
    return {name: median(each[name] for each in times) for name in works}


def empty_timeouts(count: int) -> None:
    def wait(env):
        for _ in range(count):
            yield env.timeout(1)

    env = simpy.Environment()
    env.process(wait(env))
    env.run()


def command(*arguments: object, status: int = 0) -> str:
    """Run Python with these arguments, and return what it printed."""
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode != status:
        raise RuntimeError(done.stderr)
    return done.stdout


def shelfsim(*arguments: object, status: int = 0) -> None:
    command("-m", "simulation", *arguments, status=status)


def measured(*arguments: object) -> tuple[float, float]:
    """The seconds of a shelfsim command, and the peak GB of its largest process (on Linux).

    A child inherits its parent's peak, so a small process stands in between.
    """
    between = (
        "import resource, subprocess, sys; subprocess.run([sys.executable, '-m', 'simulation', *sys.argv[1:]],"
        " check=True);print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    start = time.perf_counter()
    kilobytes = int(command("-c", between, *arguments).split()[-1])
    return time.perf_counter() - start, kilobytes * 1024 / 1e9


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )
