"""Pull the rates of thin items toward the rest, by empirical Bayes."""

import numpy as np

from simulation.studies.fit.spells import Floats

# An item with this many loans speaks for itself.
ENOUGH = 200
GRID, ROUNDS, MOST_FITTED, BLOCK = 200, 60, 5000, 20_000


def shrunk_rates(counts: Floats, days: Floats) -> Floats:
    """Posterior means of Poisson rates, given `counts` in so many `days`.

    The prior is fitted to the items on a grid, with no set shape. A gamma prior's thin tail would pull down
    just the items that matter: the hits, which are seldom on the shelf.
    """
    rough = (counts + 0.5) / np.maximum(days, 1e-9)
    seen = np.flatnonzero(days > 1e-6)
    if not len(seen):
        return np.zeros(len(counts))
    grid = np.geomspace(
        0.02 / days.max(), 2 * rough[seen][counts[seen] >= np.minimum(counts[seen].max(), 1)].max(), GRID
    )

    def likelihood(items: np.ndarray) -> Floats:
        logs = counts[items, None] * np.log(grid) - days[items, None] * grid
        return np.exp(logs - logs.max(axis=1, keepdims=True))

    # Every item that is fitted stands for its neighbours in rate.
    ordered = seen[np.argsort(rough[seen])]
    fitted = likelihood(ordered[np.unique(np.linspace(0, len(seen) - 1, MOST_FITTED).astype(int))])
    prior, smoothing = np.full(GRID, 1 / GRID), np.array([0.25, 0.5, 0.25])
    for _ in range(ROUNDS):
        prior = np.convolve(prior * (fitted.T @ (1 / (fitted @ prior))) / len(fitted), smoothing, "same") + 1e-12
    rates = counts / np.maximum(days, 1e-9)
    thin = np.flatnonzero(counts < ENOUGH)
    for block in np.array_split(thin, len(thin) // BLOCK + 1):
        chances = likelihood(block) * prior
        rates[block] = chances @ grid / chances.sum(axis=1)
    return rates
