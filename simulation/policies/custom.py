"""What a user's own policy is given, and how it is found by its import path."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulation.clock import TICKS_PER_DAY
from simulation.config.export import local_module, split_import_path
from simulation.scenario.market import Market


class Counts(Mapping[str, int]):
    """A number for each item id, as it is now. It cannot be changed."""

    def __init__(self, numbers: dict[str, int], counts: NDArray[np.int64]) -> None:
        self._numbers, self._counts = numbers, counts.data.toreadonly()

    def __getitem__(self, item: str) -> int:
        return self._counts[self._numbers[item]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)


class StockView:
    """The stock by item id: `shelf`, `waiting` (the length of its waiting list) and initial `copies`."""

    def __init__(self, market: Market, items: NDArray[np.void]) -> None:
        self.shelf, self.waiting, self.copies = (
            Counts(market.item_numbers, items[name]) for name in ("shelf", "waiting", "copies")
        )


class CandidateList(Sequence[str]):
    """The ids in play at one visit, best first. Each attribute is worked out when it is asked for."""

    __slots__ = ("_market", "_now", "_slots", "_user", "list_length", "random")

    def __init__(
        self,
        market: Market,
        slots: NDArray[np.int64],
        user: int,
        now: int,
        list_length: int,
        random: np.random.Generator,
    ) -> None:
        self._market, self._slots, self._user, self._now = market, slots, user, now
        self.list_length = list_length
        self.random = random

    @property
    def gains(self) -> NDArray[np.float64]:
        """Each candidate's gain, from 0 to 1."""
        return self._market.candidates.gains[self._slots]

    @property
    def user(self) -> str:
        return self._market.users[self._user]

    @property
    def time(self) -> float:
        """Days since the start."""
        return self._now / TICKS_PER_DAY

    def __len__(self) -> int:
        return len(self._slots)

    def __getitem__(self, at: Any) -> Any:
        ids = self._market.items.take(self._market.candidates.items.take(self._slots[at]))
        return ids if isinstance(ids, str) else ids.tolist()

    def __iter__(self) -> Iterator[str]:
        return iter(self[:])

    def __repr__(self) -> str:
        return f"CandidateList(user={self.user!r}, time={self.time:g}, items={self[:]})"


def import_function(path: str, folder: Path) -> Callable[..., Any]:
    """`module:function` or `module.function`, looked for beside the config first."""
    name, attribute = split_import_path(path)
    file = local_module(name, folder)
    beside = str(file.parent if file and name.endswith(".py") else folder)
    sys.path.insert(0, beside)
    try:
        module = _run_file(file) if file else importlib.import_module(name)
    finally:
        sys.path.remove(beside)
    function = getattr(module, attribute)
    if not callable(function):
        raise TypeError(f"{attribute} is not a function")
    return function


def _run_file(file: Path) -> Any:
    """A module that is not left in `sys.modules`: edits are seen, and it travels to workers as code."""
    spec = importlib.util.spec_from_file_location(f"shelfsim_policy_{file.stem}", file)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    finally:
        del sys.modules[spec.name]
    return module
