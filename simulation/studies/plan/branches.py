"""What moving copies between branches would gain, and what pooling them would."""

import numpy as np
import pandas as pd

from simulation.compiled import Floats
from simulation.studies.inventory.buying import levelled
from simulation.studies.plan.situation import Situation

# A move must bring at least this many more loans a year.
LEAST_GAIN = 1


def moves(situation: Situation) -> pd.DataFrame:
    """Pair each item's least used copies with its most wanted further ones, while that gains enough."""
    shelves, margins, today = situation.shelves, situation.margins, situation.today
    items = pd.factorize(shelves["item"])[0]
    owned = margins.ranks <= today[margins.shelves]
    useful = np.bincount(margins.shelves, minlength=len(today))
    # Copies beyond any use on their own shelf, as far as the item's other shelves could use them.
    spare = np.repeat(np.arange(len(today)), np.clip(today - useful, 0, np.bincount(items, useful)[items].astype(int)))

    def ranked(at: np.ndarray, gains: Floats, sign: int) -> pd.DataFrame:
        order = np.lexsort((sign * gains, items[at]))
        table = pd.DataFrame({"item": items[at[order]], "shelf": at[order], "gain": situation.year * gains[order]})
        return table.assign(rank=table.groupby("item").cumcount())

    used, wanted = (levelled(margins.shelves[rows], margins.gains[rows]) for rows in (owned, ~owned))
    givers = ranked(np.append(spare, margins.shelves[owned]), np.append(np.zeros(len(spare)), used), 1)
    enough = wanted * situation.year >= LEAST_GAIN
    pairs = givers.merge(
        ranked(margins.shelves[~owned][enough], wanted[enough], -1), on=["item", "rank"], suffixes=("_from", "_to")
    )
    pairs["gain"] = pairs["gain_to"] - pairs["gain_from"]
    # A branch keeps the last copy of what is asked for there.
    left = today[pairs["shelf_from"]] - pairs.groupby("shelf_from").cumcount() - 1
    floor = np.maximum(
        situation.demand[pairs["shelf_from"]] * situation.year >= LEAST_GAIN, situation.options.min_copies
    )
    pairs = pairs[(pairs["gain"] >= LEAST_GAIN) & (pairs["shelf_from"] != pairs["shelf_to"]) & (left >= floor)]
    lines = pairs.groupby(["shelf_from", "shelf_to"], as_index=False).agg(copies=("gain", "size"), gain=("gain", "sum"))
    source, target = (shelves.iloc[lines[name]].reset_index(drop=True) for name in ("shelf_from", "shelf_to"))
    table = source[["item", "title"]].assign(
        **{"from": source["branch"], "to": target["branch"]}, copies=lines["copies"], gain_a_year=lines["gain"].round(2)
    )
    return table.sort_values("gain_a_year", ascending=False, kind="stable", ignore_index=True)


def by_branch(situation: Situation, copies: np.ndarray) -> pd.DataFrame:
    """Each branch's stock, purchases and share served."""
    margins, today = situation.margins, situation.today
    columns = {"today": today, "buy": np.maximum(copies - today, 0), "demand_per_day": situation.demand}
    columns |= {"fill_rate_today": margins.served(today), "fill_rate": margins.served(copies)}
    table = pd.DataFrame(columns).groupby(situation.shelves["branch"].to_numpy()).sum()
    for name in ("fill_rate_today", "fill_rate"):
        table[name] = situation.share_of((table[name] / table["demand_per_day"]).to_numpy() * situation.demand.sum())
    return table.rename_axis("branch").reset_index()
