"""`fit`: forecast demand from a dated log, backtest it, and write a config that is ready to plan from."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from simulation.config import ConfigLike, load_config
from simulation.config.export import standalone
from simulation.config.sweep import Case
from simulation.experiment.session import Out, session
from simulation.report import stock_figures
from simulation.report.assumptions import assumptions
from simulation.report.study import Study, written
from simulation.studies.fit import fitted as fits
from simulation.studies.fit.backtest import MAIN_PROMISE
from simulation.studies.fit.findings import is_easy_test
from simulation.studies.fit.steering import steering
from simulation.studies.fit.worth import excerpt, worth

FILES = (*fits.FILES, "steering.csv", "worth.csv", "fitted.yaml", "report.html")
CAPTIONS = {
    "backtest": stock_figures.BACKTEST_CAPTION,
    "worth": (
        "What lists are worth",
        "The shop holds the planned levels. Money is by the month, and gains are over the baseline.",
    ),
    "steering": (
        "If the recommender steers less, or more",
        "Means over the replications; steering.csv has the intervals.",
    ),
    "hidden": (
        "The most hidden demand",
        "Items whose forecast demand most often met an empty shelf. demand.csv has all.",
    ),
}


def fit(
    config: ConfigLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    out: Out = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Study:
    """Forecast demand from `data.log`. The result's `config` is ready for `run` and `plan`. See `run` for the rest."""
    config = load_config(config, overrides).changed({"sweep": {}})
    if config.data.log is None:
        raise config.error("data.log", "is needed: a table of user, item, time and, if known, returned.")
    fits.refuse_retraining(config, "fit")
    cases = [Case(label, {}, config) for label in config.policies]
    with session("fit", config, cases, FILES, out, overwrite, workers, progress) as opened:
        fitted = fits.fit_log(config, opened.say)
        log, tested, ready = fitted.export.log, fitted.backtest, fitted.config
        tables, notes = dict(fitted.tables), list(fitted.export.notes)
        findings = [fitted.verdict, *fitted.estimates, *fitted.doubts]
        excerpts, figures, headline = {}, {}, pd.DataFrame()
        if tested is not None:
            headline = tested.promises[tested.promises["asked"] == MAIN_PROMISE].drop(columns="asked")
            if is_easy_test(log, fitted.estimate):
                headline = headline.drop(columns=["best_rule", "rule_copies"])
            figures["backtest"] = stock_figures.backtest(
                tested.promises, tested.items, "orders" if log.is_shop else log.noun
            )
        if log.shows_stockouts:
            excerpts["hidden"] = _most_hidden(tables["demand"])
        if len(log.users):
            steered = steering(config, fitted, opened)
            ready, tables["steering"] = ready.changed(steered.keys), steered.table
            excerpts["steering"] = steered.table.filter(regex="(?<!_low)(?<!_high)$")
            findings, notes = findings + steered.findings, notes + steered.notes
            if fitted.goods is not None:
                tables["worth"], told = worth(ready, fitted.goods, opened)
                excerpts["worth"] = excerpt(tables["worth"])
                findings[1:1] = told
        else:
            findings.append("The log names no people, so all demand is direct and no policies were compared.")
        return Study(
            "The demand behind the log",
            findings,
            headline,
            tables,
            figures,
            CAPTIONS,
            list(assumptions(written(standalone(ready), tables))),
            notes,
            standalone(ready, given_only=True),
            excerpts,
            {"What the log shows": fitted.estimates, "Doubts": fitted.doubts},
        ).saved(opened.folder, "fitted.yaml")


def _most_hidden(demand: pd.DataFrame) -> pd.DataFrame:
    hidden = demand.loc[(demand["per_day"] * (1 - demand["on_shelf_share"])).nlargest(15).index]
    hidden = hidden.assign(
        per_day=hidden["at_least"]
        .map({0: "{:.3g}", 1: "unknown; taken as {:.3g}"})
        .combine(hidden["per_day"], str.format)
    )
    shown = hidden.filter(["title", "item", "branch", "per_day", "recent_rows", "recent_days_out", "recent_holds"])
    return shown.rename(columns=lambda name: name.replace("_", " "))
