"""A run as users' own code sees it: by id, in days, and read-only."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simulation.clock import TICKS_PER_DAY
from simulation.compiled import Floats, Ints
from simulation.scenario import Scenario


class Event(NamedTuple):
    time: float
    """Days since the start."""
    kind: str
    item: str
    user: str | None
    """None for a direct demand and a delivery."""
    on_shelf: int
    """After the event."""
    copies: int


class Counts(Mapping[str, int]):
    """A number for each item id, as it is now. It cannot be changed."""

    def __init__(self, numbers: dict[str, int], counts: Ints) -> None:
        self._numbers, self._counts = numbers, counts.data.toreadonly()

    def __getitem__(self, item: str) -> int:
        return self._counts[self._numbers[item]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._numbers)

    def __len__(self) -> int:
        return len(self._numbers)

    def to_numpy(self) -> Ints:
        """A copy, in the order of the ids."""
        return np.array(self._counts)


class LiveCounts(Counts):
    """For a process, which may wake at a time that the shop has not caught up with."""

    def __init__(self, numbers: dict[str, int], counts: Ints, catch_up: Callable[[], None]) -> None:
        super().__init__(numbers, counts)
        self._catch_up = catch_up

    def __getitem__(self, item: str) -> int:
        self._catch_up()
        return super().__getitem__(item)

    def to_numpy(self) -> Ints:
        self._catch_up()
        return super().to_numpy()


class StockView:
    """By item id: copies on the `shelf`, `on_loan`, `on_order` and owed to those `waiting`, and initial `copies`."""

    def __init__(
        self, numbers: dict[str, int], shelves: NDArray[np.void], catch_up: Callable[[], None] | None = None
    ) -> None:
        self.shelf, self.on_loan, self.on_order, self.waiting, self.copies = (
            Counts(numbers, shelves[name]) if catch_up is None else LiveCounts(numbers, shelves[name], catch_up)
            for name in ("on_shelf", "on_loan", "on_order", "waiting", "copies")
        )


class ItemList(Sequence[str]):
    """The ids in play at one visit, best first, or those shown. Each attribute is worked out when it is asked for."""

    __slots__ = ("_now", "_scenario", "_slots", "_user", "random")

    def __init__(self, scenario: Scenario, slots: Ints, user: int, now: int, random: np.random.Generator) -> None:
        self._scenario, self._slots, self._user, self._now = scenario, slots, user, now
        self.random = random

    @property
    def gains(self) -> Floats:
        """Each item's gain, from 0 to 1."""
        return self._scenario.market.candidates.gains[self._slots]

    @property
    def appetites(self) -> Floats:
        """How much the user wants each item."""
        appetites = self._scenario.appetites
        return appetites[self._slots] if len(appetites) else np.ones(len(self._slots))

    @property
    def user(self) -> str:
        return self._scenario.market.users[self._user]

    @property
    def time(self) -> float:
        """Days since the start."""
        return self._now / TICKS_PER_DAY

    @property
    def list_length(self) -> int:
        return self._scenario.config.list_length

    def __len__(self) -> int:
        return len(self._slots)

    def __getitem__(self, at: Any) -> Any:
        market = self._scenario.market
        ids = market.items.take(market.candidates.items.take(self._slots[at]))
        return ids if isinstance(ids, str) else ids.tolist()

    def __iter__(self) -> Iterator[str]:
        return iter(self[:])

    def __repr__(self) -> str:
        return f"ItemList(user={self.user!r}, time={self.time:g}, items={self[:]})"


class NextVisit(NamedTuple):
    """A user who has come, and waits for a list."""

    user: str
    time: float
    candidates: ItemList
