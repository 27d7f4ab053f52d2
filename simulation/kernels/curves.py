"""An item's demand curve, as `priced` keeps it.

H(θ) is what the item adds to the value of a visit when a copy costs θ, and its demand is −H′(θ). H is a sum of
hinges max(0, margin − θ), held on a grid that is finest near 0. Two more columns hold the rate and the gain of
demand that comes at any cost.
"""

import math

import numpy as np
from numpy.typing import NDArray

from simulation.compiled import kernel
from simulation.kernels.work import Floats

NODES = 64
COLUMNS = NODES + 2
_LAST = NODES - 1


@kernel(inline="always")
def node(number: int) -> float:
    return number * number * (1 / _LAST**2)


@kernel(inline="always")
def segment(cost: float) -> int:
    """The node at or under a cost."""
    return min(int(math.sqrt(max(cost, 0.0)) * _LAST), _LAST - 1)


@kernel(inline="always")
def add_hinge(curves: NDArray[np.float32], item: int, margin: float, weight: float) -> None:
    if margin >= 1:
        curves[item, NODES] += weight
        curves[item, NODES + 1] += weight * margin
    else:
        under = segment(margin)
        upper = weight * (margin * _LAST**2 - under * under) / (2 * under + 1)
        curves[item, under] += weight - upper
        curves[item, under + 1] += upper


@kernel
def lines(curve: NDArray[np.float32], traffic: float, direct: float, worth: Floats, demand: Floats) -> None:
    """Per day, H(θ) = worth[s] − demand[s]·θ on each segment s. Direct demand has a gain of 1."""
    rate, gain = traffic * curve[NODES] + direct, traffic * curve[NODES + 1] + direct
    for above in range(_LAST, 0, -1):
        rate += traffic * curve[above]
        gain += traffic * curve[above] * node(above)
        worth[above - 1], demand[above - 1] = gain, rate
