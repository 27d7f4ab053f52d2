"""Direct demand, apart from what lists brought."""

from simulation.engine.run import Run
from simulation.metrics import ratio


def direct(run: Run) -> dict[str, float]:
    if run.scenario.config.direct is None:
        return {}
    items, counted = run.state.tally.items, ("demands", "served", "at_once")
    demands, served, at_once = (int(items[name].sum()) for name in counted)
    asked, direct_served, direct_at_once = (int(items[f"direct_{name}"].sum()) for name in counted)
    return {
        "direct_demands": asked,
        "direct_served": direct_served,
        "direct_fill_rate": ratio(direct_at_once, asked),
        "recommended_demands": demands - asked,
        "recommended_served": served - direct_served,
        "recommended_fill_rate": ratio(at_once - direct_at_once, demands - asked),
    }
