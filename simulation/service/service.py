"""The simulator's policies in a live service."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from simulation.clock import TICKS_PER_DAY, ticks
from simulation.config import ConfigLike
from simulation.config.fields import MAX_COPIES, MAX_DAYS
from simulation.engine import state as codes
from simulation.engine import visits
from simulation.engine.environment import LAST, Alarm
from simulation.engine.hooks import IN_PYTHON
from simulation.engine.setup import Setup
from simulation.engine.shop import Shop, as_id
from simulation.engine.stock import book, set_counts
from simulation.errors import InputError, suggest
from simulation.scenario.scenario import Timetable
from simulation.simulator import set_up


class LiveShop(Shop):
    """A shop whose visits are only known once they have come."""

    def __init__(self, setup: Setup) -> None:
        self.visit_times, self.visit_users = array("q"), array("i")
        super().__init__(setup)

    def past_visits(self) -> Timetable:
        return np.array(self.visit_times), np.array(self.visit_users)

    def run_processes(self, now: int) -> None:
        """Let the policy's processes do what they would before a visit at `now`."""
        self.env.run(Alarm(self.env, now, LAST))
        self.end_pause(now)
        self.env.run(Alarm(self.env, now, LAST))


class Service:
    """One policy of a config, which gives the lists that the simulator would show in the same state.

    It starts as a run does. Tell it what happens with `update` and `record`, and ask it with `rank`.
    Times are days from the start, and must not go back. It is not safe to share between threads.
    """

    def __init__(
        self, config: ConfigLike, policy: str | None = None, overrides: Mapping[str, Any] | None = None
    ) -> None:
        """`policy` is a label in the config's `policies`; it may be left out if there is only one."""
        self._shop = shop = LiveShop(set_up(config, policy, overrides))
        self._state, self._market = shop.state, shop.scenario.market
        self._users = {user: number for number, user in enumerate(self._market.users.tolist())}
        releases = shop.scenario.config.stock.releases
        self._releases = {shop.item_number(item): ticks(day) for item, day in releases.items()}
        self._now = 0
        self._loans: defaultdict[tuple[int, str | None], list[int]] = defaultdict(list)

    def rank(self, user: str, time: float | None = None, exclude: Iterable[str] = (), shown: bool = True) -> list[str]:
        """The list for one visit, best first. It is empty for a user with no candidates.

        `exclude` drops further items. With `shown=False` the visit leaves no trace: it adds no probability,
        and `priced` does not count it as traffic.
        """
        shop, state, visit, number = self._shop, self._state, self._state.visit, self._users.get(as_id(user))
        excluded = [shop.item_number(item) for item in exclude]
        now = self._advance(time)
        if number is None:
            return []
        if shop.ranker.processes:
            shop.run_processes(now)
        visits.gather(state, number, state.table.offsets[number], state.table.offsets[number + 1])
        if excluded:
            kept = np.flatnonzero(~np.isin(visit.items[: visit.in_play], excluded))
            visit.items[: len(kept)], visit.slots[: len(kept)] = visit.items[kept], visit.slots[kept]
            visit.in_play = len(kept)
        if visits.rank(state, now) == IN_PYTHON:
            assert shop.ranker.rank_in_python is not None
            visit.shown = shop.ranker.rank_in_python(number, now)
            if not visits.place_items(state):
                raise shop.ranker.blame(shop.bad_list(), now)
        if shown:
            visits.expose(state, now)
            visit.number += 1
        if shown and shop.ranker.processes:
            shop.visit_times.append(now)
            shop.visit_users.append(number)
        return self._market.items[visit.items[visit.order[: visit.shown]]].tolist()

    def update(
        self,
        shelf: Mapping[str, int] | None = None,
        waiting: Mapping[str, int] | None = None,
        probability: Mapping[str, float] | None = None,
        time: float | None = None,
    ) -> None:
        """Set copies on the shelf, lengths of waiting lists or accumulated probabilities, by item id."""
        changes = [
            (name, self._shop.item_number(item), value)
            for name, values in (("shelf", shelf), ("waiting", waiting), ("p", probability))
            for item, value in ({} if values is None else values).items()
        ]
        for change in changes:
            self._check(*change)
        now, state = self._advance(time), self._state
        for name, number, value in changes:
            counts = {
                "shelf": state.stock.shelves["on_shelf"][number],
                "waiting": state.stock.shelves["waiting"][number],
            }
            if name == "p":
                state.items["p"][number] = value
            else:
                counts[name] = int(value)
            set_counts(state, now, number, counts["shelf"], counts["waiting"])

    def record(self, kind: str, item: str, user: str | None = None, time: float | None = None, copies: int = 1) -> None:
        """Apply one event, with its `kind` as in events.parquet. `copies` is the size of a delivery or withdrawal."""
        if kind not in codes.EVENT_KINDS:
            raise InputError(f"kind is {kind!r}, which is no event. {suggest(str(kind), codes.EVENT_KINDS)}")
        shop, number = self._shop, self._shop.item_number(item)
        shelf, code = self._state.stock.shelves[number], codes.EVENT_KINDS.index(kind)
        user = None if user is None or user != user else as_id(user)
        if kind not in ("delivered", "withdrawn"):
            copies = 1
        if not 0 <= copies <= MAX_COPIES or copies % 1:
            raise InputError(f"copies is {copies}, but should be a whole number from 0 to {MAX_COPIES:,}.")
        if kind in ("served", "withdrawn"):
            self._check("shelf", number, shelf["on_shelf"] - copies)
        if kind == "gave_up":
            self._check("waiting", number, shelf["waiting"] - 1)
        now = since = self._advance(time)
        if kind == "served" and shelf["waiting"]:
            code = int(codes.SERVED_FROM_QUEUE)
        if kind == "served" and self._state.stock.lends:
            self._loans[number, user].append(now)
        if kind == "returned" and (number, user) not in self._loans:
            code = int(codes.DELIVERED)  # The service never counted it as on loan.
        elif kind == "returned":
            since = self._loans[number, user].pop(0)
            if not self._loans[number, user]:
                del self._loans[number, user]
        shop.make_room()
        book(self._state, now, code, number, self._users.get(user, codes.NOBODY), int(copies), since)
        shop.tell_observers()

    def _check(self, name: str, number: int, value: float) -> None:
        if not (0 <= value <= 1 if name == "p" else 0 <= value < 2**53 and not value % 1):
            allowed = "from 0 to 1" if name == "p" else "a whole number, 0 or more"
            raise InputError(f"{name} of '{self._market.items[number]}' is {value}, but should be {allowed}.")

    def _advance(self, time: float | None) -> int:
        if time is not None:
            if not 0 <= time <= MAX_DAYS or ticks(time) < self._now:
                raise InputError(
                    f"time is {time}, but should be from {self._now / TICKS_PER_DAY:g} to {MAX_DAYS} days."
                )
            self._now = ticks(time)
        for number in [number for number, release in self._releases.items() if release <= self._now]:
            self._state.stock.status[number] &= codes.EMPTY
            del self._releases[number]
        return self._now
