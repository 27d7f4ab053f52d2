"""How large a run and its logs will be, before it starts."""

from simulation.scenario.scenario import Scenario

# Rows in one run's log. Past the first, events are kept only on request; past the second, no log is.
USUAL_LOG, LARGEST_LOG = 20_000_000, 200_000_000


def expected_visits(scenario: Scenario) -> float:
    return scenario.profile()[1][-1] * scenario.per_day


def expected_direct(scenario: Scenario) -> float:
    """At most; it takes every item to surge as the one that surges most."""
    surging = {surge.item for surge in scenario.config.arrivals.surges}
    return max(scenario.profile(item)[1][-1] for item in {None, *surging}) * scenario.direct_demand.sum()


def expected_events(scenario: Scenario) -> float:
    config, restock = scenario.config, scenario.config.stock.restock
    demands = expected_visits(scenario) * config.choice.rate + expected_direct(scenario)
    deliveries = 0.0
    if restock and restock.every_days:
        deliveries = config.days // restock.every_days * (scenario.copies > 0).sum()
    if not (restock and restock.quantity):
        deliveries = min(deliveries, demands)  # Only what has gone is topped up.
    return demands * (2 if config.stock.loan_days else 1) + deliveries
