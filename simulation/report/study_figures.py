"""The figures of `tune`, `plan`, `fit` and `evaluate`, each drawn from a table that the study returns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from simulation.data.popularity import mainstream_score
from simulation.report.cases import key_name
from simulation.report.style import COLOURS, MARKERS, Chart, as_percent, legend, legible, look, panels, shades, styled

POPULAR_BY = {"mean": "Popular by mean rating", "variance": "Popular by low variance", "count": "Popular by count"}


@styled
def trials(table: pd.DataFrame, keys: Sequence[str], metric: str) -> Chart:
    """The metric at each setting that `tune` tried."""
    chart, axes = panels(1, len(keys), 10, 3.8, sharey=True)
    groups: dict[str, tuple[pd.DataFrame, dict[str, Any]]] = {
        "tried": (table[table["feasible"]], {"marker": "o", "color": COLOURS[1], "alpha": 0.6}),
        "breaks a limit": (table[~table["feasible"]], {"marker": "x", "color": "#999999"}),
        "recommended": (table[table["chosen"]], {"marker": "*", "color": COLOURS[2], "markersize": 15}),
    }
    groups = {name: group for name, group in groups.items() if len(group[0])}
    for panel, key in zip(axes, keys, strict=True):
        handles = [panel.plot(rows[key], rows[metric], linestyle="", **style)[0] for rows, style in groups.values()]
        panel.set_xlabel(legible(key_name(key)))
    axes[0].set_ylabel(metric)
    legend(chart, handles, groups)
    return chart


@styled
def fill_against_budget(curve: pd.DataFrame, points: pd.DataFrame, unit: str) -> Chart:
    """The best fill rate at each budget by formula, with the simulated stocks."""
    chart, (panel,) = panels(1, 1, 8, 4.4)
    handles = panel.plot(curve["budget"], curve["fill_rate"], color=COLOURS[1])
    for (_, point), colour, marker in zip(points.iterrows(), (COLOURS[0], COLOURS[2]), MARKERS, strict=False):
        handles += panel.plot(point["budget"], point["fill_rate"], marker, color=colour, markersize=8, clip_on=False)
    panel.set(xlabel=f"Budget in {unit}", ylabel="Fill rate", ylim=(0, 1.02), xlim=(0, None))
    panel.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    as_percent(panel.yaxis)
    legend(chart, handles, ["best placement, by formula", *(f"{name}, simulated" for name in points["stock"])])
    return chart


@styled
def backtest(items: pd.DataFrame, days: pd.DataFrame, noun: str) -> Chart:
    """Predicted beside actual: per item, and over time."""
    chart, (left, right) = panels(1, 2, 10, 4.4)
    shown = items if len(items) <= 5000 else items.sample(5000, random_state=0)
    for column, colour in (("naive", "#aaaaaa"), ("predicted", COLOURS[1])):
        left.plot(shown["actual"], shown[column], ".", color=colour, alpha=0.5, markersize=4, clip_on=False)
    top = 1.05 * max(shown[["actual", "predicted", "naive"]].to_numpy().max(), 1)
    left.plot([0, top], [0, top], color=COLOURS[0], linewidth=0.8)
    for scale, axis in ((left.set_xscale, left.xaxis), (left.set_yscale, left.yaxis)):
        scale("symlog", linthresh=3)
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    left.set(title=f"{noun.capitalize()} per item", xlabel="Actual", ylabel="Predicted", xlim=(0, top), ylim=(0, top))
    lines = {"actual": COLOURS[0], "predicted": COLOURS[1], "naive": "#aaaaaa"}
    handles = [right.plot(days["day"], days[column], color=colour)[0] for column, colour in lines.items()]
    right.set(title="Copies out" if noun == "loans" else "Sales so far", xlabel="Day of the backtest", ylim=(0, None))
    right.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    legend(chart, handles, ["actual", "model", "last period repeated"])
    return chart


@styled
def popularity_by_rank(ranks: pd.DataFrame) -> Chart:
    """The thesis's Figure 4.6."""
    kinds = ranks["popular_by"].unique()
    chart, axes = panels(1, len(kinds), 10, 4.2, sharey=True)
    for panel, kind in zip(axes, kinds, strict=True):
        curves = ranks[ranks["popular_by"] == kind].groupby("recommender", sort=False)
        handles = [
            panel.plot(rows["rank"], rows["share"], marker=MARKERS[at], markersize=3.5, **look(at))[0]
            for at, (_, rows) in enumerate(curves)
        ]
        panel.set(title=POPULAR_BY[kind], xlabel="Rank among the user's held-out items")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes[0].set(ylabel="Share of popular items at this rank", ylim=(0, None))
    as_percent(axes[0].yaxis)
    legend(chart, handles, ranks["recommender"].unique())
    return chart


@styled
def mainstream() -> Chart:
    """The thesis's Figure 4.7: Eq. 4.12 for each mean rating."""
    chart, (panel,) = panels(1, 1, 7, 4.2)
    variance, means = np.linspace(0, 1, 101), range(1, 6)
    handles = [
        panel.plot(variance, mainstream_score(np.full(101, mean), variance), **style)[0]
        for mean, style in zip(means, shades(5), strict=True)
    ]
    panel.set(xlabel="Variance of the item's ratings", ylabel="Mainstream score m", xlim=(0, 1), ylim=(0, None))
    legend(chart, handles, [f"mean {mean}" for mean in means])
    return chart


@styled
def tail_against_accuracy(table: pd.DataFrame, length: int) -> Chart:
    """What each β gains in tail share, and costs in NDCG on held-out items."""
    chart, axes = panels(1, 2, 10, 4)
    for panel, metric, title in zip(axes, ("tail_share", "ndcg"), ("Tail share", f"NDCG at {length}"), strict=True):
        handles = []
        for at, (_, rows) in enumerate(table.groupby("recommender", sort=False)):
            handles += panel.plot(rows[metric].to_numpy(), marker=MARKERS[at], markersize=4, **look(at))
        panel.set_xticks(range(len(rows)), ["none" if pd.isna(beta) else f"{beta:g}" for beta in rows["beta"]])
        panel.set(title=title, xlabel="β", ylim=(0, None))
    as_percent(axes[0].yaxis)
    legend(chart, handles, table["recommender"].unique())
    return chart
