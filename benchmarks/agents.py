"""What a step of the Gymnasium environment costs, in empty SimPy timeouts."""

from functools import partial
from pathlib import Path

import gymnasium
import numpy as np

from benchmarks.timing import empty_timeouts, row, side_by_side

QUICK_START = Path(__file__).parents[1] / "configs/quickstart.yaml"
STEPS, TIMEOUTS = 10_000, 100_000
CASES = {
    "The quick start": {},
    "`logit`, no repeats, waiting": {"choice.model": "logit", "choice.repeat": False, "stock.when_out": "wait"},
    "500 candidates": {"candidates": 500},
}


def play(env, actions) -> None:
    env.reset(seed=0)
    for action in actions:
        env.step(action)


def main(inputs) -> None:
    row("Config", "Bare", "As `make` wraps it")
    for name, overrides in CASES.items():
        env = gymnasium.make("simulation.gym:Shelf-v0", config=QUICK_START, overrides=overrides)
        actions = list(np.random.default_rng(0).uniform(-1, 1, (STEPS, *env.action_space.shape)).astype(np.float32))
        works = {"bare": partial(play, env.unwrapped, actions), "wrapped": partial(play, env, actions)}
        times = side_by_side(works | {"timeouts": partial(empty_timeouts, TIMEOUTS)}, 15)
        row(name, *(times[each] / STEPS / (times["timeouts"] / TIMEOUTS) for each in works))
