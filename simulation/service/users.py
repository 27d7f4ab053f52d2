"""Users whom the config does not know, and a limit on what is remembered of anyone."""

from collections import OrderedDict
from typing import Any

import numpy as np

from simulation.compiled import ArrayOf, Int32s, kernel
from simulation.engine.state import NOBODY, Had
from simulation.scenario.market import Market

# What was had is remembered for so many strangers, and up to so many items each or else the config's `candidates`.
MOST_STRANGERS, MOST_HAD = 100_000, 1000


class Users:
    """The engine knows every stranger as the market's last user, the guest, who takes on their id and their items."""

    def __init__(self, market: Market, had: Had, candidates: int) -> None:
        self.guest = len(market.users) - 1
        self._numbers = {user: number for number, user in enumerate(market.users[:-1].tolist())}
        self._ids, self._had, self._kept, self._most = market.users, had, had.kept, max(MOST_HAD, candidates)
        self._strangers: OrderedDict[str, int] = OrderedDict()
        """Each one's first row in `had`, with the longest absent first."""
        self._seat, self._compact = seat.entry(Had, int, int), compact.entry(Had, int, ArrayOf("int32"), int, Had)

    def enter(self, user: str | None) -> int:
        """Their number. For the guest it holds until `leave`."""
        number = self._numbers.get(user, self.guest)
        if number == self.guest:
            self._ids[number] = user
            if self._kept:
                self._seat(self._had, number, self._strangers.pop(user, 0))  # type: ignore[arg-type]
        return number

    def leave(self, number: int) -> None:
        if number == self.guest and self._kept and (first := self._seat(self._had, number, 0)):
            self._strangers[self._ids[number]] = first
            if len(self._strangers) > MOST_STRANGERS:
                self._strangers.popitem(last=False)

    def on_items(self, market: Market) -> None:
        self._ids = market.users
        self._had.lengthen("marks", len(market.items), int(NOBODY))

    def forget(self, spare: int) -> None:
        """If `had` has under `spare` rows left, drop those that are repeated, too old or nobody's any more."""
        had = self._had
        if not self._kept or len(had.rows) >= had.size + spare:
            return
        firsts, kept = np.fromiter(self._strangers.values(), np.int32), Had(rows=had.size)
        self._compact(had, self.guest + 1, firsts, self._most, kept)
        had.rows, had.size = kept.rows[: kept.size], kept.size
        had.lengthen("rows", 2 * (kept.size + spare))
        self._strangers = OrderedDict(zip(self._strangers, firsts.tolist(), strict=True))

    def get_state(self) -> dict[str, Any]:
        had, strangers = self._had, self._strangers
        return {
            "had": had.rows[: had.size].copy(),
            "room": len(had.rows),
            "strangers": np.fromiter(strangers, object),
            "firsts": np.fromiter(strangers.values(), np.int32),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self._had.rows, self._had.size = state["had"].astype(self._had.rows.dtype), len(state["had"])
        self._had.lengthen("rows", state["room"])
        self._strangers = OrderedDict(zip(state["strangers"].tolist(), state["firsts"].tolist(), strict=True))


@kernel
def seat(had: Had, guest: int, first: int) -> int:
    """Give the guest the list that starts at this row, and return where their last one starts."""
    rows = had.rows
    at = before = rows[guest].next
    while at:
        had.marks[rows[at].item] = NOBODY
        at = rows[at].next
    rows[guest].next = first
    return before


@kernel
def compact(had: Had, users: int, strangers: Int32s, most: int, kept: Had) -> None:
    """Copy to `kept` the latest `most` different items of each list, and move the `strangers`' first rows along."""
    rows, marks = had.rows, had.marks
    marks[:], kept.size = NOBODY, users
    for owner in range(users + len(strangers)):
        at, first = rows[owner].next if owner < users else strangers[owner - users], kept.size
        while at and kept.size - first < most:
            if marks[rows[at].item] != owner:
                row = kept.rows[kept.size]
                marks[rows[at].item], row.item, row.next = owner, rows[at].item, kept.size + 1
                kept.size += 1
            at = rows[at].next
        if kept.size > first:
            kept.rows[kept.size - 1].next = 0
        if owner < users:
            kept.rows[owner].next = first if kept.size > first else 0
        else:
            strangers[owner - users] = first
    marks[:] = NOBODY
