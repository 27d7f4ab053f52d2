"""Jambor and Wang's linear program (Eq. 4.14, 4.20), solved without a solver.

Maximise gains·w subject to Σw = 1, 0 ≤ w ≤ caps and mainstream·w ≤ budget. The simulator and `rerank` both
fill the rows of one `work` table, in candidate order, and call `solve`.
"""

import numpy as np

from simulation.compiled import kernel
from simulation.kernels.ordering import FEW, Floats, Places, falling, insert
from simulation.kernels.budget import meet, meet_uncapped
from simulation.kernels.work import (
    CAP,
    GAIN,
    KEY,
    MAINSTREAM,
    ROOM,
    SAME_KEY,
    SAME_PRESSURE,
    SAME_WEIGHT,
    SPARE,
    SUMS,
    WEIGHT,
    largest_size,
    portion,
    set_keys,
    weighted_sum,
)

EPSILON = 1e-6


@kernel(inline="always")
def room(pressure: float, c: float) -> float:
    """ε/s_i (Eq. 4.17). Caps are proportional to it, and it is exactly 1 under the threshold."""
    return EPSILON / max(pressure, EPSILON) if pressure > c + SAME_PRESSURE else 1.0


@kernel
def solve(
    work: Floats, count: int, relevant: int, alpha: float, budget: float, order: Places, most: int
) -> bool:
    """Write the weights, and the places of the `most` best to `order`. Returns whether the budget was raised.

    `relevant` is 0 where there are no caps, and `budget` infinite where there is none.
    """
    _set_caps(work, count, relevant, alpha)
    fill(work, count)
    return meet_and_list(work, count, relevant > 0, budget, order, most)


@kernel(fastmath=SUMS)
def _set_caps(work: Floats, count: int, relevant: int, alpha: float) -> None:
    """Eq. 4.18 and 4.21."""
    if not relevant:
        for place in range(count):
            work[CAP, place] = 1.0
        return
    of_all = of_relevant = 0.0
    for place in range(count):
        of_all += work[ROOM, place]
        of_relevant += work[ROOM, place] * (place < relevant)
    unit = (1 - alpha) / of_all + alpha / of_relevant
    for place in range(count):
        work[CAP, place] = unit * work[ROOM, place]


@kernel
def fill(work: Floats, count: int) -> None:
    """Go down the candidates, giving each the lesser of its cap and the weight left."""
    for place in range(count):
        work[WEIGHT, place] = 0.0
    left, lost = 1.0, 0.0
    for place in range(count):
        cap = work[CAP, place]
        work[WEIGHT, place] = portion(cap, left + lost)
        # What rounding drops is kept apart, or a long list would not run out exactly at α = 0.
        lost += (left - (left - cap)) - cap
        left -= cap
        if left + lost <= SAME_WEIGHT:
            return


@kernel
def meet_and_list(work: Floats, count: int, capped: bool, budget: float, order: Places, most: int) -> bool:
    """From the fill in candidate order, meet the budget and order the list."""
    price, relaxed, largest = 0.0, False, 0.0
    if budget < np.inf:
        largest = largest_size(work, MAINSTREAM, count)
        if weighted_sum(work, WEIGHT, MAINSTREAM, count) > budget + SAME_WEIGHT * largest:
            if capped:
                price, relaxed = meet(work, GAIN, MAINSTREAM, count, budget, largest, order)
            else:
                price, relaxed = meet_uncapped(work, count, budget, largest, order)
    if price > 0:
        set_keys(work, GAIN, MAINSTREAM, count, price)
        _list_by_weight_and_key(work, count, SAME_KEY * (work[GAIN, 0] + price * largest), order, most)
    else:
        _list_by_weight(work, count, order, most)
    return relaxed


@kernel
def _list_by_weight(work: Floats, count: int, order: Places, most: int) -> None:
    if most > FEW:
        work[KEY, :count] = 0.0
        _list_by_weight_and_key(work, count, 0.0, order, most)
        return
    # Those at the top weight are usually enough, and can be gathered without a branch.
    top = largest_size(work, WEIGHT, count) - SAME_WEIGHT
    size = 0
    for place in range(count):
        order[size] = place
        size += work[WEIGHT, place] >= top
        if size == most:
            return
    start, values = size, work[SPARE]
    for place in range(count):
        if 0 < work[WEIGHT, place] < top:
            size = insert(work[WEIGHT, place], place, values, order, size, start, most, SAME_WEIGHT)
    for place in range(count):
        if size == most:
            return
        order[size] = place
        size += work[WEIGHT, place] == 0


@kernel
def _list_by_weight_and_key(work: Floats, count: int, tie: float, order: Places, most: int) -> None:
    arrivals = order[:0]
    if most > FEW:  # Arriving almost in order, each is placed at once.
        arrivals = falling(work[KEY, :count])
        arrivals = arrivals[falling(work[WEIGHT][arrivals])]
    size = 0
    for turn in range(count):
        place = arrivals[turn] if most > FEW else np.uint32(turn)
        weight, key, at = work[WEIGHT, place], work[KEY, place], size
        while at > 0:
            other = order[at - 1]
            heavier, higher = weight - work[WEIGHT, other], key - work[KEY, other]
            ahead = (higher > tie) | ((higher >= -tie) & (place < other))
            if not ((heavier > SAME_WEIGHT) | ((heavier >= -SAME_WEIGHT) & ahead)):
                break
            order[at] = other
            at -= 1
        order[at] = place
        size = min(size + 1, most)
