"""Orders to suppliers: how many copies an item is due, and when they come."""

from simulation.compiled import kernel
from simulation.engine.calendar import schedule
from simulation.engine.state import DELIVERED, NOBODY, UNRELEASED, State


@kernel
def to_order(state: State, item: int) -> int:
    """In whole packs; 0 while its shelf and what is on order, less what is owed, are over its reorder point."""
    stock = state.stock
    shelf, supply = stock.shelves[item], stock.supplies[item]
    position = shelf.on_shelf + shelf.on_order - shelf.waiting
    if position > supply.reorder_point or not supply.level or stock.status[item] & UNRELEASED:
        return 0
    if not supply.batch:
        return -(-max(supply.level - position, 0) // supply.pack) * supply.pack
    return supply.batch * ((supply.reorder_point - position) // supply.batch + 1 if stock.reorders else 1)


@kernel
def place_order(state: State, now: int, item: int, copies: int) -> None:
    if copies:
        state.stock.shelves[item].on_order += copies
        schedule(state, now + state.stock.supplies[item].lead_time, DELIVERED, item, NOBODY, copies, now)
