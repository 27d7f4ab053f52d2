"""The list that each built-in policy shows. Lists are places among the items in play."""

import math

import numpy as np

from simulation.compiled import kernel
from simulation.compiled.lowering import State
from simulation.engine.ordering import list_by_key, list_by_weight
from simulation.engine.signals import cost_by_age, price_at, price_clock
from simulation.engine.state import BALANCE, CONSTRAINED, DUAL, NO_PRESSURE, PRICED, UNCHANGED, XQUAD
from simulation.policies.constrained.program import solve
from simulation.policies.constrained.work import GAIN, KEY, MAINSTREAM, ROOM, SAME_KEY


@kernel
def put_in_play(state: State, user: int) -> None:
    """Gather the user's candidates that are neither used up nor hidden, with their slots in the table."""
    run, candidates, status = state.run[0], state.candidates, state.status
    slots, playing, given = state.slots, state.playing, state.given
    start, stop = np.uint64(state.offsets[user]), np.uint64(state.offsets[user + 1])
    hidden, repeat = run.hidden, run.repeat
    count = np.uint64(0)
    if repeat and not hidden:
        count = stop - start
        for place in range(count):
            slots[place], playing[place] = start + place, candidates[start + place]
    else:
        for slot in range(start, stop):
            item = candidates[slot]
            slots[count], playing[count] = slot, item
            count += np.uint64(((status[item] & hidden) | (0 if repeat else given[slot])) == 0)
    run.in_play = count
    run.shown = min(run.in_play, run.length)


@kernel
def make_list(state: State, user: int, now: int) -> bool:
    """Order the items in play into `state.order`. Returns whether the long-tail budget was raised."""
    run = state.run[0]
    if run.policy == UNCHANGED or not run.shown:
        order = state.order
        for place in range(run.shown):
            order[place] = place
    elif run.policy == CONSTRAINED:
        relevant, budget = state_program(state, user, False)
        relaxed, keyed = solve(state.work, run.in_play, relevant, run.alpha, budget, state.order)
        list_by_weight(state.work, run.in_play, state.order, run.shown, keyed)
        return relaxed
    elif run.policy == XQUAD:
        _xquad(state, user)
    else:
        _by_key(state, user, now)
    return False


@kernel
def state_program(state: State, user: int, with_gains: bool) -> tuple[int, float]:
    """Fill the work table for the items in play. Returns how many are relevant, and the budget."""
    run, work, playing, slots, gains = state.run[0], state.work, state.playing, state.slots, state.gains
    count, relevant, budget = run.in_play, 0, np.inf
    if run.pressure != NO_PRESSURE:
        signal = state.signal
        for place in range(count):
            work[ROOM, place] = signal[playing[place]]
        relevant = min(run.top, count) if run.top else 1
        while not run.top and relevant < count and gains[slots[relevant]] >= run.min_gain:
            relevant += 1
    if run.beta < np.inf:
        budget, mainstream = run.beta * state.user_values[user], state.item_values
        for place in range(count):
            work[MAINSTREAM, place] = mainstream[playing[place]]
    if with_gains or run.beta < np.inf:
        for place in range(count):
            work[GAIN, place] = gains[slots[place]]
    return relevant, budget


@kernel
def _by_key(state: State, user: int, now: int) -> None:
    """`balance`, `dual`, `relative` and `priced`.

    Only an item that beats the worst key of the first K can be listed. No key exceeds its gain, so the scan ends early.
    """
    run, playing, slots, gains, signal = state.run[0], state.playing, state.slots, state.gains, state.signal
    work, order, items, appeals = state.work, state.order, state.items, state.item_values
    policy, most, by_age = run.policy, run.shown, run.regularity > 0
    clock = price_clock(run, now) if policy == DUAL else 0.0
    sensitivity, best = run.sensitivity, gains[state.offsets[user]]
    count, floor = np.int64(0), np.inf
    for place in range(run.in_play):
        gain, item = gains[slots[place]], playing[place]
        if place >= most and gain <= floor:
            break
        if policy == BALANCE:
            key = gain * signal[item]
        elif policy == DUAL:
            key = gain - price_at(items[item], clock)
        elif by_age:
            key = gain - cost_by_age(run, items[item], state.costs, now)
        else:
            key = gain - signal[item]
        if policy == PRICED:
            key *= appeals[item] * math.exp(sensitivity * (gain - best)) if sensitivity else appeals[item]
        work[KEY, place], count = key, count + 1
        floor = min(floor, key) if place < most else floor
    list_by_key(work, count, order, most)


@kernel
def _xquad(state: State, user: int) -> None:
    """Within the head, and within the tail, the order is by gain; so this merges the two."""
    run, playing, slots, gains, in_tail = (state.run[0], state.playing, state.slots, state.gains, state.item_values)
    order, count = state.order, run.in_play
    taste = state.user_values[user]  # The share of the history in the tail, or -1 without one.
    weight, pull = 1 - run.strength, run.strength * (taste >= 0)
    head = tail = tails = 0
    for size in range(run.shown):
        while head < count and in_tail[playing[head]]:
            head += 1
        while tail < count and not in_tail[playing[tail]]:
            tail += 1
        takes_tail = head == count
        if head < count and tail < count:
            lead = weight * (gains[slots[tail]] - gains[slots[head]])
            lead += pull * (taste * (1 - tails / max(size, 1)) - (1 - taste) * (1 - (size - tails) / max(size, 1)))
            takes_tail = lead > SAME_KEY or (lead >= -SAME_KEY and tail < head)
        order[size] = tail if takes_tail else head
        tail, tails, head = tail + takes_tail, tails + takes_tail, head + (not takes_tail)
