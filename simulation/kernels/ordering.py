"""Pick the best few of a row, with ties in candidate order."""

import numpy as np
from numpy.typing import NDArray

from simulation.compiled import kernel

Floats = NDArray[np.float64]
Places = NDArray[np.uint32]

# Up to here, comparing every pair in vector registers beats a sort's mispredicted branches.
FEW = 256


@kernel(inline="always")
def insert(
    value: float, place: int, values: Floats, order: Places, size: int, start: int, most: int, tie: float
) -> int:
    """Put `place` into `order[start:size]`, which falls by `values` and holds at most `most`. Returns its size."""
    at = size
    if size == most:
        if value <= values[size - 1] + tie:
            return size
        at -= 1
    while at > start and value > values[at - 1] + tie:
        values[at], order[at] = values[at - 1], order[at - 1]
        at -= 1
    values[at], order[at] = value, place
    return min(size + 1, most)


@kernel
def falling(values: Floats) -> Places:
    """The places of `values` from highest to lowest, stably."""
    count = len(values)
    order = np.arange(count, dtype=np.uint32)
    rises = 0
    for place in range(count - 1):
        rises += values[place + 1] > values[place]
    if not rises:
        return order
    if count > FEW:
        return np.argsort(-values, kind="mergesort").astype(np.uint32)
    taken = np.zeros(count, np.uint32)
    for place in range(count):
        value, above = values[place], 0
        for other in range(count):
            above += values[other] > value
        order[above + taken[above]] = place
        taken[above] += 1
    return order
