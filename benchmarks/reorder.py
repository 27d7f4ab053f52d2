"""Reorder lists for Online Retail, replayed on the fortnight that followed each, beside rules and statsforecast.

`python -m benchmarks.reorder FILE first` replays the first half, on which the method's settings were chosen.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.inputs import Inputs
from simulation.config import load_config
from simulation.studies.fit import orders
from simulation.studies.fit.fitted import fit_log
from simulation.studies.fit.reading import read_export
from simulation.studies.inventory.replay import least_stock

FORTNIGHT, PROMISES = 14, (0.8, 0.9, 0.95)
HALVES = {"first": range(80, 179, FORTNIGHT), "second": range(192, 361, FORTNIGHT)}


def main(inputs: Inputs) -> None:
    if inputs.data is None:
        print("It needs --data, with online-retail/.")
    else:
        report(inputs.data / "online-retail/online_retail.csv.gz", "second")


def report(file: Path, half: str) -> None:
    table = replay(file, half, rivals=True)
    print(table[table["asked"] == 0.9].round(3).to_string(index=False), end="\n\n")
    summary = table.drop(columns="date").groupby("asked").mean()
    summary[["least", "most"]] = table.groupby("asked")["served"].agg(["min", "max"])
    summary["within 4"] = ((table["served"] - table["asked"]).abs() <= 0.04).groupby(table["asked"]).sum()
    print(summary.round(3).to_string())


def replay(file: Path, half: str, rivals: bool = False) -> pd.DataFrame:
    """A row for each date and promise. Each plan sees the export as it stood, without later cancellations."""
    whole, lines = read_export(load_config({"data": {"log": file}})).log, pd.read_csv(file, dtype=str)
    times, rows = pd.to_datetime(lines["InvoiceDate"]), []
    for day in HALVES[half]:
        export = lines[times < whole.first_day + pd.Timedelta(days=day)]
        goods = fit_log(load_config({"data": {"log": export}}), lambda note: None).goods
        past = goods.export.log
        following = pd.Series(orders.units_sold(whole, day, day + FORTNIGHT), whole.shelves["item"])
        wanted = following.reindex(past.shelves["item"], fill_value=0).to_numpy()

        def served(levels, wanted=wanted):
            return np.minimum(levels, wanted).sum() / wanted.sum()

        others = {"rule": [rule for _, rule in orders.spreadsheet_rules(past, FORTNIGHT)]}
        if rivals:
            others["statsforecast"] = intermittent_rules(past)
        for promise in PROMISES:
            levels = goods.serving(goods.order_from_nothing, promise)
            row = {"date": whole.when(day), "asked": promise, "served": served(levels), "units": levels.sum()}
            for name, rules in others.items():
                row[f"units / {name}"] = levels.sum() / np.nanmin(
                    [least_stock(rule, served, row["served"]) for rule in rules]
                )
            value = np.nanmin([least_stock(rule, served, row["served"], goods.costs) for rule in others["rule"]])
            rows.append(row | {"value / rule": levels @ goods.costs / value})
    return pd.DataFrame(rows)


def intermittent_rules(past):
    """Each method's forecast from an item's weeks on sale, plus k standard deviations of its errors."""
    from statsforecast.models import ADIDA, IMAPA, TSB, CrostonOptimized, CrostonSBA

    weeks = range(int(past.days // 7), 0, -1)
    weekly = np.array([orders.units_sold(past, past.days - 7 * back, past.days - 7 * (back - 1)) for back in weeks]).T
    series = [row[np.argmax(row > 0) :] for row in weekly]
    rules = []
    for model in (CrostonSBA(), CrostonOptimized(), TSB(0.1, 0.1), TSB(0.3, 0.3), ADIDA(), IMAPA()):
        means = np.array([model.forecast(units, 1)["mean"][0] for units in series], np.float64)
        for recent in (8, 52):
            errors = np.array(
                [np.sqrt(np.mean((units[-recent:] - mean) ** 2)) for units, mean in zip(series, means, strict=True)]
            )
            rules.append(lambda k, means=means, errors=errors: np.ceil(2 * means + k * np.sqrt(2) * errors))
    return rules


if __name__ == "__main__":
    report(Path(sys.argv[1]), sys.argv[2])
