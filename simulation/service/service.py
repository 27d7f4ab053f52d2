"""`Service`: check what callers give, keep the time, and let one thread in at once."""

import os
import threading
from collections.abc import Iterable, Mapping
from datetime import datetime
from numbers import Real
from operator import itemgetter
from pathlib import Path
from time import time as wall_clock
from typing import Any, Self

import numpy as np

from simulation.clock import TICKS_PER_DAY, ticks
from simulation.compiled import Floats, Ints
from simulation.config import ConfigLike, load_config
from simulation.config.fields import MAX_COPIES, MAX_DAYS
from simulation.engine.setup import Setup
from simulation.engine.shop import as_id
from simulation.engine.state import EVENT_KINDS
from simulation.engine.views import StockView
from simulation.errors import InputError, RunError, suggest
from simulation.service import storage
from simulation.service.arguments import counts_in, item_id, numbers_in, user_id
from simulation.service.setups import for_service, loaded_setup, plain_setup
from simulation.service.shop import LiveShop
from simulation.simulator import set_up

Time = float | datetime | None
MINUTE = TICKS_PER_DAY // (24 * 60)


class Service:
    """One policy of a config, which gives the lists that the simulator would show in the same state.

    It starts as a run does. Tell it what happens with `update` and `record`, and ask it with `rank`, from any thread.
    A `time` is days from the start, or a datetime. One that is earlier than the latest counts as the latest. Without
    one, the service follows the computer's clock to the minute or, once it has been given days, stays at the latest.

    Parameters
    ----------
    config, overrides
        As for `simulation.run`. A sweep is ignored.
    policy
        A label in the config's `policies`. It may be left out if there is only one.
    season
        Whether `priced` lets goods for sale run out by the end of the config's `days`, as in a run, and only then
        begins to look `days` ahead. With False it does that from the start.
    background
        Whether `priced` plans in a thread of its own. With False a request waits for it, which makes replays exact.
    """

    def __init__(
        self,
        config: ConfigLike,
        policy: str | None = None,
        overrides: Mapping[str, Any] | None = None,
        *,
        season: bool = True,
        background: bool = True,
    ) -> None:
        self._open(set_up(for_service(load_config(config, overrides)), policy, None), season, background)

    def _open(self, setup: Setup, season: bool, background: bool) -> None:
        self._shop = LiveShop(setup, season, background)
        self._settings = {"season": bool(season), "background": bool(background)}
        self._lock, self._saving = self._shop.lock, threading.Lock()
        self._now, self._started, self._is_given_days = 0, wall_clock(), False
        self.bookmark: Any = None
        """What `save` was given, in a service that has been loaded."""

    @property
    def time(self) -> float:
        """The latest time, in days from the start."""
        return self._now / TICKS_PER_DAY

    @property
    def stock(self) -> StockView:
        """By item id: `shelf`, `waiting`, `on_loan`, `on_order` and `copies`. Ask for it anew after adding items."""
        with self._lock:
            return self._shop.stock_view

    @property
    def is_planning(self) -> bool:
        """Whether `priced` has begun a plan that is not yet in use."""
        return self._shop.job is not None

    def rank(
        self,
        user: Any = None,
        time: Time = None,
        exclude: Iterable[Any] = (),
        shown: bool = True,
        *,
        scores: Mapping[Any, float] | None = None,
    ) -> list[str]:
        """The list for one visit, best first.

        The candidates are those in `scores`, or else the user's own, or else the most popular items. `exclude` drops
        some. With `shown=False` the visit adds no probability, and `priced` does not count it as traffic.
        """
        shop, user, excluded = self._shop, user_id(user), []
        if isinstance(exclude, str):
            raise InputError(f"exclude is {exclude!r:.80}, but should be a list of item ids.")
        exclude, values = list(map(as_id, exclude)), None if scores is None else numbers_in(scores, "scores")
        with self._lock:
            now = self._advance(time)
            own = None if values is None else self._candidates(scores, values, now)
            if exclude:
                excluded = [shop.numbers[item] for item in exclude if item in shop.numbers]
            return shop.rank(now, user, own, excluded, bool(shown))

    def update(
        self,
        shelf: Mapping[Any, int] | None = None,
        waiting: Mapping[Any, int] | None = None,
        probability: Mapping[Any, float] | None = None,
        time: Time = None,
        *,
        copies: Mapping[Any, int] | None = None,
        on_order: Mapping[Any, int] | None = None,
    ) -> list[str]:
        """Set copies on the shelf, owned or on order, lengths of waiting lists, or accumulated probabilities, by id.

        Items that are new join the catalogue, and their ids are returned. If any value is wrong, nothing changes.
        """
        given = {"copies": copies, "shelf": shelf, "on_order": on_order, "waiting": waiting, "probability": probability}
        changes = {name: counts_in(values, name) for name, values in given.items() if values is not None}
        with self._lock:
            shop, now = self._shop, self._advance(time)
            new = self._add_items((item for ids, _ in changes.values() for item in ids), now)
            for name, (ids, values) in changes.items():
                items = np.fromiter(map(shop.numbers.__getitem__, ids), np.int64, len(ids))
                if name == "probability":
                    shop.state.items["p"][items] = values
                    shop.ledger.recount(now, items)
                else:
                    shop.ledger.set(now, "on_shelf" if name == "shelf" else name, items, values.astype(np.int64))
        return new

    def record(self, kind: str, item: Any, user: Any = None, time: Time = None, copies: int = 1) -> None:
        """Apply one event, with its `kind` as in events.parquet. A loan is of one copy, whatever `copies` is."""
        if kind not in EVENT_KINDS:
            raise InputError(f"kind is {kind!r:.80}, which is no event. {suggest(str(kind), EVENT_KINDS)}")
        if self._shop.state.stock.lends and kind not in ("delivered", "withdrawn"):
            copies = 1
        if not isinstance(copies, Real) or not 0 <= copies <= MAX_COPIES or copies % 1:
            raise InputError(f"copies is {copies!r:.80}, but should be a whole number from 0 to {MAX_COPIES:,}.")
        item = item_id(item)
        with self._lock:
            shop, stock = self._shop, self._shop.stock_view
            if kind in ("served", "withdrawn") and (left := stock.shelf.get(item, 0)) < copies:
                raise InputError(f"The shelf of '{item}' has {left}, so {copies:g} cannot be {kind}. Update it first.")
            owed = stock.waiting.get(item, 0)
            if kind == "gave_up" and not owed:
                raise InputError(f"Nobody is waiting for '{item}', so nobody can give up.")
            if kind in ("gave_up", "served") and 0 < owed < copies:
                raise InputError(f"The waiting list of '{item}' is owed {owed}, not {copies:g}. Update it first.")
            now = self._advance(time)
            self._add_items([item], now)
            shop.record(now, EVENT_KINDS.index(kind), shop.numbers[item], user_id(user), int(copies))

    def wait(self) -> None:
        """Let `priced` finish any plan that is due, such as the one for the first `update`, and put it to use."""
        shop = self._shop
        while True:
            with self._lock:
                if shop.ranker.processes:
                    shop.run_processes(self._now)
                job = shop.job
            if job is None:
                return
            if not job.join():
                raise RunError("Planning failed, and the last plan stands. The log has the cause.")

    def save(self, path: str | os.PathLike[str], bookmark: Any = None) -> None:
        """Write all that `load` needs, data included. Requests wait only while the changing state is copied.

        `bookmark` is a plain value to keep with it, such as how far a log of events has been read.
        """
        with self._saving:
            with self._lock:
                clock = {"now": self._now, "started": self._started, "is_given_days": self._is_given_days}
                state = {"clock": clock, "settings": self._settings, "bookmark": bookmark} | self._shop.get_state()
            storage.write(Path(path), state | {"setup": plain_setup(self._shop.base, self._shop.setup.label)})

    @classmethod
    def load(cls, path: str | os.PathLike[str], policy: Any = None, *, background: bool | None = None) -> Self:
        """The service as it was saved. It reads no config and no data file.

        `policy` is your own function, class or object, where that cannot be imported by the name it had.
        """
        state, service = storage.read(Path(path)), cls.__new__(cls)
        settings, clock = state["settings"], state["clock"]
        background = settings["background"] if background is None else background
        service._open(loaded_setup(state["setup"], policy), settings["season"], background)
        service._shop.set_state(state)
        service._now, service._started, service._is_given_days = clock["now"], clock["started"], clock["is_given_days"]
        service.bookmark = state["bookmark"]
        return service

    def _advance(self, time: Time) -> int:
        if time is None:
            now = 0 if self._is_given_days else int(wall_clock() - self._started) // 60 * MINUTE
        elif isinstance(time, datetime):
            now = self._ticks(max(time.timestamp() - self._started, 0) / 86_400, time)
        else:
            now, self._is_given_days = self._ticks(time, time), True
        if now > self._now:
            self._now = now
        return self._now

    @staticmethod
    def _ticks(days: Any, given: Any) -> int:
        if not isinstance(days, float | Real) or not 0 <= float(days) <= MAX_DAYS:
            raise InputError(
                f"time is {given!r:.80}, but should be a datetime, or days from the start, up to {MAX_DAYS:,}."
            )
        return ticks(float(days))

    def _add_items(self, ids: Iterable[str], now: int) -> list[str]:
        numbers = self._shop.numbers
        new = list(dict.fromkeys(item for item in ids if item not in numbers))
        self._shop.add_items(now, new)
        return new

    def _candidates(self, scores: Any, values: Floats, now: int) -> tuple[Ints, Floats]:
        numbers = self._shop.numbers
        if type(scores) is dict and len(scores) > 1:
            try:  # The usual case, with known ids that need no cleaning.
                ids = scores if type(next(iter(scores))) is str else map(str, scores)
                return np.fromiter(itemgetter(*ids)(numbers), np.int64, len(values)), values
            except KeyError:
                pass
        by_id = dict(zip(map(item_id, scores.keys()), values.tolist(), strict=True))
        if self._shop.setup.policy.hides:  # An item that the stock has never had cannot be shown.
            by_id = {item: score for item, score in by_id.items() if item in numbers}
        self._add_items(by_id, now)
        return np.fromiter(map(numbers.__getitem__, by_id), np.int64), np.fromiter(by_id.values(), np.float64)
