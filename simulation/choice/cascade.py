"""`cascade`: look down the list, take an item with the chance of its appetite, and else go on or leave."""

from __future__ import annotations

from itertools import accumulate

from simulation import engine
from simulation.choice import independent
from simulation.compiled import Floats, FloatTable, Struct, kernel
from simulation.config.choice import ChoiceModel


class Cascade(ChoiceModel):
    exclusive = True

    def steps(self, weights: list[float], rate: float) -> list[float]:
        """The share of those who have taken nothing yet that look as far as each position. It cannot rise."""
        return [reach / max(weights) for reach in accumulate(weights, min)]

    def chances(self, steps: Floats, appetites: FloatTable) -> FloatTable:
        takes = appetites.clip(max=1)
        chances = steps * takes
        chances[:, 1:] *= (1 - takes).cumprod(axis=1)[:, :-1]
        return chances

    def start(self, shop: engine.Shop) -> engine.Chooser:
        return engine.Chooser(chances, independent.best_list, engine.choose_one)


@kernel
def chances(state: engine.State, own: Struct, length: int, now: int) -> int:
    steps, appetites, chances = state.steps, state.visit.appetites, state.visit.chances
    empty_handed = 1.0
    for position in range(length):
        takes = min(appetites[position], 1.0)
        chances[position] = steps[position] * empty_handed * takes
        empty_handed *= 1 - takes
    return 0
