"""Small selling seasons under `logit`, and the exact dynamic program that solves them."""

from dataclasses import dataclass
from itertools import permutations, product

import numpy as np

from tests.worlds import table


@dataclass
class Season:
    prices: np.ndarray
    copies: np.ndarray
    appetites: np.ndarray
    """By user and item."""
    positions: list
    visits: float
    """Expected in the season's one day."""

    @classmethod
    def drawn(cls, seed):
        rng = np.random.default_rng(seed)
        copies = rng.integers(1, 6, 4)
        positions = [[1, 1], [1, 0.5], [1, 1, 1], [1]][seed % 4]
        visits = copies.sum() * rng.uniform(0.8, 2.5)
        return cls(rng.uniform(1, 6, 4), copies, rng.lognormal(-0.3, 0.8, (3, 4)), positions, visits)

    def config(self):
        pairs = [(f"u{user}", f"i{item}", each) for (user, item), each in np.ndenumerate(self.appetites)]
        items = [f"i{item}" for item in range(len(self.prices))]
        return {
            "days": 1,
            "data": {
                "scores": table("user item score", *pairs),
                "items": table("item price", *zip(items, self.prices, strict=True)),
            },
            "objective": "revenue",
            "list_length": len(self.positions),
            "arrivals": {"per_day": float(self.visits)},
            "choice": {
                "model": "logit",
                "repeat": True,
                "positions": self.positions,
                "appetite": {"file": table("user item appetite", *pairs)},
            },
            "stock": {"copies": {"file": table("item copies", *zip(items, self.copies, strict=True))}},
        }

    def revenue(self, costs=None, periods=1000):
        """The expected revenue of the best policy, or of the best lists at `costs(shelves, time)` for each item's copy.

        Time goes back from the end in periods so short that each holds at most one visit.
        """
        items, users = range(len(self.prices)), range(len(self.appetites))
        lists = [each for size in range(len(self.positions) + 1) for each in permutations(items, size)]
        chances = np.zeros((len(users), len(lists), len(items)))
        for at, shown in enumerate(lists):
            chances[:, at, shown] = self.appetites[:, shown] * self.positions[: len(shown)]
        chances /= 1 + chances.sum(axis=2, keepdims=True)
        shelves = np.array(list(product(*(range(count + 1) for count in self.copies))))
        after_sale = np.maximum(shelves - np.eye(len(items), dtype=int)[:, None], 0)
        one_fewer = np.ravel_multi_index(after_sale.T, self.copies + 1)
        worth = np.zeros(len(shelves))
        for period in reversed(range(periods)):
            gained = chances @ ((self.prices + worth[one_fewer] - worth[:, None]) * (shelves > 0)).T
            believed = gained
            if costs is not None:
                believed = chances @ ((self.prices - costs(shelves, (period + 0.5) / periods)) * (shelves > 0)).T
            best = np.take_along_axis(gained, believed.argmax(axis=1, keepdims=True), 1)
            worth += self.visits / periods * best.mean(axis=(0, 1))
        return worth[-1]
