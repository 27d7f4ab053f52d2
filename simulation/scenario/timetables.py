"""Draw who comes in one replication, and when."""

import numpy as np
from numpy.typing import NDArray

from simulation.clock import ticks
from simulation.compiled import Floats
from simulation.scenario import traffic
from simulation.scenario.scenario import Scenario, Timetable
from simulation.streams import stream


def visits(scenario: Scenario, replication: int) -> Timetable:
    """Ticks and users. They depend on no policy and no stock."""
    if scenario.replay is not None:
        return scenario.replay
    seed, known = scenario.config.seed, len(scenario.market.users)
    times = traffic.poisson_times(scenario.per_day, scenario.profile(), stream(seed, "arrivals", replication))
    return times, traffic.drawn(scenario.user_weights, known, len(times), stream(seed, "users", replication))


def direct(scenario: Scenario, replication: int) -> Timetable:
    """Ticks and items of the direct demands."""
    seed, numbers, rates = scenario.config.seed, scenario.market.item_numbers, _true_rates(scenario, replication)
    surging = {surge.item: numbers[surge.item] for surge in scenario.config.arrivals.surges if surge.item}
    rates[list(surging.values())] = 0
    bursts = _by_item(scenario, "peakedness")
    if bursts is not None:
        rates /= np.maximum(bursts, 1)
    times = traffic.poisson_times(rates.sum(), scenario.profile(), stream(seed, "requests", replication))
    items = traffic.drawn(rates, len(rates), len(times), stream(seed, "requested", replication))
    if bursts is not None:
        # Geometric groups of this mean give the copies out that peakedness.
        sizes = stream(seed, "bursts", replication).geometric(1 / np.maximum(bursts[items], 1))
        times, items = times.repeat(sizes), items.repeat(sizes)
    for item, number in surging.items():
        own = direct_times(scenario, number, 1.0, stream(seed, f"requests for {item}", replication))
        at = np.searchsorted(times, own)
        times, items = np.insert(times, at, own), np.insert(items, at, number)
    for item, day in scenario.config.stock.releases.items():
        kept = (items != numbers[item]) | (times >= ticks(day))
        times, items = times[kept], items[kept]
    return times, items


def _true_rates(scenario: Scenario, replication: int) -> Floats:
    """Direct demands per day. Where a forecast is uncertain, each run draws how its total is shared out."""
    rates, uncertainty = scenario.direct_demand.copy(), _by_item(scenario, "uncertainty")
    if uncertainty is None or not rates.any():
        return rates
    variation = np.maximum(uncertainty, 1e-6) ** 2
    drawn = rates * (stream(scenario.config.seed, "rates", replication).gamma(1 / variation, variation) + 1e-12)
    return drawn * rates.sum() / drawn.sum()


def _by_item(scenario: Scenario, name: str) -> Floats | None:
    """A column of `Files.unsteadiness`; 0 for an item with no row."""
    if scenario.files.direct is None or name not in scenario.files.unsteadiness:
        return None
    values = np.zeros(len(scenario.market.items))
    values[scenario.files.direct[0]] = scenario.files.unsteadiness[name]
    return values


def direct_times(scenario: Scenario, number: int, factor: float, rng: np.random.Generator) -> NDArray[np.int64]:
    """The ticks of one item's direct demands, at `factor` times its rate."""
    item = scenario.market.items[number]
    times = traffic.poisson_times(factor * scenario.direct_demand[number], scenario.profile(item), rng)
    return times[times >= ticks(scenario.config.stock.releases.get(item, 0))]
