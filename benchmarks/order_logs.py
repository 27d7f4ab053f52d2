"""A shop's exports in Shopify's layout, generated from known demand without shelfsim's engine.

`python -m benchmarks.order_logs configs/shop` writes the shipped example.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

FINISHES = "Oak Linen Copper Slate Wicker Enamel Marble Cork Brass Stoneware Bamboo Glass".split()
THINGS = {"coaster": 3, "mug": 9, "bowl": 14, "candle holder": 12, "tray": 24, "vase": 28, "jar": 7, "hook": 4}
THINGS |= {"planter": 19, "lamp": 65}


def generate(
    seed: int, days: int = 240, per_day: float = 14, customers: int = 500
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Orders and products. Some products are new, some have ended, and cheap ones sometimes sell by the box."""
    rng = np.random.default_rng(seed)
    names = [f"{finish} {thing}" for finish, thing in product(FINISHES, THINGS)]
    count = len(names)
    prices = np.round(np.tile(list(THINGS.values()), len(FINISHES)) * rng.uniform(0.8, 1.3, count)) + 0.5
    appeal, boxes = rng.lognormal(0, 1, count), np.where(prices < 10, 0.15, 0.02) * rng.exponential(1, count)
    began = np.where(rng.random(count) < 0.1, rng.uniform(0, days - 20, count), 0)
    ended = np.where((rng.random(count) < 0.1) & (began == 0), rng.uniform(40, days - 70, count), np.inf)
    skus, tastes = np.array([f"H{100 + item}" for item in range(count)]), rng.integers(len(FINISHES), size=customers)
    rows = []
    for number, time in enumerate(np.sort(rng.uniform(0, days, rng.poisson(per_day * days / 1.6)))):
        customer = rng.integers(customers)
        liked = np.arange(count) // len(THINGS) == tastes[customer]
        chances = appeal * np.where(liked, 6, 1) * ((began <= time) & (time < ended))
        status = "refunded" if rng.random() < 0.03 else "paid"
        stamp = pd.Timestamp("2025-01-06 08:00") + pd.Timedelta(days=int(time), hours=14 * (time % 1))
        for item in rng.choice(count, 1 + rng.poisson(0.6), replace=False, p=chances / chances.sum()):
            quantity = rng.choice([6, 12, 24]) if rng.random() < boxes[item] else rng.geometric(0.6)
            line = quantity, names[item], prices[item], skus[item]
            rows.append((f"#{1001 + number}", f"c{customer}@example.com", status, f"{stamp:%Y-%m-%d %H:%M:%S}", *line))
            status = ""  # Shopify gives it on an order's first line only.
    columns = "Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku"
    orders = pd.DataFrame(rows, columns=columns.split(","))
    weekly = orders.groupby("Lineitem sku")["Lineitem quantity"].sum().reindex(skus, fill_value=0).to_numpy() * 7 / days
    products = {
        "Handle": [name.lower().replace(" ", "-") for name in names],
        "Title": names,
        "Variant SKU": skus,
        "Variant Inventory Qty": np.round(weekly * rng.uniform(0, 6, count)).astype(int),
        "Variant Price": prices,
        "Cost per item": np.round(prices * rng.uniform(0.4, 0.55, count), 2),
        "Status": np.where(np.isfinite(ended) & (rng.random(count) < 0.5), "archived", "active"),
        "On order": np.where(rng.random(count) < 0.1, 12, 0),
        "Lead days": np.repeat(rng.choice([5, 7, 14], len(FINISHES)), len(THINGS)),
        "Pack": np.where(prices < 10, 6, 1),
    }
    return orders, pd.DataFrame(products)


if __name__ == "__main__":
    for name, table in zip(("orders", "products"), generate(1), strict=True):
        table.to_csv(Path(sys.argv[1]) / f"{name}.csv", index=False)
