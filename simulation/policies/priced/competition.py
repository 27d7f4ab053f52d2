"""How items compete for list positions when each has a cost."""

import math

import numpy as np
from numpy.typing import NDArray

from simulation.compiled import kernel
from simulation.kernels.ordering import insert
from simulation.kernels.shelves import scrambled
from simulation.kernels.work import Floats
from simulation.policies.priced.curves import FIRM_GAIN, FIRM_RATE, add_hinge

# How many equally likely costs stand for a rival; a power of 2.
QUANTILES = 32
# Offsets, items and gains.
CandidateTable = tuple[NDArray[np.int64], NDArray[np.uint32], Floats]


@kernel
def surplus(
    table: CandidateTable,
    users: NDArray[np.int64],
    shares: Floats,
    steps: Floats,
    appeal: Floats,
    prices: Floats,
    blur: float,
) -> tuple[float, Floats]:
    """Σ_u a_u Σ_k d_k · max(0, the k-th largest of g − π), and each item's demand per visit on those lists.

    `blur` shifts each gain by a fixed random amount up to that size, which smooths the sum where users are alike.
    """
    offsets, items, gains = table
    most = len(steps)
    keys, order = np.empty(most), np.empty(most, np.uint32)
    total, demand = 0.0, np.zeros(len(prices))
    for turn in range(len(users)):
        start, size = offsets[users[turn]], 0
        for place in range(offsets[users[turn] + 1] - start):
            slot = np.uint64(start + place)
            gain, item = gains[slot], items[slot]
            if size == most and gain + blur <= keys[size - 1]:
                break
            if blur:
                gain += blur * np.int64(scrambled(turn, slot)) * 2.0**-63
            key = appeal[item] * (gain - prices[item])
            if key > 0:
                size = insert(key, place, keys, order, size, most)
        for position in range(size):
            item = items[start + order[position]]
            total += shares[turn] * steps[position] * keys[position]
            demand[item] += shares[turn] * steps[position] * appeal[item]
    return total, demand


@kernel
def observe(
    table: CandidateTable,
    rows: NDArray[np.uint32],
    given: NDArray[np.uint8],
    users: NDArray[np.int64],
    steps: Floats,
    appeal: Floats,
    sensitivity: float,
    costs: NDArray[np.float32],
    salt: int,
    weight: float,
    curves: NDArray[np.float32],
) -> float:
    """Imagine a visit by each of `users`, and add to `curves` the cost at which each item would win each position.

    `rows` gives each item's row in `curves` and `costs`. A rival's cost is drawn from its row, where infinity
    is an empty shelf. Returns the demand that a list drew on average.
    """
    offsets, items, gains = table
    most = len(steps)
    keys, order = np.empty(most + 1), np.empty(most + 1, np.uint32)
    drawn, weight = 0.0, weight / len(users)
    drops = steps - np.append(steps[1:], 0.0)
    for turn in range(len(users)):
        start, count, size = offsets[users[turn]], offsets[users[turn] + 1] - offsets[users[turn]], 0
        for place in range(count):
            gain, item = gains[start + place], items[start + place]
            if size > most and gain <= keys[most]:
                break
            cost = costs[rows[item], scrambled(salt + turn, place) & np.uint64(QUANTILES - 1)]
            if cost < np.inf and not (len(given) and given[start + place]):
                pull = appeal[item] * _pull(sensitivity, gain - gains[start])
                size = insert(pull * (gain - cost), place, keys, order, size, most + 1)
        for position in range(min(size, most)):
            slot = start + order[position]
            drawn += steps[position] * appeal[items[slot]] * _pull(sensitivity, gains[slot] - gains[start])
        for place in range(count):
            gain, item = gains[start + place], items[start + place]
            if size > most and gain <= keys[most]:
                break
            pull = appeal[item] * _pull(sensitivity, gain - gains[start])
            if pull < 1e-9 or (len(given) and given[start + place]):
                continue
            listed = 0
            for rank in range(size):
                listed += order[rank] == place
            rivals = size - listed
            if rivals < most:  # The list is always filled, so with too few rivals it is shown at any cost.
                curves[rows[item], FIRM_RATE] += weight * pull * steps[rivals]
                curves[rows[item], FIRM_GAIN] += weight * pull * steps[rivals] * gain
            position = rivals
            for rank in range(size - 1, -1, -1):
                if order[rank] != place:
                    position -= 1
                    margin = gain - keys[rank] / pull
                    if margin <= 0:
                        break
                    if position < most:
                        add_hinge(curves, rows[item], margin, weight * pull * drops[position])
    return drawn / len(users)


@kernel(inline="always")
def _pull(sensitivity: float, shortfall: float) -> float:
    return math.exp(sensitivity * shortfall) if sensitivity else 1.0
