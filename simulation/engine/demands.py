"""What becomes of a demand: it is served, lost or kept waiting; and the loans and orders that follow."""

from typing import Any

import numpy as np

from simulation.compiled import Ints, kernel
from simulation.engine.calendar import schedule, take_next
from simulation.engine.draws import below
from simulation.engine.state import (
    DELIVERED,
    GAVE_UP,
    LOST,
    NOBODY,
    QUEUED,
    RETURNED,
    SERVED,
    SERVED_FROM_QUEUE,
    UNRELEASED,
    State,
)
from simulation.engine.stock import book, count_loans, set_counts

ONE, OPENING = np.int64(1), np.int64(0)
# Waiters' loan lengths are drawn from here down, clear of the indices of visits and direct demands.
WAITERS_DRAWS = -(2**60)


@kernel
def open_shop(state: State, on_shelf: Ints, dues: Any) -> None:
    """Fill the shelves, schedule what is known at the start, and order for items that begin at their reorder point."""
    shelves = state.stock.shelves
    for due in dues:
        schedule(state, due.time, due.kind, due.item, due.user, due.copies, due.since)
        if due.kind == RETURNED:
            count_loans(state, shelves[due.item], due.copies, due.since)
        else:
            shelves[due.item].on_order += due.copies
    for item in range(len(shelves)):
        set_counts(state, OPENING, item, on_shelf[item], shelves[item].waiting)
        reorder(state, OPENING, item)


@kernel
def demand(state: State, now: int, item: int, user: int, gain: float, draw: int, may_wait: bool) -> None:
    """Serve, queue or lose one demand. `draw` is the index of its loan's length among the random numbers."""
    tally, counted, direct = state.tally.items[item], now >= state.warmup, user == NOBODY
    tally.demands += counted
    tally.direct_demands += counted & direct
    if state.stock.shelves[item].on_shelf > 0:
        tally.at_once += counted
        tally.direct_at_once += counted & direct
        _serve(state, now, SERVED, now, item, user, gain, draw)
    elif may_wait:
        _enqueue(state, now, item, user, gain)
    else:
        tally.lost += counted
        book(state, now, LOST, item, user, ONE, now)
    reorder(state, now, item)


@kernel
def receive_next(state: State, now: int) -> None:
    """Take in the return or delivery that is due."""
    kind, item, user, copies, since = take_next(state)
    if kind == DELIVERED:
        state.stock.shelves[item].on_order -= copies
        state.stock.status[item] &= ~UNRELEASED
    receive(state, now, kind, item, user, copies, since)
    if kind == DELIVERED:
        reorder(state, now, item)


@kernel
def receive(state: State, now: int, kind: int, item: int, user: int, copies: int, since: int) -> None:
    """Put returned or delivered copies on the shelf, and hand them on to whoever waits."""
    shelf = state.stock.shelves[item]
    if copies:
        book(state, now, kind, item, user, copies, since)
    while shelf.waiting and shelf.on_shelf:
        draw = WAITERS_DRAWS - shelf.first_waiter
        waiter = _dequeue(state, item)
        _serve(state, now, SERVED_FROM_QUEUE, waiter.time, item, waiter.user, waiter.gain, draw)


@kernel
def deliver(state: State, now: int, items: Ints, copies: Ints) -> None:
    for at in range(len(items)):
        receive(state, now, DELIVERED, items[at], NOBODY, copies[at], now)


@kernel
def give_up(state: State, now: int) -> None:
    """Patience is the same for all, so the longest waiter goes first, and is at the head of their list."""
    item = state.waiters.rows[state.waiters.longest].item
    waiter = _dequeue(state, item)
    state.tally.items[item].lost += waiter.time >= state.warmup
    book(state, now, GAVE_UP, item, waiter.user, ONE, now)


@kernel
def reorder(state: State, now: int, item: int) -> None:
    """Place an order if the item is at its reorder point."""
    stock = state.stock
    shelf = stock.shelves[item]
    position = shelf.on_shelf + shelf.on_order - shelf.waiting
    if not stock.reorders or position > stock.reorder_point or not shelf.copies or stock.status[item] & UNRELEASED:
        return
    batch = stock.order_quantity
    copies = ((stock.reorder_point - position) // batch + 1) * batch if batch else shelf.copies - position
    if copies > 0:
        shelf.on_order += copies
        schedule(state, now + stock.lead_time, DELIVERED, item, NOBODY, copies, now)


@kernel
def _serve(state: State, now: int, kind: int, asked: int, item: int, user: int, gain: float, draw: int) -> None:
    book(state, now, kind, item, user, ONE, now)
    if asked >= state.warmup:
        tally = state.tally
        tally.items[item].served += 1
        tally.items[item].direct_served += user == NOBODY
        tally.gain_served += gain
        tally.wait_ticks += now - asked
    stock = state.stock
    if stock.lends:
        shelf = stock.shelves[item]
        length = stock.loan_lengths[shelf.first_length + below(shelf.lengths, ~state.salt, draw)]
        schedule(state, now + length, RETURNED, item, user, ONE, now)


@kernel
def _enqueue(state: State, now: int, item: int, user: int, gain: float) -> None:
    waiters, shelf = state.waiters, state.stock.shelves[item]
    waiter = waiters.rows[waiters.size]
    waiter.time, waiter.item, waiter.user, waiter.gain, waiter.has_left = now, item, user, gain, 0
    if shelf.waiting:
        waiters.rows[shelf.last_waiter].next = waiters.size
    else:
        shelf.first_waiter = waiters.size
    shelf.last_waiter = waiters.size
    waiters.size += 1
    book(state, now, QUEUED, item, user, ONE, now)


@kernel
def _dequeue(state: State, item: int) -> Any:
    waiters, shelf = state.waiters, state.stock.shelves[item]
    waiter = waiters.rows[shelf.first_waiter]
    waiter.has_left = 1
    shelf.first_waiter = waiter.next
    while waiters.longest < waiters.size and waiters.rows[waiters.longest].has_left:
        waiters.longest += 1
    return waiter
