"""How often shelves were empty, and how long people waited."""

from simulation.clock import TICKS_PER_DAY
from simulation.engine.run import Run
from simulation.metrics import ratio


def shelves(run: Run) -> dict[str, float]:
    state, stock, tally = run.state, run.state.stock, run.state.tally
    # Time averages are booked up to the end of the run, so what has not passed yet is taken off.
    reached = min(max(run.env.tick, state.warmup), state.end)
    span, left = reached - state.warmup, state.end - reached
    return {
        "first_choice_available": ratio(tally.first_available, tally.visits),
        "stockout_share": ratio(stock.shelves["empty_ticks"].sum() - stock.empty * left, span * len(stock.shelves)),
        "mean_waiting": ratio(stock.waiting_ticks - stock.waiting * left, span),
        "mean_wait_days": ratio(tally.wait_ticks / TICKS_PER_DAY, tally.items["served"].sum()),
    }
