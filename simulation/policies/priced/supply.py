"""How `priced` sees the supply: as copies that circulate, or as a shelf that must last."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from simulation.clock import TICKS_PER_DAY, ticks
from simulation.compiled import Floats, Ints
from simulation.scenario import Scenario

PHASES = 6
# Time steps in a run of sales, as far as the table of costs stays under this many cells.
STEPS, CELLS = 120, 20_000_000
# Where unsold copies carry over a delivery, look this many deliveries ahead.
PERIODS_AHEAD = 12
# Deliveries more frequent than this many a run are planned like loans.
MOST_PERIODS = 400


def circulation(scenario: Scenario) -> tuple[Ints, Floats]:
    """The copies that circulate, and each item's days before one is back; 0 days where a shelf must last instead.

    A copy that is soon replaced is much like one that is lent.
    """
    copies, restock = scenario.copies, scenario.config.stock.restock
    if restock and restock.reorder_point is not None:
        batch = restock.quantity or np.maximum(copies - restock.reorder_point, 1)
        return (restock.reorder_point + (batch + 1) // 2) * (copies > 0), np.full(
            len(copies), max(restock.lead_days, 1e-9)
        )
    every = restock.every_days if restock and not scenario.mean_loan else None
    if restock and every and scenario.config.days > MOST_PERIODS * every:
        return restock.quantity * (copies > 0) if restock.quantity else copies, np.full(len(copies), every)
    return copies, scenario.mean_loans


@dataclass(frozen=True)
class Horizon:
    """Time steps for sales. They shorten toward each delivery and the end, where costs change fastest."""

    edges: Ints
    """In ticks; one more than there are steps."""
    phases: Ints
    deliveries: Ints
    """Copies of each item that arrive after each step."""
    expires: int
    """When to look further ahead."""

    @classmethod
    def ahead(cls, scenario: Scenario, now: int, cells_per_step: int) -> Self:
        end, restock = ticks(scenario.config.days), scenario.config.stock.restock
        every = min(ticks(restock.every_days), end) if restock and restock.every_days else end
        quantity = (restock and restock.quantity) or 0  # Without one, shelves are topped up and nothing carries over.
        now = min(now, end - 1)
        steps = min(CELLS // cells_per_step, STEPS)
        per_period = PHASES * max(steps * every // end // PHASES, 2)
        starts = (now // every + np.arange(PERIODS_AHEAD if quantity else 1)) * every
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
    def spans(self) -> Floats:
        """In days."""
        return np.diff(self.edges) / TICKS_PER_DAY
