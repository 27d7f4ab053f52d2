"""What the policies do under the default customers, beside controls: the figures of docs/decisions.md."""

import simulation
from benchmarks.inputs import CONFIGS
from benchmarks.timing import row

POLICIES = {
    "baseline": "none",
    "hide": {"name": "none", "hide_out_of_stock": True},
    "thesis": {"name": "constrained"},
    "stock_aware": {"name": "constrained", "pressure": "stock"},
    "shuffle": "shuffle",
    "myopic": "myopic",
    "priced": "priced",
}


def worst_in_stock(candidates, stock):
    return candidates[::-1][:10]


def main(inputs):
    quick_start, reference = CONFIGS / "quickstart.yaml", inputs.reference()
    scenarios = {
        "quick start, svd": (quick_start, {}),
        "quick start, als": (quick_start, {"recommender": "als"}),
        "films, svd": (reference, {}),
        "films, als": (reference, {"recommender": "als"}),
    }
    row("Scenario", "Customers", *POLICIES, "drawn by priced", "lost by baseline")
    for name, (config, keys) in scenarios.items():
        results = simulation.run(config, keys | {"policies": POLICIES})
        for customers, runs in results.checks.query("demand == 'even'").groupby("customers", sort=False):
            means = runs.groupby("policy", sort=False).mean(numeric_only=True)
            base, *others = means["served_per_day"]
            drawn, lost = means.loc["priced", "demand_ratio"], 1 - means.loc["baseline", "fill_rate"]
            row(name, customers, f"{base:,.0f}", *(f"{each / base - 1:+.0%}" for each in others), drawn, f"{lost:.0%}")

    shop = reference | {"data": {"log": inputs.log}, "recommender": "als"}
    row("Scenario", "random ÷ default recommender", "ten worst in stock ÷ hide")
    for name, config in {"quick start": quick_start, "films": reference, "shop": shop}.items():
        hiding = {"hide": POLICIES["hide"], "worst": {"name": worst_in_stock, "hide_out_of_stock": True}}
        usual, hide, worst = _served(config, {"policies": {"baseline": "none", **hiding}})
        (random,) = _served(config, {"policies": {"baseline": "none"}, "recommender": "random"})
        row(name, random / usual, worst / hide)


def _served(config, keys):
    return simulation.run(config, keys | {"checks": False, "replications": 2}).summary["served_per_day"]
