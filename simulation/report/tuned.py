"""What `tune` found, in plain words."""

from collections.abc import Iterable, Iterator

import pandas as pd

from simulation.config.metrics import OBJECTIVES, SHARES
from simulation.config.tune import Requirement
from simulation.report import wording as say
from simulation.results.statistics import estimate

METRICS = {
    "served_share": "the share of demand served",
    "fill_rate": "the share of requests served at once",
    "ndcg": "the relevance of the lists",
    "tail_share": "the share of lesser-known items shown",
    "mean_wait_days": "the mean wait in days",
    "stockout_share": "the share of empty shelves",
    "first_choice_available": "the share of visits with the first choice in stock",
    "demand_ratio": "the demand that the lists draw",
    "lost": "the demand lost",
}


def recommendation(runs: dict[str, pd.Series], metric: str, sign: int, lends: bool) -> Iterator[str]:
    """`runs` has the metric on fresh customers, by name: the tuned policy's, and then the baseline's."""
    (name, tuned), (baseline, usual) = runs.items()
    gain = estimate(tuned - usual)
    if pd.isna(gain.mean):
        yield f"Use {name}. It cannot be compared with {baseline}: {_named(metric)} is empty for one of them."
        return
    if metric in OBJECTIVES.values():
        facts = f"it gives {say.Measure.of(metric, lends).phrase(tuned.mean())}"
    else:
        facts = f"{_named(metric)} is {_figure(metric, tuned.mean())}"
    facts += f" against {_figure(metric, usual.mean())} for {baseline} ({say.change(gain.mean, usual.mean())})"
    if not gain.is_clear:
        yield f"Even at its best, {name} cannot be told apart from {baseline}: {facts}."
    elif sign * gain.mean > 0:
        yield f"Use {name}: {facts}."
    else:
        yield f"Even at its best, {name} is worse than {baseline}: {facts}."
    if pd.notna(gain.low):
        yield (
            f"Over {len(tuned)} simulated runs with customers that the search never saw, the difference is "
            f"{say.span(gain, usual.mean())} (95% interval)."
        )


def limits_met(limits: Iterable[Requirement], runs: pd.DataFrame) -> Iterator[str]:
    for limit in limits:
        found = estimate(runs[limit.metric])
        narrowly = pd.notna(found.low) and max(limit.shortfall(found.low), limit.shortfall(found.high)) > 0
        caution = ", though the interval reaches past the limit" if narrowly else ""
        yield f"It meets the limit that {_demanded(limit)}, at {_figure(limit.metric, found.mean)}{caution}."


def limits_in_words(limits: Iterable[Requirement]) -> str:
    return f"the limit that {' and '.join(map(_demanded, limits))}"


def reached(limits: Iterable[Requirement], means: pd.Series) -> str:
    return say.listed([f"{_named(limit.metric)} at {_figure(limit.metric, means[limit.metric])}" for limit in limits])


def _demanded(limit: Requirement) -> str:
    level = f"{100 * limit.level:,.10g}%" if limit.metric in SHARES else f"{limit.level:,.10g}"
    return f"{_named(limit.metric)} be at {'least' if limit.sign > 0 else 'most'} {level}"


def _named(metric: str) -> str:
    return METRICS.get(metric, metric.replace("_", " "))


def _figure(metric: str, value: float) -> str:
    return f"{value:.1%}" if metric in SHARES else say.amount(value)
