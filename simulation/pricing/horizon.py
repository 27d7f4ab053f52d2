"""The time steps over which `priced` plans sales."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from simulation.clock import TICKS_PER_DAY

PHASES = 6
# Where unsold copies carry over a delivery, look this many deliveries ahead.
PERIODS_AHEAD = 12


@dataclass(frozen=True)
class Horizon:
    """Steps that shorten toward each delivery and the end, where costs change fastest."""

    edges: NDArray[np.int64]
    """In ticks; one more than there are steps."""
    phases: NDArray[np.int64]
    deliveries: NDArray[np.int64]
    """Copies of each item that arrive after each step."""
    expires: int
    """When to look further ahead."""

    @classmethod
    def ahead(cls, now: int, end: int, every: int, quantity: int, steps: int) -> Self:
        """`steps` for the whole run. A `quantity` of 0 tops shelves up, so nothing carries over."""
        every = min(every or end, end)
        per_period = PHASES * max(steps * every // end // PHASES, 1)
        first = now // every
        starts = np.arange(first, first + (PERIODS_AHEAD if quantity else 1)) * every
        starts = starts[starts < end]
        lengths = np.minimum(starts + every, end) - starts
        passed = 1 - (1 - np.arange(1, per_period + 1) / per_period) ** 2
        stops = (starts[:, None] + (lengths[:, None] * passed).round().astype(np.int64)).ravel()
        within = np.tile(np.arange(per_period), len(starts))
        left = stops > now
        expires = stops[-1] if stops[-1] >= end or not quantity else starts[len(starts) // 2]
        deliveries = quantity * (within == per_period - 1)
        return cls(np.append(now, stops[left]), within[left] * PHASES // per_period, deliveries[left], int(expires))

    @property
    def spans(self) -> NDArray[np.float64]:
        """In days."""
        return np.diff(self.edges) / TICKS_PER_DAY
