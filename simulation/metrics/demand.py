"""How much demand there was, and what became of it."""

from simulation.engine.run import Run
from simulation.metrics import ratio, share_served


def demand(run: Run) -> dict[str, float]:
    tally = run.state.tally
    demands, served, lost, at_once, direct, substitutes, orders, short = (
        int(tally.items[name].sum())
        for name in ("demands", "served", "lost", "at_once", "direct_orders", "substitutes", "orders", "short_orders")
    )
    # How much of the demand that the recommender's own lists would draw was raised at all, in expectation.
    raised = ratio(run.state.items["drawn"].sum() + direct, tally.own_drawn + direct)
    metrics = {
        "visits": tally.visits,
        "demands": demands,
        "served": served,
        "lost": lost,
        "waiting": demands - served - lost,
        "fill_rate": ratio(at_once, demands),
        "served_share": min(raised, 1.0) * share_served(run, at_once, demands - substitutes),
        "demand_ratio": raised,
    }
    if run.scenario.config.choice.substitution:
        metrics["substitutes"] = substitutes
    if run.scenario.order_sizes.vary:
        metrics |= {"orders": orders, "order_fill_rate": ratio(orders - short, orders)}
    return metrics
