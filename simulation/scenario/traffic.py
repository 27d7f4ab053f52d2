"""Poisson streams whose rate changes by weekday and in surges."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from simulation.clock import TICKS_PER_DAY
from simulation.compiled import Floats
from simulation.config.demand import Surge


def busy_days(days: float, weekdays: Sequence[float] | None, surges: Sequence[Surge]) -> tuple[Floats, Floats]:
    """The days on which the rate changes, and how many usual days' traffic has come by each."""
    changes = [0.0, days, *(edge for surge in surges for edge in (surge.start_day, surge.start_day + surge.days))]
    edges = np.unique(np.minimum(np.concatenate((changes, np.arange(days if weekdays else 0))), days))
    middles = (edges[:-1] + edges[1:]) / 2
    rates = np.ones(len(middles))
    if weekdays:
        rates *= np.array(weekdays)[middles.astype(int) % 7] / np.mean(weekdays)
    for surge in surges:
        rates[(middles > surge.start_day) & (middles < surge.start_day + surge.days)] *= surge.factor
    return edges, np.concatenate(([0], np.cumsum(rates * np.diff(edges))))


def poisson_times(per_day: float, profile: tuple[Floats, Floats], rng: np.random.Generator) -> NDArray[np.int64]:
    """Rising ticks. A longer run has the same times at its start."""
    edges, passed = profile
    expected = per_day * passed[-1]
    counts = rng.standard_exponential(int(expected + 8 * expected**0.5) + 50 if expected else 0).cumsum()
    counts = counts[: np.searchsorted(counts, expected)]
    return np.interp(counts, passed * per_day, edges * TICKS_PER_DAY).astype(np.int64)


def drawn(shares: Floats | None, options: int, count: int, rng: np.random.Generator) -> NDArray[np.int32]:
    """`count` numbers under `options`, in proportion to `shares` or equally."""
    if shares is None or not count:
        return rng.integers(options, size=count, dtype=np.int32)
    return rng.choice(options, count, p=shares / shares.sum()).astype(np.int32)
