"""`priced`'s settings."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from simulation.config.policies import Policy

if TYPE_CHECKING:
    from simulation.engine import Ranker, Shop
    from simulation.policies.priced.pricer import Opening
    from simulation.scenario import Scenario


class Priced(Policy):
    name: Literal["priced"]

    always_hides = True

    def effort(self, visits: float) -> float:
        return visits + 100_000

    def prepare(self, scenario: Scenario) -> Opening:
        from simulation.policies.priced.pricer import Opening

        return Opening.of(scenario)

    def start(self, shop: Shop, prepared: Opening) -> Ranker:
        from simulation.policies.priced.ranker import ranker

        return ranker(shop, prepared)
