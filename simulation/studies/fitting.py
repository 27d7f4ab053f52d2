"""`fit`: estimate demand from a dated log, backtest it, and write a config that is ready to plan from."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from simulation.config import Config, ConfigLike, load_config
from simulation.config.export import runnable, standalone
from simulation.config.fit import Fit
from simulation.config.sweep import Case
from simulation.estimation.demand import Estimate, estimate_demand
from simulation.estimation.log import Log, read_log
from simulation.experiment.session import Out, Session, session
from simulation.report import study_figures
from simulation.report.assumptions import assumptions
from simulation.report.study import Study
from simulation.results.statistics import estimate, summarise
from simulation.studies.backtest import backtest
from simulation.studies.fitted_config import MOST_USERS, fitted_config, fitted_tables, on_a_sample, steered_by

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
    stated = (
        1 - config.direct.share
        if options.steered is None and config.direct and config.direct.share is not None
        else options.steered
    )
    steered = USUAL_STEERED if stated is None else stated
    low, high = options.steered_range or (steered / 2, min(2 * steered, (1 + steered) / 2) or USUAL_STEERED)
    with session(
        "fit", config, [Case(label, {}, config) for label in config.policies], FILES, out, overwrite, workers, progress
    ) as opened:
        log = read_log(config)
        for note in log.notes:
            opened.say(note)
        fitted = estimate_demand(log, log.days)
        tested = backtest(log, options.holdout, config.seed, opened.runner)
        tables = fitted_tables(config, log, fitted)
        whole = fitted_config(config, log, fitted, tables)
        sampled = on_a_sample(whole, log)
        scenario = opened.builder.build(sampled)
        settings = {
            share: steered_by(scenario, share, config.states("choice.rate")) for share in sorted({low, steered, high})
        }
        steering, conclusion = _compare(sampled, settings, fitted.per_day.sum(), opened)
        whole = whole.changed(settings[steered][0])

        findings = [*_estimates(log, fitted), *tested.findings(log), *_doubts(log, fitted)]
        findings.append(
            f"Assumption: the recommender steers {steered:.0%} of demand, and the rest is asked for directly. A log"
            " cannot tell "
            + (
                "this share; it is the one you gave."
                if stated is not None
                else "this share, and you gave none: set fit.steered."
            )
        )
        if settings[steered][1] < steered - 0.01:
            findings.append(
                f"Its lists cover too few items to bring more than {settings[steered][1]:.0%}, so that is what is"
                " simulated."
            )
        notes = log.notes + [f"The policies were compared on {MOST_USERS:,} of the users."] * int(
            log.users.max() >= MOST_USERS
        )
        tables |= {
            "backtest": tested.errors,
            "backtest_items": tested.items,
            "backtest_days": tested.days,
            "steering": steering,
        }
        if len(log.problems):
            tables["problems"] = log.problems
            findings.append(
                f"{len(log.problems):,} faults in the log are listed in problems.csv; the notes have examples."
            )
        excerpts = {"steering": steering[["steered", "policy", "served_share", "fill_rate", "value"]]}
        if log.corrected:
            demand = tables["demand"]
            hidden = demand.loc[(demand["per_day"] - demand["rows"] / fitted.open_days).nlargest(15).index]
            excerpts["hidden"] = hidden.assign(title=hidden["item"].map(scenario.market.titles)).dropna(
                axis=1, how="all"
            )
        return Study(
            "The demand behind the log",
            [*findings, conclusion],
            tested.errors,
            tables,
            {"backtest": study_figures.backtest(tested.items, tested.days, log.noun)},
            CAPTIONS,
            list(assumptions(runnable(whole))),
            notes,
            standalone(whole, given_only=True),
            excerpts,
        ).saved(opened.folder, "fitted.yaml")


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
        f"at {share:.0%}, {best} leads and serves {served[share, best]:.1%}" for share, (best, _) in leaders.items()
    )
    everywhere = [label for label in config.policies if all(label in close for _, close in leaders.values())]
    verdict = f"{everywhere[0]} is nowhere clearly behind" if everywhere else "The best policy depends on that share"
    return table, f"{verdict}: {told}."


def _estimates(log: Log, fitted: Estimate) -> Iterator[str]:
    total, seen = fitted.per_day.sum(), fitted.counts.sum() / fitted.open_days
    if log.corrected:
        yield (
            f"Demand is {total:,.1f} a day, of which the log shows {seen:,.1f}: "
            f"{max(1 - seen / total, 0):.0%} met an empty shelf and left no row."
        )
    else:
        cause = (
            "the stock is unknown"
            if log.owned is None
            else "the log does not show when copies came back or were restocked"
        )
        yield f"Demand is {total:,.1f} a day, as the log shows. It is not corrected for empty shelves, because {cause}."
    if fitted.lengths is not None:
        yield (
            f"Loans last {fitted.lengths.mean():.3g} days on average, allowing for the {np.isinf(log.ends).sum():,}"
            " still open."
        )
    if fitted.weekdays is not None:
        start = "Monday" if log.first_day is not None else "day 0"
        yield (
            f"Demand varies by weekday. From {start}, the weights are"
            f" {', '.join(f'{each:.2f}' for each in fitted.weekdays)}."
        )


def _doubts(log: Log, fitted: Estimate) -> Iterator[str]:
    if fitted.gaps:
        first, stop = max(fitted.gaps, key=lambda gap: gap[1] - gap[0])
        yield (
            f"The log has gaps, which the model does not capture: {sum(b - a for a, b in fitted.gaps):,} days without a"
            f" row, the longest run from {log.when(first)} to {log.when(stop - 1)}. Demand is per day outside them."
        )
    if fitted.trend is not None:
        yield (
            f"The log has a trend, which the model does not capture: demand in its last third is {fitted.trend:.2f}"
            " times that in its first. The fit is the mean; for today's level, fit on recent rows only."
        )
    if log.corrected and not log.has_hours and log.lent:
        yield (
            "The log has dates but no times of day, so the correction is rough for items that go out on the day they"
            " return."
        )
    if log.owned is None:
        guess = "the most that each item had out at once" if log.lent else "each item's expected demand"
        yield f"stock.copies is not set, so the fitted config guesses {guess}. Give your own for a true comparison."
