"""The figures of `plan` and `fit`, each drawn from tables that the study returns."""

import numpy as np
import pandas as pd
from matplotlib.ticker import StrMethodFormatter

from simulation.report.style import COLOURS, MARKERS, Chart, as_percent, legend, panels, styled

BACKTEST_CAPTION = (
    "The backtest",
    "At each date, stock was planned from what was known then, and what really followed was replayed against it.",
)
MOST_POINTS = 5000


@styled
def fill_against_budget(
    curve: pd.DataFrame, points: dict[str, tuple[float, float]], unit: str, owned: float | None
) -> Chart:
    """The best fill rate at each budget, and those of some stocks. With `owned`, against what is spent beyond that."""
    chart, (panel,) = panels(1, 1, 8, 4.4)
    start = owned or 0
    handles = panel.plot(curve["budget"] - start, curve["fill_rate"], color=COLOURS[1])
    for (budget, share), colour, marker in zip(points.values(), (COLOURS[0], *COLOURS[2:]), MARKERS, strict=False):
        handles += panel.plot(budget - start, share, marker, color=colour, markersize=8, clip_on=False)
    # The far end of the curve, where copies bring next to nothing, is left off.
    flat = curve["budget"][
        curve["fill_rate"] >= 0.98 * curve["fill_rate"].max() + 0.02 * curve["fill_rate"].min()
    ].min()
    last = max(flat, *(budget for budget, _ in points.values())) - start
    lowest = 0 if owned is None else max(min(share for _, share in points.values()) * 1.2 - 0.21, 0)
    label = f"Budget in {unit}" if owned is None else ("Copies bought" if unit == "copies" else "Money spent")
    panel.set(xlabel=label, ylabel="Demand served at once", ylim=(lowest, 1.002), xlim=(0, 1.05 * max(last, 1)))
    panel.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    as_percent(panel.yaxis)
    legend(chart, handles, ["best use of each sum", *points])
    return chart


@styled
def backtest(promises: pd.DataFrame, items: pd.DataFrame, noun: str) -> Chart:
    """What was served against what was promised; and the last forecast against what came."""
    chart, (left, right) = panels(1, 2, 10, 4.4)
    handles, names = [], []
    for (asked, rows), colour, marker in zip(promises.groupby("asked"), COLOURS[1:], MARKERS, strict=False):
        left.axhline(asked, color=colour, linestyle=":", linewidth=1)
        handles += left.plot(rows["date"], rows["served"], color=colour, marker=marker, clip_on=False)
        names.append(f"promised {asked:.0%}")
    left.set(title="Served at once, against the dotted promise", xlabel="Date of the plan", ylim=(None, 1))
    left.tick_params(axis="x", labelsize="small")
    as_percent(left.yaxis)
    shown = items.iloc[np.unique(np.linspace(0, len(items) - 1, MOST_POINTS).astype(int))]
    right.plot(shown["predicted"], shown["actual"], ".", color=COLOURS[0], alpha=0.35, markersize=4, clip_on=False)
    top = 1.05 * max(shown[["actual", "predicted"]].to_numpy().max(), 1)
    right.plot([0, top], [0, top], color="#999999", linewidth=0.8)
    for scale, axis in ((right.set_xscale, right.xaxis), (right.set_yscale, right.yaxis)):
        scale("symlog", linthresh=3)
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    title = f"{noun.capitalize()} of each item, after the last date"
    right.set(title=title, xlabel="Forecast", ylabel="Actual", xlim=(0, top), ylim=(0, top))
    legend(chart, handles, names)
    return chart


@styled
def service_against_stock(curves: pd.DataFrame, points: dict[str, tuple[float, float]], in_money: bool) -> Chart:
    """A curve for the plan and for each spreadsheet rule, and a point for each of some stocks."""
    chart, (panel,) = panels(1, 1, 9, 4.8)
    handles, names = [], []
    for (rule, rows), colour, line in zip(
        curves.groupby("rule", sort=False), COLOURS[1:], ("-", "--", ":"), strict=False
    ):
        handles += panel.plot(rows["budget"], rows["fill_rate"], line, color=colour)
        names.append("best use of each sum" if rule == "plan" else str(rule))
    for (budget, share), marker in zip(points.values(), MARKERS, strict=False):
        handles += panel.plot(budget, share, marker, color=COLOURS[0], markersize=8, clip_on=False)
    last = max(1.8 * points["plan"][0], 1.05 * max(budget for budget, _ in points.values()), 1)
    lowest = max(min(0.5, *(share - 0.05 for _, share in points.values())), 0)
    label = "Value of the stock" if in_money else "Units in stock"
    panel.set(xlabel=label, ylabel="Units served at once", xlim=(0, last), ylim=(lowest, 1.002))
    panel.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    as_percent(panel.yaxis)
    legend(chart, handles, [*names, *points])
    return chart
