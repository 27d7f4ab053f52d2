"""The config that a fit hands back, and its split of demand between lists and direct requests."""

import math
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy.optimize import brentq

from simulation.config import Config
from simulation.scenario import Scenario
from simulation.streams import stream
from simulation.studies.fit.demand import Estimate
from simulation.studies.fit.log import Log

# The recommender in fit's own runs sees at most this many users, so that its time stays in step with the log.
MOST_USERS = 20_000
# Lists may offer at most this many times the demand that they are meant to bring.
MOST_OFFERED = 20


def fitted_tables(config: Config, log: Log, fitted: Estimate) -> dict[str, pd.DataFrame]:
    demand = pd.DataFrame(
        {"item": log.ids, "per_day": fitted.per_day, "rows": fitted.counts, "on_shelf_share": fitted.available.round(4)}
    )
    tables = {"demand": demand.sort_values("per_day", ascending=False, kind="stable", ignore_index=True)}
    if fitted.lengths is not None:
        tables["loan_days"] = pd.DataFrame({"days": fitted.lengths.round(6)})
    if log.owned is None:
        loans = config.stock.loan_days
        days = loans and (loans.exponential or (loans.gamma and loans.gamma.mean))
        guess = log.spells.most_out if log.lent else np.ceil(fitted.per_day * (days or config.days)).astype(np.int64)
        tables["copies"] = pd.DataFrame({"item": log.ids, "copies": guess})
    return tables


def fitted_config(config: Config, log: Log, fitted: Estimate, tables: dict[str, pd.DataFrame]) -> Config:
    """With the fitted demand in all. `steered_by` then sets how much of it the lists bring."""

    def own_file(name: str) -> dict[str, Any]:
        return {"file": tables[name], "decimal": config.data.decimal and "."}

    keys: dict[str, Any] = {"fit": None, "direct": own_file("demand") | {"covers": "all"}, "arrivals.file": None}
    keys["arrivals.weekdays"] = None if fitted.weekdays is None else fitted.weekdays.round(4).tolist()
    # Customers in the log come back for what they have had, and its demand does not run dry.
    defaults: dict[str, Any] = {"choice.model": "sample", "choice.repeat": True}
    if len(log.items) > (log.users.max() + 1) * len(log.ids) / 2:
        defaults["exclude_history"] = False  # They have had most of the catalogue, which would leave little to list.
    if "copies" in tables:
        keys["stock.copies"] = own_file("copies")
    if fitted.lengths is not None:
        keys["stock.loan_days"] = own_file("loan_days")
        weeks = max(math.ceil(fitted.lengths.mean() / 7), 1)
        if not config.states("days") and not config.states("warmup_days"):
            defaults |= {"warmup_days": 28 * weeks, "days": 84 * weeks}
    defaults["arrivals.per_day"] = float(
        f"{log.visits / fitted.open_days * fitted.per_day.sum() / (fitted.counts.sum() / fitted.open_days):.6g}"
    )
    return config.with_defaults(defaults).changed(keys)


def on_a_sample(config: Config, log: Log) -> Config:
    """The same, but for a recommender that sees at most MOST_USERS, if the log has more."""
    users = int(log.users.max()) + 1
    if users <= MOST_USERS:
        return config
    chosen = np.append(stream(config.seed, "sampled users").permutation(users) < MOST_USERS, False)[log.users]
    items = pl.Series(log.ids.tolist(), dtype=pl.String).gather(log.items[chosen])
    names = {name: config.data.columns.get(name, name) for name in ("user", "item", "quantity")}
    rows = pl.DataFrame({names["user"]: log.users[chosen], names["item"]: items})
    return config.changed({"data.log": rows.with_columns(pl.lit(1).alias(names["quantity"]))})


def steered_by(scenario: Scenario, share: float, keep_rate: bool) -> tuple[dict[str, float], float]:
    """The traffic and rate at which lists bring `share` of all demand, and the share that they then do bring.

    Lists cannot bring more demand for an item than it has, so they may fall short.
    """
    config = scenario.config
    offered = scenario.list_demand / (config.choice.rate * scenario.per_day)
    demand = scenario.stated_demand
    wanted = max(share, 1e-9) * demand.sum()

    def brought(draw: float) -> float:
        return float(np.minimum(draw * offered, demand).sum())

    most = MOST_OFFERED * wanted
    draw = most if brought(most) <= wanted else brentq(lambda draw: brought(draw) - wanted, 0, most, xtol=1e-9 * wanted)
    rate = (
        config.choice.rate if keep_rate else min(draw / scenario.per_day, 0.99 * config.choice.most(config.list_length))
    )
    keys = {"choice.rate": float(f"{rate:.6g}"), "arrivals.per_day": float(f"{draw / rate:.6g}")}
    return keys, brought(draw) / demand.sum()
