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
        log[column] = (pd.Timestamp("2024-01-01") + pd.to_timedelta(log[column], unit="D")).dt.floor("min")
    ids = [f"B{item:03}" for item in range(items)]
    return log, pd.DataFrame({"item": ids, "copies": copies, "per_day": demand})


if __name__ == "__main__":
    loans, truth = generate(1, items=200, per_day=25, weekdays=WEEK, hours=(9, 19), history=70)
    names = {"user": "Patron", "item": "Book", "time": "Borrowed", "returned": "Returned"}
    loans.rename(columns=names).to_csv(Path(sys.argv[1], "loans.csv"), index=False, date_format="%Y-%m-%d %H:%M")
    truth[["item", "copies"]].set_axis(["Book", "Copies"], axis=1).to_csv(Path(sys.argv[1], "stock.csv"), index=False)
