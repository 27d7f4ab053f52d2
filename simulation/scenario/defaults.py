"""The defaults that depend on the data: the objective, the warm-up, the length of a run, and the traffic."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from simulation.clock import TICKS_PER_DAY
from simulation.config import Config
from simulation.data.logs import read_log_table
from simulation.errors import InputError
from simulation.scenario.scenario import Scenario
from simulation.tables import forms

# Loans have settled when as many are out, with ample stock, as this share of their final level.
SETTLED = 0.97
LONGEST_WARMUP = 365
# Traffic is that of a log's last so many days.
RECENT_DAYS = 365
# Where direct demand is given by a file, lists still bring at least this share of a log's takes.
LEAST_STEERED = 0.2
TAKES = replace(forms.LOG, optional=(*forms.LOG.optional, "time", "renewal"))


class Takes(NamedTuple):
    per_day: float
    """Loans or sales, lately."""
    source: str
    """What was read, in words."""


def takes_traffic_from_log(config: Config) -> bool:
    return config.data.log is not None and config.arrivals.leaves_open("per_day")


def recent_takes(config: Config) -> Takes | None:
    """None if `data.log` has no dates."""
    try:
        table = read_log_table(config, TAKES)
    except InputError as error:
        raise InputError(f"{error} The dates are read for the traffic, unless you set arrivals.per_day.") from None
    if "time" not in table.columns:
        return None
    days = np.floor(table["time"] / TICKS_PER_DAY)
    days = days[~np.isnan(days) & ~table.columns.get("renewal", np.False_)]
    if not len(days):
        return None
    # The outermost rows are left out, so that a mistyped year stretches nothing.
    first, last = np.quantile(days, 0.01, method="lower"), np.quantile(days, 0.99, method="higher")
    first = max(first, last - RECENT_DAYS + 1)
    per_day = float(((days >= first) & (days <= last)).sum() / (last - first + 1))
    return Takes(per_day, f"By its column '{table.headers['time']}', the log has {table.contents()}")


def settled(scenario: Scenario, takes: Takes | None) -> tuple[Config, list[str]]:
    """The scenario's config with a value for each key that it leaves open, and notes on those values."""
    config, keys, notes = scenario.config, dict[str, Any](), []
    if config.leaves_open("objective"):
        keys["objective"] = _objective(scenario)
    if config.leaves_open("warmup_days"):
        needed = _settling_days(scenario)
        keys["days"] = max(config.days, 2 * needed) if config.leaves_open("days") else config.days
        if scenario.files.visits is not None:
            keys["days"] = config.days  # A replay has no more visits to give.
        keys["warmup_days"] = min(needed, keys["days"] / 2)
    if config.arrivals.leaves_open("per_day"):
        per_day = config.arrivals.per_day if takes is None else _visits_per_day(scenario, takes.per_day)
        keys["arrivals"] = config.arrivals.model_copy(update={"per_day": per_day})
        if takes is not None:
            notes.append(
                f"{takes.source}: lately {float(f'{takes.per_day:.3g}'):,g} loans or sales a day. To draw as many, "
                f"the run has {per_day:,.10g} visits a day, each of which draws {config.choice.rate:g}. To change "
                "that, set arrivals.per_day."
            )
    return config.model_copy(update={"days": config.days} | keys), notes


def _objective(scenario: Scenario) -> str:
    # Each refit gives gains a new scale, so they cannot be added up over a run that has refits.
    if scenario.config.choice.sensitivity == 0 and scenario.market.learner is None:
        return "value"
    return "served" if scenario.prices is None else "revenue"


def _settling_days(scenario: Scenario) -> float:
    """0 for sales, which never settle, and where the loans that are out at the start are given."""
    lengths = scenario.loan_lengths / TICKS_PER_DAY
    if not len(lengths) or scenario.config.stock.on_loan is not None:
        return 0.0
    # With ample stock, the loans out at time t are in proportion to the mean of min(length, t).
    out = (lengths.cumsum() + lengths * np.arange(len(lengths))[::-1]) / lengths.sum()
    # Regular loans all come back together at first, so they get two rounds.
    days = max(np.interp(SETTLED, out, lengths), 2 * lengths.mean())
    return float(min(math.ceil(days) if days > 1 else days, LONGEST_WARMUP))


def _visits_per_day(scenario: Scenario, takes: float) -> float:
    config, direct = scenario.config, scenario.config.direct
    if direct is not None and direct.share is not None:
        takes *= 1 - direct.share
    elif direct is not None:
        takes = max(takes - scenario.stated_demand.sum(), LEAST_STEERED * takes)
    return float(f"{takes / config.choice.rate:.3g}")
