"""One unit of work, and what a worker does with it."""

import threading
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulation.config import Config
from simulation.engine import Prepared, prepare, simulate
from simulation.errors import InputError, PolicyError
from simulation.scenario import Scenario

ITEM_TALLIES = ("copies", "demands", "at_once", "served", "lost", "drawn", "empty_ticks")


@dataclass(frozen=True)
class Setting:
    """A policy in a scenario. What is large stands in the cargo, which each worker gets once."""

    number: int
    label: str
    config: Config
    market: int
    files: int
    function: int | None
    """Places in the cargo. The last is for a user's own policy."""
    copies: NDArray[np.int64] | None = None
    """A stock to try in place of the config's, with none of it on loan."""


@dataclass(frozen=True)
class Task:
    name: str
    setting: Setting
    replication: int | None
    """None asks for the bound."""
    events: bool = False
    items: int | None = 0
    """How many of the items that ran out most to keep tallies for; None for every item."""
    stride: int = 1
    """Keep every so many stocktakes."""


@dataclass
class Record:
    metrics: dict[str, float]
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    note: str = ""


@dataclass(frozen=True)
class Failure:
    message: str
    error: BaseException | None = None
    """Only from a run in this process."""
    is_users: bool = False


class Worker:
    """Keeps its last setting ready, since the replications of one come together."""

    def __init__(self, cargo: Sequence[Any]) -> None:
        self._cargo, self._last = cargo, threading.local()

    def attempt(self, task: Task) -> Record | Failure:
        try:
            return self._do(task)
        except (PolicyError, InputError) as error:
            return Failure(str(error), error, is_users=True)
        except Exception as error:
            return Failure(f"Policy '{task.setting.label}' failed: {traceback.format_exc(-3)}", error)

    def _do(self, task: Task) -> Record:
        setting = task.setting
        if task.replication is None:
            from simulation.policies.priced.bound import bound

            found = bound(self._scenario(setting))
            return Record({"bound": found.value}, note=found.note)
        scenario, policy = self._ready(setting)
        outcome = simulate(scenario, policy, task.replication, task.events)
        taken, items = outcome.stocktakes, outcome.items
        kept = slice(None, None, task.stride)
        arrays: dict[str, NDArray[Any]] = {
            "times": taken.times[kept],
            "totals": taken.totals[kept],
            "shelves": taken.shelves[kept],
        }
        arrays |= {"watched": taken.watched, "watched_copies": scenario.copies[taken.watched]}
        numbers = np.arange(len(items)) if task.items is None else _most_missed(items, task.items)
        arrays |= {"items": numbers, **{name: items[name][numbers] for name in ITEM_TALLIES}}
        if outcome.events is not None:
            arrays["events"] = outcome.events
        return Record({name: float(value) for name, value in outcome.metrics.items()}, arrays)

    def _scenario(self, setting: Setting) -> Scenario:
        files = self._cargo[setting.files]
        if setting.copies is not None:
            files = replace(files, copies=(np.arange(len(setting.copies)), setting.copies), on_loan=None)
        return Scenario(setting.config, self._cargo[setting.market], files)

    def _ready(self, setting: Setting) -> tuple[Scenario, Prepared]:
        if getattr(self._last, "number", None) != setting.number:
            scenario = self._scenario(setting)
            function = None if setting.function is None else self._cargo[setting.function]
            self._last.ready, self._last.number = (
                (scenario, prepare(scenario, setting.label, function)),
                setting.number,
            )
        return self._last.ready


def _most_missed(items: NDArray[np.void], count: int) -> NDArray[np.int64]:
    """By demands not served at once; or, where empty shelves are hidden, by time empty among items in demand."""
    wanted = np.flatnonzero(items["demands"])
    demands, at_once, empty = (items[name][wanted] for name in ("demands", "at_once", "empty_ticks"))
    order = np.lexsort((-empty * demands, at_once - demands))
    return wanted[order[(empty[order] > 0) | (demands > at_once)[order]][:count]]
