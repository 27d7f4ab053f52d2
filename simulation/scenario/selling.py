"""A shop's side of a scenario: how many copies a demand is for, and how each item is restocked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from simulation.clock import TICKS_PER_DAY
from simulation.compiled import Floats, Int32s, Ints
from simulation.config.stock import Restock

# The reorder point of an item that every review tops up.
ALWAYS = 2**62


@dataclass(frozen=True)
class OrderSizes:
    """Item i draws evenly from `counts[i]` of `quantities`, from `first[i]` on."""

    quantities: Ints
    """Empty where every demand is for one copy."""
    first: Ints
    counts: Ints
    means: Floats

    @classmethod
    def of(cls, items: int, owners: Int32s, quantities: Ints) -> Self:
        """An item that `owners` names draws from its own `quantities`, and any other from all. -1 names none."""
        if (quantities == 1).all():
            none = np.zeros(items, np.int64)
            return cls(np.empty(0, np.int64), none, none, np.ones(items))
        # Sorted, so that the order of a file's rows changes nothing.
        quantities = np.sort((owners + np.int64(1)) << 32 | quantities) & 0xFFFFFFFF
        rows = np.bincount(owners + 1, minlength=items + 1)
        own = rows[1:] > 0
        first, counts = np.where(own, rows.cumsum()[:-1], 0), np.where(own, rows[1:], len(quantities))
        totals = np.append(0, quantities.cumsum())
        return cls(quantities, first, counts, (totals[first + counts] - totals[first]) / counts)

    def widened(self, items: int) -> Self:
        """With further items, of which nothing is known or drawn."""
        first, counts = np.pad(self.first, (0, items)), np.pad(self.counts, (0, items))
        return type(self)(self.quantities, first, counts, np.append(self.means, np.ones(items)))

    def at_each_of(self, branches: int) -> Self:
        """By shelf, where an item has one at each branch."""
        first, counts = self.first.repeat(branches), self.counts.repeat(branches)
        return type(self)(self.quantities, first, counts, self.means.repeat(branches))

    @property
    def vary(self) -> bool:
        """Whether any demand is for more than one copy."""
        return len(self.quantities) > 0


@dataclass(frozen=True)
class Restocking:
    """`stock.restock` for each item, with the item table's own values where it has them. See `engine.state.Supply`."""

    levels: Ints
    reorder_points: Ints
    batches: Ints
    packs: Ints
    lead_times: Ints

    @classmethod
    def of(cls, restock: Restock | None, copies: Ints, column: Callable[[str], Floats]) -> Self:
        """`column` gives a column of the item table, with NaN where an item has no value."""

        def own_or(name: str, usual: Floats | Ints | float) -> Floats:
            return np.where(np.isnan(values := column(name)), usual, values)

        restock = restock or Restock.model_construct()
        packs = np.maximum(own_or("pack", 1), 1).astype(np.int64)
        usual_point = ALWAYS if restock.reorder_point is None else restock.reorder_point
        return cls(
            levels=own_or("order_up_to", copies).astype(np.int64),
            reorder_points=own_or("reorder_point", usual_point).astype(np.int64),
            batches=-(-(restock.quantity or 0) // packs) * packs,
            packs=packs,
            lead_times=np.round(own_or("lead_days", restock.lead_days) * TICKS_PER_DAY).astype(np.int64),
        )
