"""`none`: the recommender's own order."""

from __future__ import annotations

from typing import Literal

from simulation import engine
from simulation.config.policies import Policy


class Unchanged(Policy):
    name: Literal["none"]

    def start(self, shop: engine.Shop, prepared: None) -> engine.Ranker:
        return engine.Ranker()
