"""Small configs for tests."""

from pathlib import Path

import numpy as np
import pandas as pd

from simulation.config.document import with_keys
from simulation.config.yaml import dump_yaml

ROOT = Path(__file__).parents[1]
BUILT_IN = {
    "none": {"name": "none"},
    "hide": {"name": "none", "hide_out_of_stock": True},
    "thesis": {"name": "constrained", "alpha": 0.3, "c": 0.2},
    "stock": {"name": "constrained", "pressure": "stock"},
    "tail": {"name": "constrained", "pressure": "none", "beta": 0.8},
    "both": {"name": "constrained", "pressure": "stock", "beta": 0.9, "hide_out_of_stock": True},
    "myopic": {"name": "myopic"},
    "balance": {"name": "balance", "strength": 0.5},
    "dual": {"name": "dual", "step": 0.05},
    "relative": {"name": "relative"},
    "xquad": {"name": "xquad", "weight": 0.6},
    "priced": {"name": "priced"},
    "shuffle": {"name": "shuffle"},
}


def table(header, *rows):
    return pd.DataFrame(rows, columns=header.split())


def scored(seed=0, users=12, items=15):
    """Scores in which users mostly agree, and a history of other users' ratings of the same items."""
    rng = np.random.default_rng(seed)
    pairs = [(f"u{user}", f"i{item:02}") for user in range(users) for item in range(items)]
    scores = np.tile(rng.normal(size=items), users) + rng.normal(0, 0.6, len(pairs))
    frame = pd.DataFrame(pairs, columns=["user", "item"])
    had = rng.random(len(pairs)) < np.tile(np.linspace(0.8, 0.1, items), users)
    history = frame[had].assign(rating=rng.integers(1, 6, had.sum()))
    return {"scores": frame.assign(score=scores), "history": history}


def world(keys=None, seed=0):
    """A scarce library of twelve users, with dotted `keys` changed."""
    config = {
        "seed": seed,
        "days": 20,
        "warmup_days": 0,
        "replications": 1,
        "checks": False,
        "data": scored(seed),
        "exclude_history": False,
        "list_length": 3,
        "relevant": {"top": 5},
        "arrivals": {"per_day": 12},
        "choice": {"rate": 0.8, "repeat": True, "sensitivity": 0},
        "stock": {"copies": 2, "loan_days": 3},
        "policies": {"baseline": BUILT_IN["none"], "hide": BUILT_IN["hide"]},
    }
    return with_keys(config, keys or {})


def one_item(keys):
    """Poisson demand of 1 a day for a single item."""
    base = {
        "data": {"scores": table("user item score", ("u", "i", 1))},
        "list_length": 1,
        "warmup_days": 0,
        "arrivals": {"per_day": 2},
        "choice": {"model": "sample", "rate": 0.5, "repeat": True},
        "policies": {"none": {}},
    }
    return with_keys(base, keys)


def saved(config, folder, name="experiment"):
    """Write a config and its frames to files, and return the config's path."""

    def files(node, key):
        if isinstance(node, pd.DataFrame):
            node.to_csv(folder / f"{key}.csv", index=False)
            return f"{key}.csv"
        return {k: files(v, k if k != "file" else key) for k, v in node.items()} if isinstance(node, dict) else node

    path = folder / f"{name}.yaml"
    path.write_text(dump_yaml(files(config, "")), "utf-8")
    return path
