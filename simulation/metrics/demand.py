"""How much demand there was, and what became of it."""

from simulation.engine.run import Run
from simulation.metrics import ratio


def demand(run: Run) -> dict[str, float]:
    tally = run.state.tally
    demands, served, lost, at_once, direct = (
        int(tally.items[name].sum()) for name in ("demands", "served", "lost", "at_once", "direct_demands")
    )
    return {
        "visits": tally.visits,
        "demands": demands,
        "served": served,
        "lost": lost,
        "waiting": demands - served - lost,
        "fill_rate": ratio(at_once, demands),
        "served_share": ratio(at_once, run.setup.scenario.full_list * tally.visits + direct),
    }
