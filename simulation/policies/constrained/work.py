"""The scratch table in which one list is worked out: a row per quantity, a column per item in play."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from simulation.compiled import kernel

Floats = NDArray[np.float64]
Places = NDArray[np.uint32]

# What is equal in exact arithmetic must tie in floating point.
SAME_WEIGHT = 1e-14
SAME_KEY = 1e-12
SAME_PRESSURE = 1e-10

# The rows of `work`. Callers fill ROOM, and with a budget GAIN and MAINSTREAM; WEIGHT is the answer.
# They are NumPy integers because numba compiles a function anew for each plain constant passed to it.
ROOM, GAIN, MAINSTREAM, WEIGHT, KEY, CAP, OVER, UNDER, BEFORE, AFTER, SPARE, SPARE_TOO = np.arange(12)
FRONT_GAIN, FRONT_MAINSTREAM = np.arange(12, 14)
ROWS = 14
NONE_YET = np.int64(0)
# Sums may be reordered, and so vectorised.
SUMS = {"reassoc", "nsz", "nnan"}


@kernel(inline="always")
def portion(cap: float, left: float) -> float:
    return cap if left >= cap - SAME_WEIGHT else (left if left > SAME_WEIGHT else 0.0)


@kernel
def set_keys(work: Floats, gain: int, cost: int, count: int, price: float) -> None:
    for place in range(count):
        work[KEY, place] = work[gain, place] - price * work[cost, place]


@kernel(fastmath=SUMS)
def weighted_sum(work: Floats, weights: int, cost: int, count: int) -> float:
    total = 0.0
    for place in range(count):
        total += work[weights, place] * work[cost, place]
    return total


@kernel(fastmath=SUMS)
def largest_size(work: Floats, row: int, count: int) -> float:
    largest = 0.0
    for place in range(count):
        size = abs(work[row, place])
        largest = size if size > largest else largest
    return largest


@kernel
def copy_row(work: Floats, source: int, target: int, count: int) -> None:
    for place in range(count):
        work[target, place] = work[source, place]


@kernel
def select(work: Floats, row: int, count: int, least: float, greatest: float, places: Places, size: int) -> int:
    """Append to `places[:size]` those whose value is in a range, and return the new size.

    Testing 64 at a time into the bits of a word vectorises, which appending one by one does not.
    """
    for start in range(0, count, 64):
        values, bits = work[row, start:], np.uint64(0)
        for at in range(min(count - start, 64)):
            bits |= np.uint64((values[at] >= least) & (values[at] <= greatest)) << np.uint64(at)
        while bits:
            places[size], size = start + _lowest_bit(bits), size + 1
            bits &= bits - np.uint64(1)
    return size


@intrinsic
def _lowest_bit(context: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, _, values: builder.cttz(values[0], cgutils.true_bit)
