"""A 1,000-run sweep of α, β and c from the command line, on one worker and on two."""

import time

import simulation
from benchmarks.timing import measured, row, seconds
from simulation.experiment.tasks import Worker


def main(inputs):
    values = {
        "alpha": [n / 9 for n in range(10)],
        "beta": [0.6 + n / 10 for n in range(10)],
        "c": [n / 10 for n in range(10)],
    }
    keys = {
        "replications": 1,
        "policies": {"p": {"name": "constrained", "pressure": "stock"}},
        "sweep": {f"policies.p.{name}": each for name, each in values.items()},
    }
    config = inputs.saved(inputs.reference(keys))
    two, memory = measured("run", config, "--workers", 2, "--out", inputs.scratch / "two")

    # One worker is this process, so the time inside the runs can be added up.
    attempt, inside = Worker.attempt, []

    def timed(worker, task):
        start = time.perf_counter()
        record = attempt(worker, task)
        inside.append(time.perf_counter() - start)
        return record

    Worker.attempt = timed
    one = seconds(lambda: simulation.run(config, workers=1, out=inputs.scratch / "one"))
    Worker.attempt = attempt
    same = simulation.load(inputs.scratch / "one").runs.equals(simulation.load(inputs.scratch / "two").runs)
    row("one worker", f"{one:.0f} s", f"{1 - sum(inside) / one:.1%} outside the runs")
    row(
        "two workers",
        f"{two:.0f} s",
        f"{1 - sum(inside) / 2 / two:.1%} beyond half the runs' time",
        f"{one / two:.2f}x",
        f"{memory:.2f} GB",
    )
    row("the same rows", same)
