"""Fit on the earlier part of a log, simulate the rest, and compare with repeating the last period."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simulation.clock import TICKS_PER_DAY
from simulation.config import load_config
from simulation.config.fields import MAX_COPIES
from simulation.experiment.runner import Runner
from simulation.results.statistics import estimate
from simulation.scenario.building import ScenarioBuilder
from simulation.studies.fit.demand import Estimate, estimate_demand
from simulation.studies.fit.log import Log

# Enough replications that their own noise adds little to the error, within this many simulated demands.
DEMANDS, FEWEST_RUNS, MOST_RUNS = 1_500_000, 3, 40
FORECASTS = ("predicted", "naive")


@dataclass(frozen=True)
class Backtest:
    split: float
    items: pd.DataFrame
    days: pd.DataFrame
    errors: pd.DataFrame

    def findings(self, log: Log) -> Iterator[str]:
        misses = {name: (self.items[name] - self.items["actual"]).abs() for name in FORECASTS}
        lead = estimate(misses["naive"] - misses["predicted"])
        verdict = (
            "does better than"
            if lead.low > 0
            else (
                "does no better than"
                if lead.high >= 0 or pd.isna(lead.high)
                else "does no better, and in fact worse, than"
            )
        )
        totals = {name: self.items[name].sum() for name in ("actual", *FORECASTS)}
        yield (
            f"In the backtest, from {log.when(self.split)} on, the model {verdict} repeating the last period: its mean"
            f" error is {misses['predicted'].mean():.3g} {log.noun} per item, against {misses['naive'].mean():.3g}. It"
            f" predicted {totals['predicted']:,.0f} in all and the last period had {totals['naive']:,.0f}; there were"
            f" {totals['actual']:,.0f}."
        )


def backtest(log: Log, holdout: float, seed: int, runner: Runner) -> Backtest:
    # Whole weeks, so that the last period has the same weekdays.
    length = 7 * (holdout * log.days // 7) or max(np.floor(holdout * log.days), 1)
    split = float(np.ceil(log.days) - length)
    length = log.days - split
    earlier = split - np.ceil(length)
    scenario = ScenarioBuilder().build(load_config(_continuation(log, estimate_demand(log, split), split, seed)))
    runs = int(np.clip(DEMANDS // max(scenario.direct_demand.sum() * length, 1), FEWEST_RUNS, MOST_RUNS))
    records = [record.arrays for record in runner.replicate(scenario, "none", range(runs), items=None)]
    order = np.argsort(scenario.market.items.astype(np.int64))

    items = pd.DataFrame({"item": log.ids, "predicted": np.mean([each["served"] for each in records], axis=0)[order]})
    totals = np.mean([each["totals"] for each in records], axis=0)
    lends = scenario.mean_loan > 0
    days = pd.DataFrame(
        {
            "day": records[0]["times"] / TICKS_PER_DAY,
            "predicted": totals[:, 1] if lends else totals[0, 0] - totals[:, 0],
        }
    )
    starts, ends = np.sort(log.starts), np.sort(log.ends)
    for name, first in (("actual", split), ("naive", earlier)):
        last = np.inf if name == "actual" else first + length
        items[name] = np.bincount(log.items[(log.starts >= first) & (log.starts < last)], minlength=len(log.ids))
        times = first + days["day"].to_numpy()
        days[name] = np.searchsorted(starts, times) - (
            np.searchsorted(ends, times) if lends else np.searchsorted(starts, first)
        )
        if log.corrected:
            empty = log.spells.items[(log.spells.starts < last) & (log.spells.stops > first)]
            items[f"{name}_ran_out"] = np.isin(np.arange(len(log.ids)), empty)
    if log.corrected:
        items["predicted_ran_out"] = np.mean([each["empty_ticks"] > 0 for each in records], axis=0)[order] >= 0.5
    return Backtest(split, items, days, _errors(log, items, days))


def _continuation(log: Log, fitted: Estimate, split: float, seed: int) -> dict[str, Any]:
    """A config for the rest of the log, from the loans then open. Items go by their numbers.

    All its demand is direct: each item's total is the fitted one whatever share the recommender steers.
    """
    numbers = np.arange(len(log.ids))
    out = (log.starts < split) & (log.ends > split)
    taken = np.bincount(log.items[out], minlength=len(numbers))
    copies = np.full(len(numbers), MAX_COPIES / 1000)
    if log.corrected and log.owned is not None:
        copies = np.where(log.owned > 0, np.maximum(log.owned, taken), copies)
    stock: dict[str, Any] = {"copies": {"file": pd.DataFrame({"item": numbers, "copies": copies})}}
    if fitted.lengths is not None:
        stock["loan_days"] = {"file": pd.DataFrame({"days": fitted.lengths})}
    if fitted.lengths is not None and out.any():
        stock["on_loan"] = {"file": pd.DataFrame({"item": log.items[out], "days": split - log.starts[out]})}
    elif log.corrected:
        stock["copies"]["file"]["copies"] -= taken
    weekdays = None if fitted.weekdays is None else np.roll(fitted.weekdays, -int(log.first_weekday + split))
    return {
        "seed": seed,
        "days": log.days - split,
        "data": {"scores": pd.DataFrame({"user": 0, "item": numbers, "score": 1.0})},
        "arrivals": {"per_day": 1e-12, "weekdays": weekdays},
        "direct": {"file": pd.DataFrame({"item": numbers, "per_day": fitted.per_day})},
        "stock": stock,
        "policies": {"none": {}},
    }


def _errors(log: Log, items: pd.DataFrame, days: pd.DataFrame) -> pd.DataFrame:
    measures = {
        f"{log.noun} per item, mean absolute error": [
            (items[name] - items["actual"]).abs().mean() for name in FORECASTS
        ],
        f"{log.noun} in all, error": [items[name].sum() - items["actual"].sum() for name in FORECASTS],
        f"{'copies out' if log.lent else 'sales so far'}, mean absolute error": [
            (days[name] - days["actual"]).abs().mean() for name in FORECASTS
        ],
    }
    if log.corrected:
        title = f"items wrong on running out ({items['actual_ran_out'].sum():,} did)"
        measures[title] = [(items[f"{name}_ran_out"] != items["actual_ran_out"]).sum() for name in FORECASTS]
    return pd.DataFrame(
        [(title, *values) for title, values in measures.items()], columns=["backtest", "model", "last_period"]
    )
