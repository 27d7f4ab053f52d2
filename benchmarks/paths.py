"""Seconds for every command, Python call, reader, recommender and policy, on three sizes of generated data."""

import gzip
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl

import simulation
from benchmarks import loan_logs
from benchmarks.timing import row, seconds, shelfsim
from benchmarks.visits import POLICIES, one_run
from simulation.config import load_config
from simulation.config.data import Data
from simulation.config.recommender import DEFAULTS
from simulation.engine.setup import Setup
from simulation.policies.priced.bound import bound
from simulation.scenario.building import ScenarioBuilder
from simulation.tables import forms, read_table

# Users and items, with traffic and stock in proportion to the users.
SIZES = {"small": (600, 400), "usual": (6000, 4000), "ten times": (60_000, 12_000)}


def readers(path):
    frame, text = pl.read_csv(path), path.read_text()
    files = {
        "CSV": text.encode(),
        "MovieLens ::": text.replace(",", "::").encode(),
        "semicolons, decimal commas": text.replace(",", ";").replace(".", ",").encode(),
        "UTF-16": text.encode("utf-16"),
        "gzip": gzip.compress(text.encode(), 1),
    }
    sources = {}
    for name, content in files.items():
        sources[name] = path.with_suffix(f".{len(sources)}")
        sources[name].write_bytes(content)
    frame.write_parquet(sources.setdefault("Parquet", path.with_suffix(".parquet")))
    sources |= {"Polars frame": frame, "pandas frame": frame.to_pandas()}
    if len(frame) < 200_000:
        frame.to_pandas().to_excel(sources.setdefault("Excel", path.with_suffix(".xlsx")), index=False)
    return {
        f"read {name}": partial(read_table, source, forms.RATINGS, "data.ratings", Data())
        for name, source in sources.items()
    }


def works(inputs, users, items):
    ratings = inputs.generated(users, items, 100, seed=users)
    keys = {
        "data": {"ratings": ratings},
        "arrivals.per_day": users / 3,
        "stock.copies.total": 3 * users,
        "replications": 2,
    }
    config = inputs.reference(
        keys | {"choice.model": "sample", "evaluate": {"recommenders": ["svd"]}, "tune": {"trials": 6}}
    )
    yield from readers(Path(ratings)).items()
    builder = ScenarioBuilder()
    builder.read(load_config(config))
    for name in DEFAULTS:
        yield f"candidates by {name}", partial(builder.build, load_config(config | {"recommender": name}))
    scenario = builder.build(load_config(config | {"policies": POLICIES}))
    for label in POLICIES:
        yield (
            f"a run under {label}",
            lambda label=label: one_run(Setup.of(scenario, label)),
        )
    yield "the bound", partial(bound, scenario)
    service = simulation.Service(config, "stock_aware")
    yield "10,000 Service.rank", lambda: [service.rank("1") for _ in range(10_000)]
    scores, pressure = np.random.default_rng(0).random((2, users // 60))
    yield ("10,000 rerank of 10, 100, 1,000", lambda: [simulation.rerank(scores, pressure) for _ in range(10_000)])

    log, stock = loan_logs.generate(users, items=items, per_day=users / 25)
    log.to_csv(inputs.scratch / "log.csv", index=False)
    stock[["item", "copies"]].to_csv(inputs.scratch / "stock.csv", index=False)
    logged = {
        "data": {"log": str(inputs.scratch / "log.csv")},
        "stock": {"copies": {"file": str(inputs.scratch / "stock.csv")}},
    }
    folders = (inputs.scratch / f"out-{users}-{number}" for number in count())
    for name in ("fit", "evaluate", "plan", "tune", "run"):
        own, out = logged if name == "fit" else config, next(folders)
        yield f"simulation.{name}", partial(getattr(simulation, name), own)
        yield f"shelfsim {name}", partial(shelfsim, name, inputs.saved(own, name), "--out", out)
    yield "simulation.load", partial(simulation.load, out)
    yield "shelfsim plot", partial(shelfsim, "plot", out)
    yield "shelfsim init", partial(shelfsim, "init", next(folders))


def main(inputs):
    times = {}
    for _, work in works(inputs, 300, 200):  # Imports and compiles.
        work()
    for users, items in SIZES.values():
        for name, work in works(inputs, users, items):
            times.setdefault(name, []).append(seconds(work))
    row("seconds", *SIZES)
    for name, taken in times.items():
        row(name, *taken)
