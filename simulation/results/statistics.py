"""Means over replications, with Student's 95% intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from simulation.config.metrics import SHARES
from simulation.config.sweep import is_shared


class Estimate(NamedTuple):
    """With one replication, `low` and `high` are NaN."""

    mean: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return bool(self.low > 0 or self.high < 0)


def _margin(spread: ArrayLike, count: ArrayLike) -> np.ndarray:
    counts = np.where(np.asarray(count) > 1, count, np.nan)
    return stdtrit(counts - 1, 0.975) * np.asarray(spread) / np.sqrt(counts)


def estimate(values: ArrayLike) -> Estimate:
    series = pd.Series(values, dtype=float)
    margin = float(_margin(series.std(), series.count()))
    return Estimate(series.mean(), series.mean() - margin, series.mean() + margin)


def summarise(runs: pd.DataFrame, by: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    """A row for each group, with each metric's mean, `_low` and `_high`. A share's interval stays within 0 and 1."""
    summary = intervals(runs, by, metrics)
    ends = [f"{metric}{suffix}" for metric in metrics if metric in SHARES for suffix in ("_low", "_high")]
    summary[ends] = summary[ends].clip(0, 1)
    return summary


def intervals(runs: pd.DataFrame, by: Sequence[str], metrics: Sequence[str]) -> pd.DataFrame:
    """The same for differences, which may be of any size."""
    groups = runs.groupby(list(by), sort=False, dropna=False)[list(metrics)]
    means = groups.mean()
    margins = _margin(groups.std(), groups.count())
    columns = {
        f"{metric}{suffix}": means[metric].to_numpy() + (sign * margins[:, at] if sign else 0)
        for at, metric in enumerate(metrics)
        for suffix, sign in (("", 0), ("_low", -1), ("_high", 1))
    }
    return pd.concat([runs[list(by)].drop_duplicates(ignore_index=True), pd.DataFrame(columns)], axis=1)


def paired_differences(runs: pd.DataFrame, keys: Sequence[str], metrics: Sequence[str], baseline: str) -> pd.DataFrame:
    """Each case less the baseline, which faced the same customers in each replication.

    Where the baseline's own settings are swept, its first point stands for it.
    """
    own = runs[runs["policy"] == baseline]
    shared = [key for key in keys if is_shared(key)]
    reference = own.drop_duplicates([*shared, "replication"])
    others = runs[~runs["run"].isin(reference["run"])]
    paired = others[[*shared, "replication"]].merge(reference, "left", [*shared, "replication"])
    differences = others.copy()
    differences[list(metrics)] = others[list(metrics)].to_numpy(float) - paired[list(metrics)].to_numpy(float)
    return intervals(differences, ["policy", *keys], metrics)
