"""Demands, loans, waiting lists and deliveries. Nothing else changes stock."""

from typing import Any

import numpy as np

from simulation.compiled import kernel
from simulation.compiled.lowering import State
from simulation.engine.calendar import schedule, take_next
from simulation.engine.signals import raise_price, refresh, refresh_all
from simulation.engine.state import DELIVERED, DUAL, GAVE_UP, LOST, NOBODY, QUEUED, RETURNED, SERVED, UNRELEASED

EVERY_ITEM = A_RETURN = np.int64(-1)


@kernel(inline="always")
def scrambled(salt: int, number: int) -> np.uint64:
    """Output `number` of SplitMix64. Any draw can be looked up, so compared policies share their luck."""
    bits = np.uint64(salt) + np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def headroom(state: State) -> int:
    """The most rows that one visit, return or delivery can add to any of the growing arrays."""
    run = state.run[0]
    return 2 * run.length + len(state.items) + run.queueing + 2


@kernel
def open_shop(state: State, dues: Any) -> None:
    """Schedule what is known at the start, and order for items that begin at their reorder point."""
    run = state.run[0]
    for due in dues:
        schedule(state, due.time, due.item, due.user, due.copies, due.since)
        if due.copies == A_RETURN:
            _count_loan(run, state.items[due.item], due.since, 1)
    if run.restock_every:
        schedule(state, run.restock_every, EVERY_ITEM, NOBODY, np.int64(0), np.int64(0))
    refresh_all(state, np.int64(0))
    for number in range(len(state.items)):
        if state.items[number].shelf == 0:
            state.items[number].empty_ticks = run.end - run.warmup
            run.empty += 1
        if run.reorder_point >= 0:
            _reorder(state, number, np.int64(0))


@kernel
def demand(state: State, now: int, number: int, user: int, slot: int, luck: int) -> None:
    """Serve, queue or lose one demand. `slot` is its place in the candidate table, or -1 if it is direct."""
    run, item = state.run[0], state.items[number]
    counted, direct = now >= run.warmup, slot < 0
    gain = 1.0 if direct else state.gains[slot]
    item.demands += counted
    item.direct_demands += counted & direct
    if not direct and not run.repeat and (item.shelf > 0 or run.waits):
        state.given[slot] = 1
    if item.shelf > 0:
        item.at_once += counted
        item.direct_at_once += counted & direct
        _hand_over(state, now, now, number, user, gain, direct, luck)
    elif run.waits:
        _enqueue(state, now, number, user, slot, gain)
    else:
        item.lost += counted
        _log(state, now, LOST, number, user)
    if run.policy == DUAL:
        raise_price(run, item, now, run.step)
    if run.reorder_point >= 0:
        _reorder(state, number, now)
    refresh(state, number, now)


@kernel
def receive_next(state: State, now: int) -> None:
    """Take in the return or delivery that is due."""
    run = state.run[0]
    number, user, copies, since = take_next(state)
    if copies == A_RETURN:
        _count_loan(run, state.items[number], since, -1)
        _shelve(state, now, RETURNED, number, user, np.int64(1))
    elif number == EVERY_ITEM:
        for each in range(len(state.items)):
            item = state.items[each]
            if item.copies and not state.status[each] & UNRELEASED:
                top_up = max(item.copies - item.shelf + item.waiting, 0)
                _shelve(state, now, DELIVERED, each, user, run.restock_quantity if run.restock_quantity else top_up)
        schedule(state, now + run.restock_every, EVERY_ITEM, NOBODY, copies, now)
    else:
        state.items[number].on_order -= copies
        state.status[number] &= ~UNRELEASED
        _shelve(state, now, DELIVERED, number, user, copies)
        if run.reorder_point >= 0:
            _reorder(state, number, now)


@kernel
def give_up(state: State, now: int) -> None:
    """Patience is the same for all, so the longest waiter goes first, and is at the head of their list."""
    run = state.run[0]
    number = state.waiters[run.impatient].item
    waiter = _dequeue(state, now, number)
    state.items[number].lost += waiter.time >= run.warmup
    if waiter.slot >= 0 and not run.repeat:
        state.given[waiter.slot] = 0
    _log(state, now, GAVE_UP, number, waiter.user)
    refresh(state, number, now)


