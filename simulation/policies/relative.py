"""`relative`: give each item to those who like it more than others do, after Tanaka et al. (2026)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from simulation import engine
from simulation.compiled import Floats, Struct, kernel
from simulation.config.fields import NonNegative
from simulation.config.policies import Policy

if TYPE_CHECKING:
    from simulation.scenario import Scenario


class Relative(Policy):
    name: Literal["relative"]
    strength: NonNegative = 0.3
    """How much of an item's mean gain over all users is subtracted."""

    always_hides = True

    def tuning_ranges(self) -> dict[str, tuple[float, float]]:
        return {"strength": (0, 1.5)}

    def prepare(self, scenario: Scenario) -> Floats:
        import numpy as np

        market = scenario.market
        users = len(market.users) - len(scenario.files.new_users)
        return self.strength * np.bincount(market.candidates.items, market.candidates.gains, len(market.items)) / users

    def start(self, shop: engine.Shop, prepared: Floats) -> engine.Ranker:
        memory = Handicaps(by_item=prepared)

        def on_candidates() -> None:
            memory.by_item = self.prepare(shop.scenario)

        return engine.Ranker(memory, rank, on_candidates=on_candidates)


class Handicaps(Struct):
    by_item: Floats


@kernel
def rank(state: engine.State, own: Handicaps, user: int, now: int) -> int:
    visit, gains, handicaps = state.visit, state.table.gains, own.by_item
    keys, items, slots = visit.work[engine.KEY], visit.items, visit.slots
    for place in range(visit.in_play):
        keys[place] = gains[slots[place]] - handicaps[items[place]]
    engine.list_by_key(visit.work, visit.in_play, visit.order, visit.shown)
    return engine.RANKED
