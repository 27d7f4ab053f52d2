"""What happens at each tick that SimPy wakes at."""

import math

import numpy as np

from simulation.clock import NEVER
from simulation.compiled import kernel
from simulation.compiled.lowering import State
from simulation.engine.demands import demand, give_up, headroom, receive_next, scrambled
from simulation.engine.lists import make_list, put_in_play
from simulation.engine.signals import room_of
from simulation.engine.state import (
    BAD_LIST,
    FINISHED,
    IN_PYTHON,
    NO_PRESSURE,
    NOBODY,
    UNRELEASED,
    WANTS_LIST,
    WANTS_REVIEW,
    WANTS_ROOM,
)
from simulation.policies.constrained.work import SAME_PRESSURE


@kernel
def advance(state: State, now: int) -> int:
    """Do all that is due at `now`, and return the delay until something next is, or what Python must do first.

    The order is returns and deliveries, give-ups, visits, direct demands.
    """
    run = state.run[0]
    while True:
        due = state.dues[0].time if run.dues else NEVER
        gives_up = NEVER
        if run.patience and run.impatient < run.waiters:
            gives_up = state.waiters[run.impatient].time + run.patience
        visit, request = state.visit_times[run.visit], state.request_times[run.request]
        soonest = min(min(due, gives_up), min(visit, request))
        if soonest > now:
            return soonest - now if soonest < run.end else FINISHED
        free = min(len(state.dues) - run.dues, len(state.waiters) - run.waiters, len(state.events) - run.events)
        if free < headroom(state):
            return WANTS_ROOM
        if due == soonest:
            receive_next(state, now)
        elif gives_up == soonest:
            give_up(state, now)
        elif visit == soonest:
            if now >= run.review_at:
                return WANTS_REVIEW
            user = np.int64(state.visit_users[run.visit])
            put_in_play(state, user)
            if run.policy != IN_PYTHON or not run.in_play:
                relaxed = make_list(state, user, now)
                run.relaxed += relaxed & (now >= run.warmup)
                _show(state, user, now)
            else:
                return WANTS_LIST
        else:
            demand(state, now, np.int64(state.request_items[run.request]), NOBODY, NOBODY, -1 - run.request)
            run.request += 1


@kernel
def answer(state: State, now: int, length: int) -> int:
    """Show the items that Python wrote to `state.order`, and go on as `advance` does."""
    run = state.run[0]
    if not place_items(state, length):
        return BAD_LIST
    _show(state, np.int64(state.visit_users[run.visit]), now)
    return advance(state, now)


@kernel
def place_items(state: State, length: int) -> bool:
    """Turn the item numbers in `state.order` into places. False if one is not in play, or stands twice."""
    run, order, playing = state.run[0], state.order, state.playing
    run.shown = length
    for position in range(length):
        place = 0
        while place < run.in_play and playing[place] != order[position]:
            place += 1
        if place == run.in_play:
            return False
        for earlier in range(position):
            if order[earlier] == place:
                return False
        order[position] = place
    return True


@kernel(inline="always")
def build_up(state: State, user: int, position: int) -> tuple[float, bool]:
    """Add a position's step to its item's probability (Eq. 4.15). Returns the step, and whether p passed 1."""
    run, place = state.run[0], state.order[position]
    item = state.items[state.playing[place]]
    step = state.steps[position] * item.appeal
    if run.sensitivity:
        step *= math.exp(run.sensitivity * (state.gains[state.slots[place]] - state.gains[state.offsets[user]]))
    # On a grid of 2⁻⁵², sums under 2 are exact: the same steps give the same p in any order.
    step = (min(step, 1.0) + 1.0) - 1.0
    item.p += step
    passed = item.p > 1 + SAME_PRESSURE
    item.p -= passed
    if run.pressure != NO_PRESSURE:
        state.signal[state.playing[place]] = room_of(run, item)
    return step, passed


@kernel
def expose(state: State, user: int) -> None:
    """Show the list to someone whose choices are real, and so are not drawn here."""
    for position in range(state.run[0].shown):
        build_up(state, user, position)


@kernel
def _show(state: State, user: int, now: int) -> None:
    """Show the list, and fire its demands (Eq. 4.16)."""
    run = state.run[0]
    counted = now >= run.warmup
    if counted:
        _tally(state, user)
    for position in range(run.shown):
        step, fires = build_up(state, user, position)
        place, luck = state.order[position], run.visit * run.length + position
        item = state.items[state.playing[place]]
        item.exposure += counted
        item.drawn += step * counted
        if run.sampled:
            fires = np.int64(scrambled(run.salt, luck) >> np.uint64(11)) * 2.0**-53 < step
        if fires:
            demand(state, now, np.int64(state.playing[place]), user, np.int64(state.slots[place]), luck)
    run.visit += 1


@kernel
def _tally(state: State, user: int) -> None:
    run, gains, discounts, status = state.run[0], state.gains, state.steps, state.status
    candidates, given, slots, order = state.candidates, state.given, state.slots, state.order
    run.visits += 1
    ideal, found = 0.0, 0
    for slot in range(np.uint64(state.offsets[user]), np.uint64(state.offsets[user + 1])):
        if (run.repeat or not given[slot]) and not (run.hidden & UNRELEASED and status[candidates[slot]] & UNRELEASED):
            if not found:
                run.first_available += status[candidates[slot]] == 0
            ideal += discounts[found] * gains[slot]
            found += 1
            if found == run.length:
                break
    if ideal > 0:
        actual = 0.0
        for position in range(run.shown):
            actual += discounts[position] * gains[slots[order[position]]]
        run.ndcg += actual / ideal
        run.rated += 1
