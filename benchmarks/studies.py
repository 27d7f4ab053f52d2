"""How near `tune`, `plan` and `fit` come to the known best."""

import heapq

import numpy as np
import pandas as pd

import simulation
from benchmarks import loan_logs
from benchmarks.timing import row
from simulation.config import load_config
from simulation.scenario.building import ScenarioBuilder


def erlang_b(copies, load):
    blocked = 1.0
    for count in range(1, copies + 1):
        blocked = load * blocked / (count + load * blocked)
    return blocked


def filled(demand, copies, loan):
    return sum(d * (1 - erlang_b(c, d * loan)) for d, c in zip(demand, copies, strict=True)) / sum(demand)


def erlang_optimum(demand, total, loan):
    copies, heap = [0] * len(demand), [(-d / (1 + d * loan), item) for item, d in enumerate(demand)]
    heapq.heapify(heap)
    for _ in range(total):
        item = heap[0][1]
        copies[item] += 1
        now, more = (erlang_b(copies[item] + extra, demand[item] * loan) for extra in (0, 1))
        heapq.heapreplace(heap, (demand[item] * (more - now), item))
    return filled(demand, copies, loan)


def tune_against_grid(inputs):
    axis = np.linspace(0, 1, 20).round(4).tolist()
    for pressure in ("probability", "stock"):
        config = inputs.reference(
            {"replications": 3, "policies": {"baseline": "none", "p": {"name": "constrained", "pressure": pressure}}}
        )
        grid = simulation.run(config | {"sweep": {"policies.p.alpha": axis, "policies.p.c": axis}}, workers=0).summary
        best = grid.loc[grid["value"].idxmax()]
        study = simulation.tune(config, workers=0)
        tuned = simulation.run(study.config).summary["value"].iloc[1]
        runs = 3 * len(study.tables["trials"]) + 5 * len(study.tables["confirmation"])
        row(
            f"tune, {pressure} pressure",
            f"{tuned:.4f} in {runs} runs",
            f"{best['value']:.4f} (from {best['value_low']:.4f}) in 1,200",
        )


def plan_against_others(inputs):
    config = inputs.reference({"choice.model": "sample", "plan": {"budget": 5000}})
    today, planned = simulation.plan(config).tables["verification"]["fill_rate"]
    scenario = ScenarioBuilder().build(load_config(config))
    optimum, exact = (
        erlang_optimum(scenario.list_demand, 5000, 7),
        5000 * scenario.list_demand / scenario.list_demand.sum(),
    )
    copies = exact.astype(int)
    copies[np.argsort(copies - exact)[: 5000 - copies.sum()]] += 1
    stock = {"stock.copies": {"file": pd.DataFrame({"item": scenario.market.items, "copies": copies})}}
    proportional = simulation.run(config, stock | {"policies": {"baseline": "none"}}).summary["fill_rate"].item()
    row(
        "plan for 5,000 copies",
        f"fills {planned:.1%}",
        f"Erlang optimum {optimum:.1%}",
        f"in proportion to demand {proportional:.1%}",
        f"20,000 by popularity {today:.1%}",
    )


def fit_against_truth():
    designs = {
        "a year": {},
        "a year, opening hours": {"weekdays": loan_logs.WEEK, "hours": (9, 17)},
        "120 days, exponential": {"days": 120, "shape": 1},
    }
    for name, design in designs.items():
        errors = []
        for seed in range(100, 110):
            log, truth = loan_logs.generate(seed, history=100, **design)
            config = {"data": {"log": log}, "stock": {"copies": {"file": truth[["item", "copies"]]}}}
            study = simulation.plan(config, {"plan.budget": int(truth["copies"].sum())})
            demand = study.tables["demand"].set_index("item")["per_day"][truth["item"]].to_numpy()
            scarce = np.array(
                [erlang_b(c, 14 * d) >= 1 / 3 for c, d in zip(truth["copies"], truth["per_day"], strict=True)]
            )
            copies = study.tables["plan"].set_index("item")["copies"][truth["item"]]
            short = erlang_optimum(truth["per_day"], truth["copies"].sum(), 14) - filled(truth["per_day"], copies, 14)
            errors.append(
                (
                    demand[scarce].sum() / truth["per_day"][scarce].sum() - 1,
                    study.tables["loan_days"]["days"].mean() / 14 - 1,
                    short,
                )
            )
        titles = ("scarce items' demand", "mean loan", "plan's fill rate under the best by")
        row(
            f"fit, {name}",
            *(
                f"{title} {min(each):+.1%} to {max(each):+.1%}"
                for title, each in zip(titles, zip(*errors, strict=True), strict=True)
            ),
        )


def main(inputs):
    tune_against_grid(inputs)
    plan_against_others(inputs)
    fit_against_truth()
