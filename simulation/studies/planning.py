"""`plan`: recommend copies per item."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from simulation.config import Config, ConfigLike, load_config
from simulation.config.export import runnable, standalone
from simulation.config.plan import Plan
from simulation.config.sweep import Case
from simulation.errors import suggest
from simulation.experiment.session import Out, session
from simulation.report import study_figures
from simulation.report.assumptions import assumptions
from simulation.report.study import Study
from simulation.results.statistics import estimate, summarise
from simulation.studies.inventory.queueing import Wholes
from simulation.studies.plan.buying import Buyer

FILES = ("plan.csv", "verification.csv", "budget_curve.csv", "planned.yaml", "plan.png", "report.html")
CAPTIONS = {
    "plan": ("Fill rate against budget", "The curve is for demand as it is when nothing runs out."),
    "changes": ("The largest changes", "plan.csv has every item."),
}


def plan(
    config: ConfigLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    out: Out = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Study:
    """Recommend copies per item, in `tables["plan"]`. The arguments are those of `run`."""
    config = load_config(config, overrides).with_defaults({"choice.model": "sample"}).changed({"sweep": {}})
    options = config.plan or Plan()
    label = options.policy or next(iter(config.policies))
    if label not in config.policies:
        raise config.error("plan.policy", f"is '{label}', which is no policy. {suggest(label, config.policies)}")
    restock = config.stock.restock
    if restock and (restock.quantity or not restock.every_days):
        raise config.error(
            "stock.restock", "sets the supply, so copies are not the decision. Sweep its keys, or use every_days alone."
        )
    level = _demand_level(config)
    with session("plan", config, [Case(label, {}, config)], FILES, out, overwrite, workers, progress) as opened:
        scenario = opened.scenario(config)
        buyer, today, market = (Buyer(scenario, label, options, opened.runner), scenario.copies, scenario.market)
        if options.served_share is None:
            copies = buyer.within(options.budget or float(today @ buyer.costs))
        else:
            copies = buyer.reaching(options.served_share)
        stocks = {"today": today, "plan": copies}
        runs = pd.concat({name: buyer.simulated(stock) for name, stock in stocks.items()}, names=["stock", "run"])
        verification = summarise(runs.reset_index(), ["stock"], ["fill_rate", "served_share", "value"])
        verification.insert(1, "copies", [stock.sum() for stock in stocks.values()])
        verification.insert(2, "budget", [stock @ buyer.costs for stock in stocks.values()])
        verification.insert(3, "formula_fill_rate", [buyer.fill_rate(stock) for stock in stocks.values()])

        table = pd.DataFrame({"item": market.items, "copies": copies, "change": copies - today, "today": today})
        table["title"], table["demand_per_day"] = (
            table["item"].map(market.titles).astype("string"),
            buyer.demand.round(6),
        )
        table = table.sort_values(["change", "demand_per_day"], ascending=False, kind="stable", ignore_index=True)
        curve = buyer.curve.iloc[np.unique(np.linspace(0, len(buyer.curve) - 1, 400).astype(int))].reset_index(
            drop=True
        )
        largest = table.loc[table["change"].abs().sort_values(ascending=False, kind="stable").index[:20]]
        planned = config.changed({"plan": None, "stock.on_loan": None, "stock.copies": {"file": table}})
        shown = [
            "stock",
            "copies",
            *["budget"] * (buyer.unit == "money"),
            "formula_fill_rate",
            "fill_rate",
            "served_share",
            "value",
        ]
        return Study(
            "How many copies to hold",
            [*_findings(buyer, options, label, copies), level],
            verification[shown],
            {"plan": table, "verification": verification, "budget_curve": curve},
            {"plan": study_figures.fill_against_budget(curve, verification, buyer.unit)},
            CAPTIONS,
            list(assumptions(runnable(config))),
            opened.builder.notes,
            standalone(planned, given_only=True),
            {
                "changes": (
                    largest[["title", "item", "today", "copies", "change", "demand_per_day"]].dropna(axis=1, how="all")
                )
            },
        ).saved(opened.folder, "planned.yaml")


def _demand_level(config: Config) -> str:
    """Say where the level of demand came from. For a user's own data, a default is not good enough."""
    if config.direct and config.direct.covers == "all":
        return "The demand level is the fitted one, from direct.file."
    rate = f"{config.choice.rate:g} demands a list" + (
        " (the default choice.rate)" * (not config.states("choice.rate"))
    )
    direct = ", and the direct demand" * (config.direct is not None)
    if config.arrivals.file is not None:
        return f"The demand level is the stated one: the replayed visits, {rate}{direct}."
    stated = config.states("arrivals.per_day")
    if not stated and config.data.given("ratings", "scores", "log"):
        raise config.error(
            "arrivals.per_day",
            "is not set, and a buy list from a default demand level would be invented. "
            "State arrivals.per_day and choice.rate, or run shelfsim fit on a dated log and plan from its fitted.yaml.",
        )
    return (
        f"The demand level is the {'stated' if stated else 'default'} one: {config.arrivals.per_day:,g} visits a day,"
        f" {rate}{direct}."
    )


def _findings(buyer: Buyer, options: Plan, label: str, copies: Wholes) -> Iterator[str]:
    today, config = buyer.scenario.copies, buyer.scenario.config
    new, old = buyer.simulated(copies), buyer.simulated(today)
    served = estimate(new["served_share"])
    if options.served_share is not None and served.mean < options.served_share:
        yield (
            f"No stock reaches a served share of {options.served_share:.1%}: with nothing running out it is"
            f" {served.mean:.1%}, because lists are short or poor, or by chance. The plan is that ample stock."
        )
    worth = f", worth {copies @ buyer.costs:,.2f} at the item table's costs" * (buyer.unit == "money")
    interval = f" (95% interval {served.low:.1%} to {served.high:.1%})" * pd.notna(served.low)
    yield (
        f"Hold {copies.sum():,} copies of {np.count_nonzero(copies):,} items{worth}. In simulation under {label} they"
        f" serve {served.mean:.1%} of demand{interval}, against {old['served_share'].mean():.1%} for today's"
        f" {today.sum():,}."
    )
    change = copies - today
    yield (
        f"That is {change[change > 0].sum():,} copies to add, and {-change[change < 0].sum():,} of today's that are not"
        " needed."
    )
    if not config.states("stock.copies"):
        yield "stock.copies is not set, so today's stock is only the default of 5 each."
    if abs(new["fill_rate"].mean() - buyer.fill_rate(copies)) > 0.03:
        yield (
            f"The formula expects a fill rate of {buyer.fill_rate(copies):.1%}, and the simulation has"
            f" {new['fill_rate'].mean():.1%}. The formula leaves out a policy's response to stock, uneven traffic and a"
            " warm-up that is too short."
        )
    if not config.direct and not copies.all():
        yield (
            f"{np.count_nonzero(copies == 0):,} items get no copy, as only lists bring demand here. Set"
            " plan.min_copies, or direct."
        )
