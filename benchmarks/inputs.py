"""The data and scenarios that benchmarks run on."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from simulation.config.data import Synthetic
from simulation.config.document import with_keys
from simulation.config.yaml import dump_yaml, parse_yaml
from simulation.data.synthetic import generate

CONFIGS = Path(__file__).parents[1] / "configs"


@dataclass
class Inputs:
    data: Path | None
    scratch: Path

    @cached_property
    def ratings(self) -> str:
        return self._real("ml-1m/ratings.dat") or self.generated(6040, 3706, 220, seed=11)

    @cached_property
    def log(self) -> str:
        return self._real("online-retail/online_retail.csv.gz") or self.generated(4300, 3700, 70, seed=12)

    def generated(self, users: int, items: int, each: int, seed: int) -> str:
        path = self.scratch / f"ratings-{users}-{seed}.csv"
        generate(Synthetic(users=users, items=items, ratings_per_user=each), seed)[0].write_csv(path)
        return str(path)

    def reference(self, keys: dict | None = None) -> dict:
        config = parse_yaml((CONFIGS / "movielens.yaml").read_text("utf-8"), "movielens.yaml")[0]
        return with_keys(config | {"data": {"ratings": self.ratings}}, keys or {})

    def saved(self, config: dict, name: str = "config") -> Path:
        path = self.scratch / f"{name}.yaml"
        path.write_text(dump_yaml(config), "utf-8")
        return path

    def _real(self, name: str) -> str | None:
        if self.data and (self.data / name).exists():
            return str(self.data / name)
        print(f"({name} is not in --data, so a generated file of its size stands in.)")
        return None


def write_scores(path: Path, users: int, items: int, each: int) -> None:
    """Scores for items drawn with a long tail, written a block of users at a time."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for first in range(0, users, 20_000):
            count = min(20_000, users - first)
            drawn = np.sort((items - each) * rng.random((count, each)) ** 3).astype(np.int64) + np.arange(each)
            scores = rng.normal(0, 1, drawn.shape) - np.log1p(drawn) / 4
            block = {
                "user": np.repeat(np.arange(first, first + count), each),
                "item": drawn.ravel(),
                "score": scores.ravel(),
            }
            pl.DataFrame(block).write_csv(file, include_header=not first, float_precision=4)
