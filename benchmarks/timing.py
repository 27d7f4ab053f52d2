"""Time things side by side, since the machine's speed drifts."""

import os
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


def command(*arguments: object, status: int = 0) -> tuple[float, float]:
    """Run Python with these arguments. Returns the seconds, and the peak GB of its largest process (Linux)."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    errors = process.stderr.read()
    _, ended, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(ended) != status:
        raise RuntimeError(errors.decode())
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def shelfsim(*arguments: object, status: int = 0) -> tuple[float, float]:
    return command("-m", "simulation", *arguments, status=status)


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )
