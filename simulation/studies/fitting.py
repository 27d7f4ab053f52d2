"""`fit`: estimate demand from a dated log, backtest it, and write a config that is ready to plan from."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from simulation.config import Config, ConfigLike, load_config
from simulation.config.export import standalone
from simulation.config.fit import Fit
from simulation.config.sweep import Case
from simulation.experiment.session import Out, Session, session
from simulation.report import study_figures
from simulation.report.assumptions import assumptions
from simulation.report.study import Study, written
from simulation.results.statistics import estimate, summarise
from simulation.studies.fit import findings as fit_findings
from simulation.studies.fit.backtest import backtest
from simulation.studies.fit.demand import Estimate, estimate_demand
from simulation.studies.fit.fitted_config import MOST_USERS, fitted_config, fitted_tables, on_a_sample, steered_by
from simulation.studies.fit.log import Log, read_log

TABLES = ("demand", "loan_days", "copies", "problems", "backtest", "backtest_items", "backtest_days", "steering")
FILES = (*(f"{name}.csv" for name in TABLES), "fitted.yaml", "backtest.png", "report.html")
USUAL_STEERED = 0.2
# The comparison of policies makes fewer replications where they would pass this many demands each.
DEMANDS_A_POLICY = 300_000
CAPTIONS = {
    "backtest": ("The backtest", "The model was fitted on the days before, and started from the loans then open."),
    "steering": (
        "If the recommender steers less, or more",
        "Means over the replications; steering.csv has the intervals.",
    ),
    "hidden": (
        "The most hidden demand",
        "Items whose demand per day most exceeds their rows per day. demand.csv has all.",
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
    """Estimate demand from `data.log`. The result's `config` is ready for `run` and `plan`. See `run` for the rest."""
    config = load_config(config, overrides).changed({"sweep": {}})
    if config.data.log is None:
        raise config.error("data.log", "is needed: a table of user, item, time and, if known, returned.")
    options = config.fit or Fit()
    stated = options.steered
    if stated is None and config.direct and config.direct.share is not None:
        stated = 1 - config.direct.share
    steered = USUAL_STEERED if stated is None else stated
    others = options.steered_range or (steered / 2, min(2 * steered, (1 + steered) / 2) or USUAL_STEERED)
    cases = [Case(label, {}, config) for label in config.policies]
    with session("fit", config, cases, FILES, out, overwrite, workers, progress) as opened:
        log = read_log(config)
        for note in log.notes:
            opened.say(note)
        fitted = estimate_demand(log, log.days)
        tested = backtest(log, options.holdout, config.seed, opened.runner)
        tables = fitted_tables(config, log, fitted)
        whole = fitted_config(config, log, fitted, tables)
        sampled = on_a_sample(whole, log)
        scenario, keep_rate = opened.builder.build(sampled), config.states("choice.rate")
        settings = {share: steered_by(scenario, share, keep_rate) for share in sorted({steered, *others})}
        tables["steering"], conclusion = _compare(sampled, settings, fitted.per_day.sum(), opened)
        tables |= {"backtest": tested.errors, "backtest_items": tested.items, "backtest_days": tested.days}
        if len(log.problems):
            tables["problems"] = log.problems
        notes = log.notes + [f"The policies were compared on {MOST_USERS:,} of the users."] * (sampled is not whole)
        keys, reached = settings[steered]
        ready = whole.changed(keys)
        findings = [
            *fit_findings.estimates(log, fitted),
            *tested.findings(log),
            *fit_findings.doubts(log, fitted),
            *fit_findings.steering(steered, stated is not None, reached),
            conclusion,
        ]
        return Study(
            "The demand behind the log",
            findings,
            tested.errors,
            tables,
            {"backtest": study_figures.backtest(tested.items, tested.days, log.noun)},
            CAPTIONS,
            list(assumptions(written(standalone(ready), tables))),
            notes,
            standalone(ready, given_only=True),
            _excerpts(tables, log, fitted, scenario.market.titles),
        ).saved(opened.folder, "fitted.yaml")


def _excerpts(
    tables: dict[str, pd.DataFrame], log: Log, fitted: Estimate, titles: dict[str, str]
) -> dict[str, pd.DataFrame]:
    excerpts = {"steering": tables["steering"][["steered", "policy", "served_share", "fill_rate", "value"]]}
    if log.corrected:
        demand = tables["demand"]
        hidden = demand.loc[(demand["per_day"] - demand["rows"] / fitted.open_days).nlargest(15).index]
        excerpts["hidden"] = hidden.assign(title=hidden["item"].map(titles)).dropna(axis=1, how="all")
    return excerpts


def _compare(
    config: Config, settings: dict[float, tuple[dict[str, float], float]], demand: float, opened: Session
) -> tuple[pd.DataFrame, str]:
    """Each policy at each steered share, and whether the conclusion depends on the share."""
    replications = range(min(max(int(DEMANDS_A_POLICY // (demand * config.days)), 2), config.replications))
    rows, leaders = [], {}
    with opened.bar(len(settings) * len(config.policies), "policy") as bar:
        for share, (keys, _) in settings.items():
            scenario, values = opened.builder.build(config.changed(keys)), {}
            for label in config.policies:
                runs = pd.DataFrame(
                    [record.metrics for record in opened.runner.replicate(scenario, label, replications)]
                )
                rows.append(runs.assign(steered=share, policy=label))
                values[label] = runs["value"].fillna(0)
                bar.update()
            best = max(values, key=lambda label: values[label].mean())
            leaders[share] = (best, [label for label in values if not estimate(values[best] - values[label]).is_clear])
    table = summarise(pd.concat(rows), ["steered", "policy"], ["served_share", "fill_rate", "value"])
    served = table.set_index(["steered", "policy"])["served_share"]
    told = "; ".join(
        f"at {share:.0%}, {best} has the highest value and serves {served[share, best]:.1%}"
        for share, (best, _) in leaders.items()
    )
    everywhere = [label for label in config.policies if all(label in close for _, close in leaders.values())]
    verdict = f"{everywhere[0]} is nowhere clearly behind" if everywhere else "The best policy depends on that share"
    return table, f"{verdict}: {told}."
