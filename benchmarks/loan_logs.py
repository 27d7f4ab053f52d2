"""Loan logs generated from known demand, without shelfsim's engine.

`python -m benchmarks.loan_logs configs/library` writes the shipped example.
"""

import heapq
import sys
from pathlib import Path

import numpy as np
import pandas as pd

WEEK = (1.0, 0.9, 0.9, 1.0, 1.3, 1.9, 0.0)


def generate(
    seed: int,
    items: int = 300,
    days: int = 365,
    per_day: float = 40,
    mean_loan: float = 14,
    shape: float = 3,
    weekdays: tuple[float, ...] = (1,) * 7,
    hours: tuple[int, int] = (0, 24),
    history: int = 0,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The log, and each item's copies and true demand. Loans of the first `history` days are not in the log."""
    rng = np.random.default_rng(seed)
    demand = rng.lognormal(0, 1.2, items)
    demand *= per_day / demand.sum()
    copies = np.clip(np.round(np.sqrt(demand * mean_loan) * rng.uniform(0.7, 2, items)), 1, None).astype(int)
    calendar = np.arange(-history, days)
    weights = np.array(weekdays)[calendar % 7]
    rows = []
    for item in range(items):
        count = rng.poisson(demand[item] * len(calendar))
        times = rng.choice(calendar, count, p=weights / weights.sum()) + rng.uniform(*hours, count) / 24
        due: list[float] = []
        for time, length in zip(np.sort(times), rng.gamma(shape, mean_loan / shape, count), strict=True):
            while due and due[0] <= time:
                heapq.heappop(due)
            if len(due) < copies[item]:
                heapq.heappush(due, time + length)
                rows.append((item, time, time + length if time + length < days else np.nan))
    log = pd.DataFrame(rows, columns=["item", "time", "returned"]).query("time >= 0")
    log = log.sort_values("time", ignore_index=True)
    # Readers keep mostly to one of a few subjects, which gives a recommender something to learn.
    subject = np.where(rng.random(len(log)) < 0.7, log["item"] % 5, rng.integers(5, size=len(log)))
    log.insert(0, "user", 5 * rng.integers(max(len(log) // 75, 1), size=len(log)) + subject)
    log["item"] = log["item"].map("B{:03}".format)
    for column in ("time", "returned"):
        log[column] = _dated(log[column])
    ids = [f"B{item:03}" for item in range(items)]
    return log, pd.DataFrame({"item": ids, "copies": copies, "per_day": demand})


def title(
    seed: int,
    item: str,
    per_day: float,
    copies: int,
    mean_loan: float = 14,
    days: tuple[float, float] = (0, 365),
    holds: bool = False,
    lost_on: tuple[float, ...] = (),
    group: int = 1,
) -> pd.DataFrame:
    """A year's rows of one title that is wanted between `days`, by visits that take `group` copies each.

    With `holds`, those who find no copy queue. The first loan after each of `lost_on` never comes back.
    """
    rng = np.random.default_rng(seed)
    visits = np.sort(rng.uniform(*days, rng.poisson(per_day / group * (days[1] - days[0]))))
    free, losses, rows = [0.0] * copies, list(lost_on), []
    for visit, asked in enumerate(visits):
        length = rng.gamma(3, mean_loan / 3)
        for _ in range(group):
            start = max(asked, free[0])
            if start > asked and not holds:
                continue
            end = np.inf if losses and losses[0] <= start and losses.pop(0) else start + length
            heapq.heapreplace(free, end)
            rows.append((visit % 97, item, start, end, asked if start > asked else np.inf))
    log = pd.DataFrame(rows, columns=["user", "item", "time", "returned", "requested"])
    for column in ("time", "returned", "requested"):
        log[column] = _dated(log[column].where(log[column] < 365))
    return log if holds else log.drop(columns="requested")


def thinned(log: pd.DataFrame, copies: pd.Series) -> pd.DataFrame:
    """The loans of a real log that would have found a copy, had there been only so many of each item."""
    due: dict[str, list] = {item: [] for item in copies.index}
    log, kept = log.sort_values("time", kind="stable"), []
    # With dates alone, a loan keeps its copy for the day on which it starts.
    ends = log["returned"].fillna(pd.Timestamp("2200-01-01")).clip(lower=log["time"] + pd.Timedelta(minutes=1))
    for item, start, end, owned in zip(log["item"], log["time"], ends, log["item"].map(copies), strict=True):
        while due[item] and due[item][0] <= start:
            heapq.heappop(due[item])
        kept.append(len(due[item]) < owned)
        if kept[-1]:
            heapq.heappush(due[item], end)
    return log[kept]


def _dated(days: pd.Series) -> pd.Series:
    return (pd.Timestamp("2024-01-01") + pd.to_timedelta(days, unit="D")).dt.floor("min")


if __name__ == "__main__":
    loans, truth = generate(1, items=200, per_day=25, weekdays=WEEK, hours=(9, 19), history=70)
    names = {"user": "Patron", "item": "Book", "time": "Borrowed", "returned": "Returned"}
    loans.rename(columns=names).to_csv(Path(sys.argv[1], "loans.csv"), index=False, date_format="%Y-%m-%d %H:%M")
    truth[["item", "copies"]].set_axis(["Book", "Copies"], axis=1).to_csv(Path(sys.argv[1], "stock.csv"), index=False)
