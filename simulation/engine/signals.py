"""What each policy sees of an item. It is kept up to date, so a visit reads one number per candidate."""

import math
from typing import Any

from simulation.clock import TICKS_PER_DAY
from simulation.compiled import kernel
from simulation.compiled.lowering import State
from simulation.engine.state import BALANCE, DUAL, EMPTY, NO_PRESSURE, PRICED, STOCK, UNRELEASED
from simulation.policies.constrained.program import room

# More than the logarithm of any period in ticks, so the price clock never runs backwards.
_PERIOD_ON_THE_CLOCK = 64.0


@kernel(inline="always")
def room_of(run: Any, item: Any) -> float:
    if run.pressure == STOCK:
        return room(1 - (item.shelf - item.waiting - item.p) / max(item.copies, 1), run.c)
    return room(item.p, run.c)


@kernel
def refresh(state: State, number: int, now: int) -> None:
    """Call this whenever an item's shelf or waiting list has changed."""
    run, item = state.run[0], state.items[number]
    state.status[number] = (state.status[number] & UNRELEASED) | (EMPTY if item.shelf == 0 else 0)
    if run.pressure != NO_PRESSURE:
        state.signal[number] = room_of(run, item)
    elif run.policy == BALANCE:
        left = min(item.shelf / max(item.copies, 1), 1.0)
        state.signal[number] = 1 - run.strength * (1 - math.expm1(-left) / math.expm1(-1.0))
    elif run.policy == PRICED:
        at = min(item.shelf, item.costs_depth)
        state.signal[number] = state.costs[item.costs_from + at]
    elif run.policy == DUAL:
        raise_price(run, item, now, 0.0)
        supply = item.copies / run.mean_loan if run.lends else float(item.shelf)
        item.drift = run.step * run.target * supply


@kernel(inline="always")
def cost_by_age(run: Any, item: Any, costs: Any, now: int) -> float:
    """`priced`'s cost where loans are regular: an old loan is nearly a copy on the shelf, and a new one less so."""
    if not item.costs_depth:
        return 0.0
    shelf = item.shelf + run.regularity * (item.out * (now - run.usual_age) - item.lent_at)
    shelf = min(max(shelf, 0.0), item.costs_depth)
    under = max(min(int(shelf), item.costs_depth - 1), 1)
    fewer, more = costs[item.costs_from + under], costs[item.costs_from + min(under + 1, item.costs_depth)]
    return fewer + (shelf - under) * (more - fewer)


@kernel
def refresh_all(state: State, now: int) -> None:
    for number in range(len(state.items)):
        refresh(state, number, now)


@kernel
def price_clock(run: Any, now: int) -> float:
    """A `dual` price falls by its drift times the advance of this clock.

    For sales, supply is the shelf over the time left, and the integral of 1 / time left is a logarithm.
    """
    if run.lends:
        return now / TICKS_PER_DAY
    if run.reorder_point >= 0:
        return now / max(run.lead, TICKS_PER_DAY // 24)
    every = run.restock_every if run.restock_every else run.end
    period = now // every
    until = (period + 1) * every if now >= run.end else min((period + 1) * every, run.end)
    return period * _PERIOD_ON_THE_CLOCK - math.log((until - now) / every)


@kernel(inline="always")
def price_at(item: Any, clock: float) -> float:
    return max(item.price - item.drift * (clock - item.price_clock), 0.0)


@kernel
def raise_price(run: Any, item: Any, now: int, rise: float) -> None:
    clock = price_clock(run, now)
    item.price, item.price_clock = price_at(item, clock) + rise, clock
