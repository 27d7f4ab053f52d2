"""Each policy's gap to the bound. Rivals are tuned on other seeds than they are measured on; `priced` is not tuned."""

from itertools import product

import numpy as np

from benchmarks.timing import row
from simulation.config import load_config
from simulation.experiment.runner import Runner
from simulation.policies.priced.bound import bound
from simulation.results.statistics import estimate
from simulation.scenario.building import ScenarioBuilder

HIDE = {"name": "none", "hide_out_of_stock": True}
RIVALS = {
    "hide": [HIDE],
    "constrained": [
        HIDE | {"name": "constrained", "pressure": "stock", "alpha": a, "c": c}
        for a, c in product((0.5, 1), (0.5, 0.8, 0.95))
    ],
    "balance": [{"name": "balance", "strength": each} for each in (0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 1)],
    "dual": [
        {"name": "dual", "step": step, "target": target}
        for step, target in product((0.001, 0.003, 0.01, 0.03, 0.1, 0.3), (0.4, 0.6, 0.8, 0.9, 1))
    ],
    "relative": [{"name": "relative", "strength": each} for each in (0.03, 0.1, 0.3, 0.6, 1, 1.5)],
    "xquad": [HIDE | {"name": "xquad", "weight": each} for each in (0.02, 0.1)],
}
TUNING, MEASURING = range(100, 102), range(8)


def scenarios(inputs):
    lent, sold = {"days": 300, "warmup_days": 40}, {"stock.loan_days": None, "warmup_days": 0}
    shop = {"data": {"log": inputs.log}, "recommender": "als"}
    return {
        "films, lent, 20,000 by popularity (ample)": lent,
        "films, lent, 10 each (ample)": lent | {"stock.copies": 10},
        "films, lent for a fixed week, 20,000 (ample)": lent | {"stock.loan_days": 7},
        "films, lent, 10,000 by popularity (scarce)": lent | {"stock.copies.total": 10_000},
        "films, lent, 3 each (scarce)": lent | {"stock.copies": 3},
        "films, sold, 100,000 by popularity (ample)": sold | {"stock.copies.total": 100_000},
        "films, sold, 20 each (scarce)": sold | {"stock.copies": 20},
        "shop, lent, 15 each (ample)": lent | shop | {"stock.copies": 15},
        "shop, lent, 8,000 by popularity (scarce)": lent | shop | {"stock.copies.total": 8000},
        "shop, sold, 60 each (ample)": sold | shop | {"stock.copies": 60},
    }


def gaps(builder, runner, config):
    def runs(policy, replications):
        scenario = builder.build(config.changed({"policies": {"p": policy}}))
        return runner.replicate(scenario, "p", replications, items=None)

    def values(policy, replications):
        return np.array([record.metrics["value"] for record in runs(policy, replications)])

    # The draws are shared, so scaling by hide's expected over actual demands removes most of the luck.
    luck = np.array([record.arrays["drawn"].sum() / record.metrics["demands"] for record in runs(HIDE, MEASURING)])
    tuned = {name: max(options, key=lambda policy: values(policy, TUNING).mean()) for name, options in RIVALS.items()}
    ceiling = bound(builder.build(config)).value
    return {
        name: 1 - values(policy, MEASURING) * luck / ceiling for name, policy in (tuned | {"priced": "priced"}).items()
    }


def main(inputs):
    builder, ratios = ScenarioBuilder(), []
    row("gap in %", *RIVALS, "priced", "priced ÷ best rival", "lead in points")
    with Runner(workers=0) as runner:
        for name, keys in scenarios(inputs).items():
            found = gaps(builder, runner, load_config(inputs.reference({"choice.model": "sample"} | keys)))
            best = min((each for policy, each in found.items() if policy != "priced"), key=np.mean)
            ratios.append(found["priced"].mean() / best.mean())
            cells = [estimate(100 * each) for each in (*found.values(), best - found["priced"])]
            cells = [f"{mean:.2f} ± {high - mean:.2f}" for mean, _, high in cells]
            row(name, *cells[:-1], f"{ratios[-1]:.2f}", cells[-1])
    row("geometric mean", f"{np.exp(np.mean(np.log(ratios))):.2f}")
