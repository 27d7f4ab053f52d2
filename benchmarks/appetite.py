"""What measured appetite predicts for altered lists, beside takes that neither it nor the recommender has seen."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from benchmarks.timing import row
from simulation.config import load_config
from simulation.config.recommender import Recommender
from simulation.data.loading import load_dataset
from simulation.recommenders import Appetite, measure_appetite, model_name
from simulation.recommenders.holdout import Holdout
from simulation.streams import stream

SEEDS = range(1, 6)
CANDIDATES = 100
FILES = {
    "ml-100k": ("ratings", "u.data"),
    "ml-latest-small": ("ratings", "ratings.csv"),
    "online-retail": ("log", "online_retail.csv.gz"),
    "ml-1m": ("ratings", "ratings.dat"),
    "movietweetings-100k": ("ratings", "ratings.dat"),
}


def data_sets(folder: Path | None) -> Iterator[tuple[str, dict]]:
    """The name and `data` section of the generated catalogue, and of each real data set in `folder`."""
    yield "generated", {}
    if folder is None:
        print("(Without --data, only the generated catalogue is measured.)")
        return
    for name, (key, file) in FILES.items():
        if (folder / name).is_dir():
            yield name, {key: folder / name / file}
    if (tools := folder / "tool-library").is_dir():
        loans = pd.concat(map(pd.read_csv, sorted(tools.glob("loans-*.csv"))))
        loans = loans[loans["Renewal"].isna()]
        yield tools.name, {"log": pd.DataFrame({"user": loans["Membership ID"], "item": loans["Item Name"]}).dropna()}
    if (sakila := folder / "sakila").is_dir():
        loans = pd.read_csv(sakila / "rental.csv").merge(pd.read_csv(sakila / "inventory.csv"), on="inventory_id")
        yield sakila.name, {"log": pd.DataFrame({"user": loans["customer_id"], "item": loans["film_id"]})}


def tested(history, items: int, recommender: Recommender, exclude_history: bool, seed: int):
    """The measure, and comparisons: under it, under the assumed fall, under position alone, and by luck alone."""
    unseen = Holdout.of(history, items, exclude_history, len(history.offsets), stream(seed, "unseen"))
    appetite = measure_appetite(unseen.train, items, recommender, CANDIDATES, exclude_history, seed)
    trial = unseen.trial(recommender, CANDIDATES, seed)
    models = appetite, Appetite(), Appetite(by_rank=0)
    measured, assumed, flat = (model.of(trial.table, trial.counts) for model in models)
    # As many takes, drawn from the measured appetites: a model that is exactly right still errs this much.
    drawn = stream(seed, "luck").random(len(measured)) < measured * trial.taken.sum() / measured.sum()
    return appetite, [*map(trial.compare, (measured, assumed, flat)), replace(trial, taken=drawn).compare(measured)]


def main(inputs):
    lists = "From rank 21", "Least popular", "Hits hidden"
    row("Data", "Recommender", "Takes", "Powers", "Strength", *lists, "Error", "Assumed", "Position alone", "Luck")
    for name, data in data_sets(inputs.data):
        dataset = load_dataset(load_config({"data": data, "seed": 1}))
        history, items = dataset.history, len(dataset.items)
        usual = model_name(Recommender(), history)
        cases = [(model, True) for model in dict.fromkeys([usual, "als", "popular", "random"])]
        if history.ratings is None and name != "sakila":  # Its customers hardly repeat.
            cases.insert(1, (usual, False))
        for model, exclude in cases:
            appetites, comparisons = zip(
                *(tested(history, items, Recommender(name=model), exclude, seed) for seed in SEEDS), strict=True
            )
            takes, by_rank, by_popularity, strength = np.mean(
                [(each.takes, each.by_rank, each.by_popularity, each.strength) for each in appetites], axis=0
            )
            measured, *others = zip(*comparisons, strict=True)
            shares = np.mean([[(each.predicted, each.actual) for each in run] for run in measured], axis=0)
            row(
                name,
                f"`{model}`" if exclude else f"`{model}`, with repeats",
                f"{takes:,.0f}",
                f"{by_rank:.2f}, {by_popularity:.2f}",
                f"{strength:.2f}",
                *(f"{predicted:.2f} / {actual:.2f}" for predicted, actual in shares),
                *(f"{fmean(each.error for run in runs for each in run):.3f}" for runs in (measured, *others)),
            )
