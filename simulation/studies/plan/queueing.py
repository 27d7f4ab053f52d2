"""What each further copy of an item serves, by the formulas of queueing theory."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import pdtrc

from simulation.compiled import kernel

Floats = NDArray[np.float64]
Wholes = NDArray[np.int64]


@dataclass(frozen=True)
class Margins:
    """A row for each useful copy, item by item: the demands per day that it adds to those served at once."""

    items: Wholes
    ranks: Wholes
    """1 for an item's first copy."""
    gains: Floats

    @classmethod
    def for_loans(cls, demand: Floats, mean_loan: float, patience: float) -> Self:
        """`patience` is 0 where demand is lost, and may be infinite."""
        items, ranks = _useful_copies(demand * mean_loan)
        filled = served_at_once(ranks, (demand * mean_loan)[items], patience / mean_loan)
        return cls(items, ranks, demand[items] * np.where(ranks == 1, filled, np.diff(filled, prepend=0)))

    @classmethod
    def for_sales(cls, demand: Floats, days: float, unmeasured: float) -> Self:
        """The n-th copy is sold in the measured days if the n-th Poisson demand comes in them."""
        items, ranks = _useful_copies(demand * days)
        sold = pdtrc(ranks - 1, demand[items] * days) - pdtrc(ranks - 1, demand[items] * unmeasured)
        return cls(items, ranks, sold / (days - unmeasured))

    def served(self, copies: Wholes) -> float:
        return float(self.gains[self.ranks <= copies[self.items]].sum())

    def buying_order(self, floor: int, costs: Floats) -> Wholes:
        """Rows above the floor, best value for money first. For concave gains this greedy order is optimal."""
        rows = np.flatnonzero(self.ranks > floor)
        worth = _levelled(self.items[rows], self.gains[rows]) / np.maximum(costs[self.items[rows]], 1e-12)
        return rows[np.argsort(-worth, kind="stable")]


def _useful_copies(load: Floats) -> tuple[Wholes, Wholes]:
    counts = np.ceil(load + 6 * np.sqrt(load) + 2 * (load > 0)).astype(np.int64)
    items = np.repeat(np.arange(len(load)), counts)
    return items, np.arange(len(items)) - (counts.cumsum() - counts)[items] + 1


@kernel
def served_at_once(ranks: Wholes, loads: Floats, patience: float) -> Floats:
    """The share of demand that finds a copy, for ranks that count up from 1. `patience` is in mean loans.

    This is the M/M/c queue with fixed patience: Erlang B at 0, and Erlang C at infinity.
    """
    filled, blocked = np.empty(len(ranks)), 1.0
    for row in range(len(ranks)):
        copies, load = ranks[row], loads[row]
        blocked = 1.0 if copies == 1 else blocked  # Erlang B with one copy fewer.
        spare = copies - load
        if patience == np.inf:
            waits = 1 / spare if spare > 0 else np.inf
        else:
            stretch = -math.expm1(min(-spare * patience, 700)) / spare if abs(spare) > 1e-9 else patience
            waits = (1 + load * stretch) / copies
        filled[row] = 1 / (1 + load * blocked * waits)
        blocked = load * blocked / (copies + load * blocked)
    return filled


@kernel
def _levelled(items: Wholes, gains: Floats) -> Floats:
    """Gains that never rise within an item. Copies that only help together share their gain equally."""
    levels, starts, blocks = np.empty(len(gains)), np.empty(len(gains), np.int64), 0
    for row in range(len(gains)):
        start, level = row, gains[row]
        while blocks and items[starts[blocks - 1]] == items[row] and levels[blocks - 1] < level:
            blocks -= 1
            level = (levels[blocks] * (start - starts[blocks]) + level * (row + 1 - start)) / (row + 1 - starts[blocks])
            start = starts[blocks]
        levels[blocks], starts[blocks] = level, start
        blocks += 1
    levelled, stop = np.empty(len(gains)), len(gains)
    for block in range(blocks - 1, -1, -1):
        levelled[starts[block] : stop] = levels[block]
        stop = starts[block]
    return levelled
