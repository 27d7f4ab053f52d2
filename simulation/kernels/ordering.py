"""Pick the best few of the items in play, with ties in candidate order."""

import numpy as np

from simulation.compiled import kernel
from simulation.kernels.work import (
    AFTER,
    BEFORE,
    KEY,
    SAME_KEY,
    SAME_WEIGHT,
    SPARE,
    SPARE_TOO,
    WEIGHT,
    Floats,
    Places,
    largest_size,
)


@kernel(inline="always")
def insert(key: float, place: int, keys: Floats, order: Places, size: int, most: int) -> int:
    """Put `place` into `order`, which falls by `keys` and holds at most `most`. Returns its new size."""
    at = size
    if size == most:
        if key <= keys[size - 1] + SAME_KEY:
            return size
        at -= 1
    while at > 0 and key > keys[at - 1] + SAME_KEY:
        keys[at], order[at] = keys[at - 1], order[at - 1]
        at -= 1
    keys[at], order[at] = key, place
    return min(size + 1, most)


@kernel
def list_by_weight(work: Floats, count: int, order: Places, most: int) -> None:
    """Write to `order` the `most` best by WEIGHT and then KEY.

    Weights come in no useful order, so a sort would mispredict its branches. This counts who is ahead of each.
    """
    size = _shortlist(work, count, order, most)
    for at in range(size):
        work[BEFORE, at], work[AFTER, at] = work[WEIGHT, order[at]], work[KEY, order[at]]
        work[SPARE, at] = order[at]
    free = np.uint32(count)
    for at in range(size):
        order[at] = free
    for at in range(size):
        heavy, light = work[BEFORE, at] + SAME_WEIGHT, work[BEFORE, at] - SAME_WEIGHT
        key, ahead = work[AFTER, at] + SAME_KEY, 0
        for other in range(size):
            ahead += (work[BEFORE, other] > heavy) | (
                (work[BEFORE, other] >= light) & (work[AFTER, other] > key)
            )
        while order[ahead] != free:  # Those who tie take the next places, in candidate order.
            ahead = (ahead + 1) % size
        order[ahead] = work[SPARE, at]


@kernel
def _shortlist(work: Floats, count: int, order: Places, most: int) -> int:
    """Gather in `order` a few items among which the `most` best must be, and return how many."""
    top = largest_size(work, WEIGHT, count) - SAME_WEIGHT
    # One number that follows the list's order: the top weight by key, then other weights, then none by key.
    for place in range(count):
        weight, key = work[WEIGHT, place], work[KEY, place]
        work[SPARE, place] = key + 5 if weight >= top else (weight + 2 if weight > 0 else key)
    # Deal the items into hands. Each hand's best is a different item, so the `most`-th of those is a floor.
    hands = min(2 * most, count)
    for hand in range(hands):
        work[SPARE_TOO, hand] = work[SPARE, hand]
    for start in range(hands, count, hands):
        dealt = work[SPARE, start:]
        for hand in range(min(hands, count - start)):
            work[SPARE_TOO, hand] = max(work[SPARE_TOO, hand], dealt[hand])
    floor = np.inf if most < count else -np.inf
    for hand in range(hands if most < count else 0):
        best, above = work[SPARE_TOO, hand], 0
        for other in range(hands):
            above += work[SPARE_TOO, other] > best
        floor = min(floor, best if above < most else np.inf)
    size = np.uint64(0)
    for place in range(count):
        order[size] = place
        size += np.uint64(work[SPARE, place] >= floor - 10 * SAME_KEY)
    return np.int64(size)
