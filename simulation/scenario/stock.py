"""How many copies each item has, and how long loans last."""

import numpy as np
from numpy.typing import NDArray

from simulation.clock import TICKS_PER_DAY
from simulation.config.stock import LoanDays

# Loan lengths are drawn from this many equally likely quantiles.
QUANTILES = 2**14


def spread_copies(total: int, weights: NDArray[np.float64], popularity: NDArray[np.float64]) -> NDArray[np.int64]:
    """One each, by popularity as far as `total` goes, and the rest by largest remainder of `weights`."""
    copies = np.zeros(len(weights), np.int64)
    by_popularity = np.argsort(-popularity, kind="stable")
    copies[by_popularity[:total]] = 1
    rest = total - int(copies.sum())
    shares, remainders = np.divmod(rest * weights.astype(np.int64), int(weights.sum()))
    copies += shares
    copies[np.argsort(-remainders, kind="stable")[: rest - shares.sum()]] += 1
    return copies


def loan_lengths(loans: LoanDays, observed: NDArray[np.float64] | None) -> NDArray[np.int64]:
    """Equally likely lengths in ticks, rising."""
    if observed is not None:
        days = np.sort(observed)
    elif loans.fixed is not None:
        days = np.array([loans.fixed])
    else:
        levels = (np.arange(QUANTILES) + 0.5) / QUANTILES
        if loans.gamma is None:
            days, mean = -np.log1p(-levels), loans.exponential
        else:
            from scipy.special import gammaincinv

            days, mean = gammaincinv(loans.gamma.shape, levels), loans.gamma.mean
        days *= mean / days.mean()
    return np.clip(np.round(days * TICKS_PER_DAY), 1, 2.0**60).astype(np.int64)


def time_left(ages: NDArray[np.int64], lengths: NDArray[np.int64], rng: np.random.Generator) -> NDArray[np.int64]:
    """Draw what remains of loans that have lasted `ages`. One that has outlasted every length starts anew."""
    longer = np.searchsorted(lengths, ages, "right")
    overdue = longer == len(lengths)
    return lengths[rng.integers(np.where(overdue, 0, longer), len(lengths))] - np.where(overdue, 0, ages)
