"""The simulator's policies in a live service."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from simulation.clock import TICKS_PER_DAY, ticks
from simulation.config import ConfigLike, load_config
from simulation.config.fields import MAX_DAYS
from simulation.engine.lists import make_list, put_in_play
from simulation.engine.prepared import function_of, prepare
from simulation.engine.shop import Shop
from simulation.engine.signals import raise_price, refresh
from simulation.engine.state import DUAL, EMPTY, EVENT_KINDS, IN_PYTHON
from simulation.engine.visits import expose, place_items
from simulation.errors import InputError, suggest
from simulation.scenario.building import ScenarioBuilder


class Service:
    """One policy of a config, which gives the lists that the simulator would show in the same state.

    It starts as a run does. Tell it what happens with `update` and `record`, and ask it with `rank`.
    Times are days from the start, and must not go back. It is not safe to share between threads.
    """

    def __init__(
        self, config: ConfigLike, policy: str | None = None, overrides: Mapping[str, Any] | None = None
    ) -> None:
        """`policy` is a label in the config's `policies`; it may be left out if there is only one."""
        config = load_config(config, overrides)
        label = next(iter(config.policies)) if policy is None and len(config.policies) == 1 else policy
        if label not in config.policies:
            raise InputError(f"policy is {policy!r}, but should be a label. {suggest(str(policy), config.policies)}")
        function = function_of(config, label)
        scenario = ScenarioBuilder().build(config)
        self._shop = Shop(scenario, prepare(scenario, label, function))
        self._market = scenario.market
        self._users = {user: number for number, user in enumerate(self._market.users.tolist())}
        self._releases = {self._item(item): ticks(day) for item, day in config.stock.releases.items()}
        self._now, self._visit_times, self._visit_users = 0, array("q"), array("i")
        self._loans: defaultdict[tuple[int, str | None], list[int]] = defaultdict(list)

    def rank(self, user: str, time: float | None = None, exclude: Iterable[str] = (), shown: bool = True) -> list[str]:
        """The list for one visit, best first. It is empty for a user with no candidates.

        `exclude` drops further items. With `shown=False` the visit leaves no trace: it adds no probability,
        and `priced` does not count it as traffic.
        """
        shop, state, number = self._shop, self._shop.state, self._users.get(str(user))
        excluded = [self._item(item) for item in exclude]
        now = self._advance(time)
        if number is None:
            return []
        if now >= shop.run["review_at"]:
            shop.review(now, (np.array(self._visit_times), np.array(self._visit_users)))
        put_in_play(state, number)
        if excluded:
            kept = np.flatnonzero(~np.isin(shop.playing[: shop.run["in_play"]], excluded))
            shop.playing[: len(kept)], shop.slots[: len(kept)] = shop.playing[kept], shop.slots[kept]
            shop.run["in_play"], shop.run["shown"] = len(kept), min(len(kept), shop.run["length"])
        if shop.run["policy"] != IN_PYTHON or not shop.run["in_play"]:
            make_list(state, number, now)
        elif not place_items(state, shop.list_in_python(number, now)):
            raise shop.bad_list(number, now)
        if shown:
            expose(state, number)
            shop.run["visit"] += 1
        if shown and shop.policy.opening:
            self._visit_times.append(now)
            self._visit_users.append(number)
        return self._market.items[shop.playing[shop.order[: shop.run["shown"]]]].tolist()

    def update(
        self,
        shelf: Mapping[str, int] | None = None,
        waiting: Mapping[str, int] | None = None,
        probability: Mapping[str, float] | None = None,
        time: float | None = None,
    ) -> None:
        """Set copies on the shelf, lengths of waiting lists or accumulated probabilities, by item id."""
        changes = [
            (name, self._item(item), value)
            for name, values in (("shelf", shelf), ("waiting", waiting), ("p", probability))
            for item, value in ({} if values is None else values).items()
        ]
        for name, number, value in changes:
            if not (0 <= value <= 1 if name == "p" else 0 <= value < 2**53 and not value % 1):
                allowed = "from 0 to 1" if name == "p" else "a whole number, 0 or more"
                raise InputError(f"{name} of '{self._market.items[number]}' is {value}, but should be {allowed}.")
        now = self._advance(time)
        for name, number, value in changes:
            self._shop.items[name][number] = value
            refresh(self._shop.state, number, now)

    def record(self, kind: str, item: str, user: str | None = None, time: float | None = None, copies: int = 1) -> None:
        """Apply one event, with its `kind` as in events.parquet. `copies` is the size of a delivery."""
        if kind not in EVENT_KINDS:
            raise InputError(f"kind is {kind!r}, which is no event. {suggest(str(kind), EVENT_KINDS)}")
        shop, number = self._shop, self._item(item)
        record, user = shop.items[number], user if isinstance(user, str) else None
        from_queue = kind == "gave_up" or (kind == "served" and record["waiting"] > 0)
        shelf = record["shelf"] + {"served": -1, "returned": 1, "delivered": copies}.get(kind, 0)
        self.update({item: shelf}, {item: record["waiting"] + (kind == "queued") - from_queue}, time=time)
        if shop.run["policy"] == DUAL and kind in ("served", "lost", "queued") and not from_queue:
            raise_price(shop.run, record, self._now, shop.run["step"])
        if user in self._users and kind in ("served", "queued", "gave_up") and len(shop.given):
            table, at = self._market.candidates, self._users[user]
            slots = slice(table.offsets[at], table.offsets[at + 1])
            shop.given[slots][table.items[slots] == number] = kind != "gave_up"
        if kind == "served" and shop.run["lends"]:
            self._loans[number, user].append(self._now)
            record["out"], record["lent_at"] = record["out"] + 1, record["lent_at"] + self._now
        elif kind == "returned" and (number, user) in self._loans:
            record["out"], record["lent_at"] = (record["out"] - 1, record["lent_at"] - self._loans[number, user].pop(0))
            if not self._loans[number, user]:
                del self._loans[number, user]

    def _item(self, item: str) -> int:
        number = self._market.item_numbers.get(str(item))
        if number is None:
            raise InputError(f"{item!r} is not in the catalogue. Its ids are like {self._market.items[0]!r}.")
        return number

    def _advance(self, time: float | None) -> int:
        if time is not None:
            if not 0 <= time <= MAX_DAYS or ticks(time) < self._now:
                raise InputError(
                    f"time is {time}, but should be from {self._now / TICKS_PER_DAY:g} to {MAX_DAYS} days."
                )
            self._now = ticks(time)
        for number in [number for number, release in self._releases.items() if release <= self._now]:
            self._shop.status[number] &= EMPTY
            del self._releases[number]
        return self._now
