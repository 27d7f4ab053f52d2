"""Replay each item's loans and returns, to find when its shelf was empty."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simulation.compiled import kernel
from simulation.data.history import grouped

Floats = NDArray[np.float64]
# What a loan found: a copy on the shelf, a copy just returned to an empty one, or more out than is owned.
ON_SHELF, HANDED_OVER, BEYOND_STOCK = 0, 1, 2


class Spells(NamedTuple):
    items: NDArray[np.int32]
    starts: Floats
    stops: Floats
    """A row for each time that a shelf was empty."""
    found: NDArray[np.uint8]
    """By loan."""
    most_out: NDArray[np.int64]
    """By item."""


def empty_spells(items: NDArray[np.int32], starts: Floats, ends: Floats, copies: Floats) -> Spells:
    """`ends` and `copies` are infinite where a copy is not back, and where the stock is unknown."""
    offsets, by_start = grouped(items, np.argsort(starts, kind="stable").astype(np.int32), len(copies))
    by_end = grouped(items, np.argsort(ends).astype(np.int32), len(copies))[1]
    return Spells(*_replay(offsets, by_start, starts[by_start], ends[by_end], copies))


@kernel
def _replay(
    offsets: NDArray[np.int64], loans: NDArray[np.int32], starts: Floats, ends: Floats, copies: Floats
) -> tuple[NDArray[np.int32], Floats, Floats, NDArray[np.uint8], NDArray[np.int64]]:
    found, most_out = np.zeros(len(loans), np.uint8), np.zeros(len(copies), np.int64)
    items, began, stopped, count = (np.empty(len(loans), np.int32), np.empty(len(loans)), np.empty(len(loans)), 0)
    for item in range(len(copies)):
        back, stop, refilled = offsets[item], offsets[item + 1], -np.inf
        for loan in range(offsets[item], stop + 1):
            now = starts[loan] if loan < stop else np.inf
            while back < loan and ends[back] <= now:
                if loan - back == copies[item]:
                    refilled = stopped[count - 1] = ends[back]
                back += 1
            if loan == stop:
                break
            out = loan - back + 1
            most_out[item] = max(most_out[item], out)
            found[loans[loan]] = BEYOND_STOCK if out > copies[item] else HANDED_OVER * (refilled == now)
            if out == copies[item]:
                items[count], began[count] = item, now
                count += 1
    return items[:count].copy(), began[:count].copy(), stopped[:count].copy(), found, most_out
