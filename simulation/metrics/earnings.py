"""What the demand that was served is worth: in loans or sales, in gains, and in money."""

import numpy as np

from simulation.clock import TICKS_PER_DAY
from simulation.compiled import Floats
from simulation.engine.run import Run
from simulation.metrics import MONTH, measured_ticks, ratio, share_served


def earnings(run: Run) -> dict[str, float]:
    """Totals are of what was served. Rates also count demand that was drawn and has not fired yet.

    Otherwise a policy that spreads exposure would seem to lose demand, under a choice model that defers it.
    """
    tally, scenario, days = run.state.tally, run.scenario, measured_ticks(run) / TICKS_PER_DAY
    served = tally.items["served"]
    fired = tally.items["demands"] - tally.items["direct_demands"] - tally.items["substitutes"]
    filled = share_served(run, (served - tally.items["direct_served"]).sum(), fired.sum())
    # The share of the deferred demand that counts as served.
    credit = filled if scenario.config.choice.kind.defers else 0.0
    orders = tally.items["orders"] - tally.items["direct_orders"] - tally.items["substitute_orders"]
    deferred = (run.state.items["drawn"] - orders) * scenario.order_sizes.means

    def per_day(rewards: Floats) -> float:
        return ratio(rewards @ (served + credit * deferred), days)

    metrics = {
        "served_per_day": per_day(np.ones(len(served))),
        "value": ratio(tally.gain_served + credit * (tally.gain_drawn - tally.gain_fired), tally.visits),
    }
    for name, rewards in (("revenue", scenario.prices), ("margin", scenario.margins)):
        if rewards is not None:
            metrics |= {name: float(rewards @ served), f"{name}_per_month": MONTH * per_day(rewards)}
    return metrics
