"""The program for arrays in any order, as `simulation.rerank` takes them."""

import numpy as np
from numpy.typing import NDArray

from simulation.compiled import kernel
from simulation.kernels.ordering import Floats, falling
from simulation.kernels.program import room, solve
from simulation.kernels.work import GAIN, MAINSTREAM, ROOM, ROWS, WEIGHT

MET, RELAXED, NOT_FINITE = 0, 1, 2


@kernel
def rerank_arrays(
    scores: Floats,
    pressure: Floats,
    mainstream: Floats,
    c: float,
    alpha: float,
    relevant: int,
    budget: float,
    order: NDArray[np.int64],
    weights: Floats,
) -> int:
    """Fill `order` and `weights`. An array that is not in use may be any of the others."""
    count = len(scores)
    finite = True
    for place in range(count):
        finite &= np.isfinite(scores[place]) & np.isfinite(pressure[place]) & np.isfinite(mainstream[place])
    if not finite:
        return NOT_FINITE
    given = falling(scores)
    work = np.empty((ROWS, count + 1))
    lowest = scores[given[count - 1]]
    for place in range(count):
        work[GAIN, place] = scores[given[place]] - lowest
        work[MAINSTREAM, place] = mainstream[given[place]]
        work[ROOM, place] = pressure[given[place]]
    for place in range(count):
        work[ROOM, place] = room(work[ROOM, place], c)
    listed = np.empty(count + 1, np.uint32)
    relaxed = solve(work, count, relevant, alpha, budget, listed, count)
    for place in range(count):
        order[place], weights[given[place]] = given[listed[place]], work[WEIGHT, place]
    return RELAXED if relaxed else MET
