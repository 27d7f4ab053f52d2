"""How often shelves were empty, and how long people waited."""

from simulation.clock import TICKS_PER_DAY
from simulation.engine.run import Run
from simulation.metrics import measured_ticks, ratio


def shelves(run: Run) -> dict[str, float]:
    state, stock, tally = run.state, run.state.stock, run.state.tally
    # Time averages are booked up to the end of the run, so what has not passed yet is taken off.
    span = measured_ticks(run)
    left = state.end - state.warmup - span
    return {
        "first_choice_available": ratio(tally.first_available, tally.visits),
        "stockout_share": ratio(stock.shelves["empty_ticks"].sum() - stock.empty * left, span * len(stock.shelves)),
        "mean_waiting": ratio(stock.waiting_ticks - stock.waiting * left, span),
        "mean_wait_days": ratio(tally.wait_ticks / TICKS_PER_DAY, tally.items["served"].sum()),
    }