@kernel
def _shelve(state: State, now: int, kind: int, number: int, user: int, copies: int) -> None:
    run, item = state.run[0], state.items[number]
    if copies:
        _move(run, item, now, copies)
        _log(state, now, kind, number, user)
    while item.waiting and item.shelf:
        luck = -item.first_waiter - 2**60
        waiter = _dequeue(state, now, number)
        _hand_over(state, now, waiter.time, number, waiter.user, waiter.gain, waiter.slot < 0, luck)
    refresh(state, number, now)


@kernel
def _hand_over(
    state: State, now: int, asked: int, number: int, user: int, gain: float, direct: bool, luck: int
) -> None:
    run, item = state.run[0], state.items[number]
    _move(run, item, now, -1)
    _log(state, now, SERVED, number, user)
    if asked >= run.warmup:
        item.served += 1
        item.direct_served += direct
        run.value += gain
        run.wait_ticks += now - asked
    if run.lends:
        _count_loan(run, item, now, 1)
        lengths = state.loan_lengths
        pick = ((scrambled(~run.salt, luck) >> np.uint64(32)) * np.uint64(len(lengths))) >> np.uint64(32)
        schedule(state, now + lengths[pick], number, user, A_RETURN, now)


@kernel(inline="always")
def _count_loan(run: Any, item: Any, since: int, change: int) -> None:
    run.on_loan += change
    item.out += change
    item.lent_at += change * since


@kernel(inline="always")
def _measured_after(run: Any, now: int) -> int:
    """A change is booked for all the measured time that is left, and undone when it is reversed."""
    return run.end - max(now, run.warmup)


@kernel(inline="always")
def _move(run: Any, item: Any, now: int, copies: int) -> None:
    was_empty = item.shelf == 0
    item.shelf += copies
    run.on_shelf += copies
    emptied = int(item.shelf == 0) - int(was_empty)
    run.empty += emptied
    item.empty_ticks += emptied * _measured_after(run, now)


@kernel
def _enqueue(state: State, now: int, number: int, user: int, slot: int, gain: float) -> None:
    run, item = state.run[0], state.items[number]
    waiter = state.waiters[run.waiters]
    waiter.time, waiter.item, waiter.user, waiter.slot, waiter.gain, waiter.done = (now, number, user, slot, gain, 0)
    if item.waiting:
        state.waiters[item.last_waiter].next = run.waiters
    else:
        item.first_waiter = run.waiters
    item.last_waiter = run.waiters
    item.waiting += 1
    run.queueing += 1
    run.waiters += 1
    run.waiting_ticks += _measured_after(run, now)
    _log(state, now, QUEUED, number, user)


@kernel
def _dequeue(state: State, now: int, number: int) -> Any:
    run, item, waiters = state.run[0], state.items[number], state.waiters
    waiter = waiters[item.first_waiter]
    waiter.done = 1
    item.first_waiter = waiter.next
    item.waiting -= 1
    run.queueing -= 1
    run.waiting_ticks -= _measured_after(run, now)
    while run.impatient < run.waiters and waiters[run.impatient].done:
        run.impatient += 1
    return waiter


@kernel
def _reorder(state: State, number: int, now: int) -> None:
    run, item = state.run[0], state.items[number]
    position = item.shelf + item.on_order - item.waiting
    if position > run.reorder_point or not item.copies or state.status[number] & UNRELEASED:
        return
    batch = run.restock_quantity
    copies = ((run.reorder_point - position) // batch + 1) * batch if batch else item.copies - position
    if copies > 0:
        item.on_order += copies
        schedule(state, now + run.lead, number, NOBODY, copies, now)


@kernel
def _log(state: State, now: int, kind: int, number: int, user: int) -> None:
    run = state.run[0]
    if run.logging:
        event = state.events[run.events]
        event.time, event.kind, event.item, event.user = now, kind, number, user
        event.on_shelf = state.items[number].shelf
        run.events += 1
