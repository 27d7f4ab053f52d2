"""New scores for some of the users, in the middle of a run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simulation.compiled import Ints
from simulation.config.data import Data
from simulation.data.dataset import Candidates
from simulation.errors import InputError
from simulation.scenario.scenario import Scenario
from simulation.tables import Table, forms, read_table


def rescored(scenario: Scenario, scores: Any) -> Candidates:
    """The scenario's candidates, with those of each user in `scores` replaced. Gains span the new table."""
    market, old = scenario.market, scenario.market.candidates
    if isinstance(scores, Mapping):
        rows = [(user, item, score) for user, own in scores.items() for item, score in own.items()]
        scores = pd.DataFrame(rows, columns=["user", "item", "score"])
    table = read_table(Path(scores) if isinstance(scores, str) else scores, forms.SCORES, "scores", Data())
    new = pd.DataFrame(
        {
            "user": _numbers(table, "user", market.users),
            "item": _numbers(table, "item", market.items),
            "score": np.asarray(table["score"], np.float64),
        }
    )
    new = new.drop_duplicates(["user", "item"], keep="last").sort_values(["score", "item"], ascending=[False, True])
    new = new.groupby("user").head(scenario.config.candidates)

    users = old.users()
    kept = ~np.isin(users, new["user"])
    users = np.concatenate((users[kept], new["user"]))
    items = np.concatenate((old.items[kept], new["item"])).astype(np.int32)
    values = np.concatenate((old.lowest * (1 - old.gains[kept]) + old.highest * old.gains[kept], new["score"]))
    order = np.argsort(users, kind="stable")
    offsets = np.append(0, np.bincount(users, minlength=len(market.users)).cumsum())
    return Candidates.from_scores(offsets, items[order], values[order])


def _numbers(table: Table, role: str, known: Any) -> Ints:
    numbers = pd.Index(known).get_indexer(table.ids[role])
    if (numbers < 0).any():
        raise InputError(f"scores has the {role} {table.ids[role][numbers.argmin()]!r}, which this run does not know.")
    return numbers[table[role]]
