"""What models share in which each position draws demand whatever stands at the others."""

from __future__ import annotations

from simulation import engine
from simulation.compiled import Struct, kernel


@kernel
def chances(state: engine.State, own: Struct, length: int, now: int) -> int:
    steps, appetites, chances = state.steps, state.visit.appetites, state.visit.chances
    for position in range(length):
        chances[position] = min(steps[position] * appetites[position], 1.0)
    return 0


@kernel
def best_list(state: engine.State, own: Struct, user: int, now: int) -> int:
    """The better positions go to the items that earn most for each showing."""
    visit, appeal, appetites = state.visit, state.usual_appeal, state.table.appetites
    keys, items, slots = visit.work[engine.KEY], visit.items, visit.slots
    for place in range(visit.in_play):
        keys[place] *= appeal[items[place]] * appetites[slots[place]] if len(appetites) else appeal[items[place]]
    engine.list_by_key(visit.work, visit.in_play, visit.order, visit.shown)
    return 0
