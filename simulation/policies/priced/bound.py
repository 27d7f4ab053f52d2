"""A ceiling on `value` that no policy can pass."""

from dataclasses import dataclass

import numpy as np

from simulation.clock import TICKS_PER_DAY, ticks
from simulation.policies.priced.allocation import Allocation, as_table
from simulation.scenario import Scenario

# Shelves start full, which adds to the supply of loans. Past these shares of it, say so, or give no number.
HEAD_START_NOTED, HEAD_START_REFUSED = 0.02, 0.25


@dataclass(frozen=True)
class Bound:
    value: float
    """NaN where the assumptions fail."""
    note: str = ""


def bound(scenario: Scenario) -> Bound:
    if reason := _obstacle(scenario):
        return Bound(np.nan, f"No bound: {reason}.")
    config, restock = scenario.config, scenario.config.stock.restock
    supply = scenario.copies.astype(np.float64)
    if restock and restock.every_days:
        deliveries = (ticks(config.days) - 1) // ticks(restock.every_days)
        supply += deliveries * (supply if restock.quantity is None else restock.quantity * (supply > 0))
    supply /= (scenario.mean_loan or config.days) * scenario.per_day
    users = np.flatnonzero(scenario.user_shares)
    program = Allocation(
        as_table(scenario.market.candidates),
        users,
        scenario.user_shares[users],
        scenario.steps,
        scenario.appeal,
        supply,
        scenario.direct_demand / scenario.per_day,
    )
    prices = program.best_prices()
    value, head_start = program.ceiling(prices)[0], _head_start(scenario) * bool(prices @ supply)
    if head_start <= HEAD_START_NOTED:
        return Bound(value)
    cause = (
        f"the full shelves at the start add up to {head_start:.0%} to the supply of loans; raise warmup_days or days"
    )
    if head_start > HEAD_START_REFUSED:
        return Bound(np.nan, f"No bound: it is for the long run, and {cause}.")
    return Bound(value, f"The bound is for the long run, and {cause}.")


def _head_start(scenario: Scenario) -> float:
    """The loans that a copy can still be ahead by when measuring starts, over those it can make after that."""
    config = scenario.config
    beyond = np.maximum(scenario.loan_lengths / TICKS_PER_DAY - config.warmup_days, 0)
    return float(beyond.mean()) / (config.days - config.warmup_days) if len(beyond) else 0.0


def _obstacle(scenario: Scenario) -> str:
    config = scenario.config
    arrivals, stock, restock = config.arrivals, config.stock, config.stock.restock
    if config.choice.model != "sample":
        return "it needs choice.model: sample, since under accumulate one user's exposure can fire for another"
    if config.choice.sensitivity:
        return "it needs choice.sensitivity: 0"
    if arrivals.file is not None or arrivals.surges or len(set(arrivals.weekdays or ())) > 1:
        return "it needs steady Poisson demand, without replayed visits, weekdays or surges"
    if stock.releases:
        return "it needs every item to be there from the start"
    if restock and (stock.loan_days or not restock.every_days or (stock.when_out == "wait" and not restock.quantity)):
        return "it needs a supply that is known in advance and, for loans, steady; this restocking gives neither"
    if not stock.loan_days and config.warmup_days:
        return "for sales it is on the whole run, so it needs warmup_days: 0"
    return ""
