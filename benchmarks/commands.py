"""Start-up and reading, each beside its floor."""

import os
from functools import partial
from pathlib import Path
from unittest.mock import patch

import polars as pl

from benchmarks.timing import command, measured, row, seconds, shelfsim, side_by_side
from simulation.config.data import Data
from simulation.tables import forms, read_table


def main(inputs):
    wrong = inputs.saved(inputs.reference({"policies.thesis.alpha": 2}))
    times = side_by_side(
        {
            "import numpy": partial(command, "-c", "import numpy"),
            "shelfsim --help": partial(shelfsim, "--help"),
            "a config error": partial(shelfsim, "run", wrong, status=2),
        },
        rounds=15,
    )
    for name, taken in times.items():
        row(name, f"{taken * 1000:.0f} ms", f"{taken / times['import numpy']:.2f}x")

    quick_start = Path(__file__).parents[1] / "configs/quickstart.yaml"
    times = side_by_side(
        {
            "imports": partial(command, "-c", "import numba, pandas, matplotlib.figure"),
            "ours": partial(shelfsim, "run", quick_start, "--out", inputs.scratch / "quickstart", "--overwrite"),
        }
    )
    row("the warm quick start", f"{times['ours']:.1f} s", f"{times['ours'] / times['imports']:.1f}x the imports")
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(inputs.scratch / "kernels")):
        first = seconds(partial(shelfsim, "run", quick_start, "--out", inputs.scratch / "first"))
    row("the first start", f"{first:.1f} s", f"{first / times['imports']:.1f}x the imports")

    table = read_table(Path(inputs.ratings), forms.RATINGS, "data.ratings", Data())
    clean = inputs.scratch / "clean.csv"
    ids = {name: table.ids[name][table[name]].tolist() for name in ("user", "item")}
    pl.DataFrame(ids | {"rating": table["rating"].astype(int)}).write_csv(clean)
    for path in (clean, Path(inputs.generated(60_000, 30_000, 200, seed=21))):
        times = side_by_side(
            {
                "ours": partial(read_table, path, forms.RATINGS, "data.ratings", Data()),
                "Polars": partial(pl.read_csv, path),
                "Polars, ids coded": partial(
                    pl.read_csv, path, schema_overrides={"user": pl.Categorical, "item": pl.Categorical}
                ),
            }
        )
        ours = times.pop("ours")
        row(
            f"reading {len(pl.read_csv(path)):,} ratings",
            f"{ours * 1000:.0f} ms",
            *(f"{ours / t:.2f}x {name}" for name, t in times.items()),
        )

    taken, memory = measured("run", inputs.saved(inputs.reference()), "--out", inputs.scratch / "reference")
    row("the reference scenario, with figures", f"{taken:.1f} s", f"{memory:.2f} GB")
