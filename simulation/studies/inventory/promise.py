"""What a plan promises: the formula's share served, less what such promises missed by in the backtest."""

import numpy as np
from numpy.typing import ArrayLike

from simulation.compiled import Floats

# One date counts for at most this factor.
MOST_CAUTION = 3


def promised(share: ArrayLike, caution: float) -> Floats:
    """`caution` multiplies the odds of an empty shelf. Its reciprocal undoes that."""
    share = np.clip(share, 0, 1)
    return share / (share + caution * (1 - share))


def caution_after(expected: Floats, served: Floats) -> float:
    """From the formula's shares at earlier dates, and those that were served.

    It is never under 1: a replay holds no demand that met an empty shelf, so it can only flatter a plan.
    """
    odds = [(1 - share) / share for share in np.clip((expected, served), 1e-3, 1 - 1e-3)]
    misses = np.log(np.clip(odds[1] / odds[0], 1 / MOST_CAUTION, MOST_CAUTION))
    return max(float(np.exp(misses.sum() / (len(misses) + 1))), 1.0)
