"""The steps of one visit: gather the items in play, rank them, show the list, and fire its demands."""

import numpy as np

from simulation.compiled import kernel
from simulation.engine.demands import demand
from simulation.engine.had import mark
from simulation.engine.hooks import RANKED, RELAXED, call
from simulation.engine.state import UNRELEASED, State

# A probability that is 1 in exact arithmetic must not pass 1 in floating point.
SAME_PROBABILITY = 1e-10


@kernel
def gather(state: State, user: int, first_slot: int, end_slot: int) -> None:
    """Put in play those of the table's slots that the user has not had, and that are not hidden."""
    visit, candidates, status, marks = state.visit, state.table.items, state.stock.status, state.had.marks
    visit.user, visit.first_slot, visit.end_slot = user, first_slot, end_slot
    slots, items, hidden, once = visit.slots, visit.items, state.hidden, state.had.kept
    start, stop, count = np.uint64(first_slot), np.uint64(end_slot), np.uint64(0)
    if once:
        mark(state.had, user)
    if once or hidden:
        for slot in range(start, stop):
            item = candidates[slot]
            slots[count], items[count] = slot, item
            count += np.uint64(((status[item] & hidden) | (marks[item] == user if once else False)) == 0)
    else:
        count = stop - start
        for place in range(count):
            slots[place], items[place] = start + place, candidates[start + place]
    visit.in_play = int(count)


@kernel
def rank(state: State, now: int) -> int:
    """Start from the recommender's own list, and let the policy change it. Returns the policy's answer."""
    visit = state.visit
    order = visit.order
    visit.shown = min(visit.in_play, state.list_length)
    for position in range(visit.shown):
        order[position] = position
    answer = call(state.rank, state, visit.user, now) if visit.in_play else RANKED
    state.tally.relaxed += (answer == RELAXED) & (now >= state.warmup)
    return answer


@kernel
def place_items(state: State) -> bool:
    """Turn the item numbers in `visit.order` into places. False if one is not in play, or stands twice."""
    visit = state.visit
    order, items = visit.order, visit.items
    for position in range(visit.shown):
        place = 0
        while place < visit.in_play and items[place] != order[position]:
            place += 1
        if place == visit.in_play:
            return False
        for earlier in range(position):
            if order[earlier] == place:
                return False
        order[position] = place
    return True


@kernel
def expose(state: State, now: int) -> None:
    """Show the list: each position adds its chance to its item's probability (Eq. 4.15)."""
    visit, items, appetites = state.visit, state.items, state.table.appetites
    order, numbers, shown = visit.order, visit.items, visit.shown
    for position in range(shown):
        appeal = items[numbers[order[position]]].appeal
        visit.appetites[position] = appeal * appetites[visit.slots[order[position]]] if len(appetites) else appeal
    call(state.chances, state, shown, now)
    counted, chances, passed = now >= state.warmup, visit.chances, visit.passed
    for position in range(shown):
        item = items[numbers[order[position]]]
        # On a grid of 2⁻⁵², sums under 2 are exact: the same chances give the same p in any order.
        chance = chances[position] = (chances[position] + 1.0) - 1.0
        item.p += chance
        passed[position] = fires = item.p > 1 + SAME_PROBABILITY
        item.p -= fires
        item.exposure += counted
        item.drawn += chance * counted
    call(state.on_shown, state, visit.user, now)


@kernel
def show(state: State, now: int) -> None:
    """Measure the list, log it, and expose it."""
    visit, log = state.visit, state.lists
    if now >= state.warmup:
        _measure(state)
    if log.kept:
        for position in range(visit.shown):
            row = log.rows[log.size + position]
            row.visit, row.item, row.position = visit.number, visit.items[visit.order[position]], position
        log.size += visit.shown
    expose(state, now)


@kernel
def fire(state: State, now: int) -> None:
    """Make a demand of each chosen position, and end the visit."""
    visit = state.visit
    for turn in range(visit.choices):
        position = visit.chosen[turn]
        place, draw = visit.order[position], draw_index(state, position)
        demand(state, now, np.int64(visit.items[place]), visit.user, state.table.gains[visit.slots[place]], draw)
    visit.number += 1


@kernel(inline="always")
def draw_index(state: State, position: int) -> np.int64:
    """Where this visit's random numbers for a position are looked up."""
    return state.visit.number * state.list_length + np.int64(position)


@kernel
def _measure(state: State) -> None:
    """Compare the list with the recommender's own: its first candidates, before hiding or re-ranking."""
    visit, tally, table, status, marks = state.visit, state.tally, state.table, state.stock.status, state.had.marks
    candidates, gains, discounts, slots, order = table.items, table.gains, state.discounts, visit.slots, visit.order
    once, unreleased, user, length = state.had.kept, state.hidden & UNRELEASED, visit.user, state.list_length
    tally.visits += 1
    ideal, found = 0.0, 0
    for slot in range(np.uint64(visit.first_slot), np.uint64(visit.end_slot)):
        item = candidates[slot]
        if not (once and marks[item] == user) and not (unreleased and status[item] & UNRELEASED):
            if not found:
                tally.first_available += status[item] == 0
            ideal += discounts[found] * gains[slot]
            found += 1
            if found == length:
                break
    if ideal > 0:
        actual = 0.0
        for position in range(visit.shown):
            actual += discounts[position] * gains[slots[order[position]]]
        tally.ndcg += actual / ideal
        tally.rated += 1
