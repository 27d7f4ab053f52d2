"""Small selling seasons under `logit`, and the exact dynamic program that solves them."""

from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
from scipy.stats import poisson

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

    def revenue(self, choose=None, periods=40):
        """The expected revenue of the best policy, or of `choose(user, shelves, time)`, asked once in each period.

        Within a period, visits are counted exactly for a given policy. The best one may change its list at any visit,
        and knows how many its period holds. That only adds to its revenue, and little, as its periods are far finer.
        """
        items, users = range(len(self.prices)), range(len(self.appetites))
        lists = [each for size in range(len(self.positions) + 1) for each in permutations(items, size)]
        chances = np.zeros((len(users), len(lists), len(items)))
        for at, shown in enumerate(lists):
            chances[:, at, shown] = self.appetites[:, shown] * self.positions[: len(shown)]
        chances /= 1 + chances.sum(axis=2, keepdims=True)
        shelves = np.array(list(product(*(range(count + 1) for count in self.copies))))
        one_fewer = np.ravel_multi_index(
            np.maximum(shelves - np.eye(len(items), dtype=int)[:, None], 0).T, self.copies + 1
        )
        if choose is None:
            periods *= 10
        else:
            chosen = np.array([
                [[lists.index(choose(user, each, (period + 0.5) / periods)) for user in users] for each in shelves]
                for period in range(periods)
            ])  # fmt: skip
        worth, counts = np.zeros(len(shelves)), poisson.pmf(range(14), self.visits / periods)
        for period in reversed(range(periods)):
            later, worth = worth, np.zeros(len(shelves))
            for chance in counts[counts > 1e-9]:
                worth += chance * later
                gained = np.einsum(
                    "uli,si->sul", chances, (self.prices + later[one_fewer] - later[:, None]) * (shelves > 0)
                )
                best = (
                    gained.max(axis=2)
                    if choose is None
                    else np.take_along_axis(gained, chosen[period][..., None], 2)[..., 0]
                )
                later = later + best.mean(axis=1)
        return worth[-1]
