"""A shop whose visits and events are only known once they have come. Callers check arguments and hold `lock`."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import simpy

from simulation.clock import ticks
from simulation.compiled import Flags, Floats, Ints, Struct, kernel
from simulation.engine import had, visits
from simulation.engine.advance import headroom
from simulation.engine.environment import LAST, Alarm
from simulation.engine.hooks import IN_PYTHON
from simulation.engine.saving import restore, snapshot
from simulation.engine.setup import Setup
from simulation.engine.shop import Shop
from simulation.engine.state import EMPTY, NOBODY, Had, State
from simulation.engine.views import ItemList
from simulation.scenario import Scenario
from simulation.scenario.forecast import widened
from simulation.service.background import Job
from simulation.service.forecaster import Forecaster
from simulation.service.ledger import Ledger
from simulation.service.requests import Requests
from simulation.service.users import Users

# One event adds a row to the log and one to `had`.
ROOM = 2


class Scratch(Struct):
    excluded: Flags
    """By item, for the visit in hand."""
    listed: Ints
    """By position: the item."""


class LiveShop(Shop):
    is_live = True

    def __init__(self, setup: Setup, season: bool, background: bool) -> None:
        self.base, self.lock = setup.scenario, threading.RLock()
        self.job: Job | None = None
        self._background, self._streams = background, dict[str, np.random.Generator]()
        scenario = widened(self.base, users=[None])
        vars(scenario.market).update(widest=scenario.config.candidates)  # A request may bring that many.
        super().__init__(replace(setup, scenario=scenario))
        state, config = self.state, self.base.config
        self.numbers = dict(self.numbers)
        self.ledger, self.requests = Ledger(self), Requests(self.scenario)
        self.users = Users(self.scenario.market, state.had, config.candidates)
        self.forecaster = Forecaster(self.base, season, self.ledger, self.requests)
        self._releases = sorted(
            ((ticks(day), self.numbers[item]) for item, day in config.stock.releases.items()), reverse=True
        )
        self._scratch = Scratch(excluded=len(self.numbers), listed=config.list_length)
        self._begin, self._end = (
            begin_visit.entry(State, Scratch, *[int] * 4),
            end_visit.entry(State, Scratch, int, int),
        )
        self._place_items = visits.place_items.entry(State)
        self._offsets, self._visit_number = state.table.offsets.data, state.visit.word("number")
        self._table, self._pause_at = state.word("table"), state.word("pause_at")
        self._slots: tuple[int, int] | None = None
        """Of the visit in hand, if its candidates are in the ring."""

    def rank(
        self, now: int, user: str | None, own: tuple[Ints, Floats] | None, excluded: list[int], shown: bool
    ) -> list[str]:
        """`own` holds the request's items and scores, if it has any."""
        self.release(now)
        if self.ranker.processes:
            self.run_processes(now)
        number, table = self.users.enter(user), self.state.table
        first, end = self._offsets[number], self._offsets[number + 1]
        if own is None and first == end:
            own = self.requests.for_strangers
        self._slots = slots = None if own is None else self.requests.take(table, number, *own)
        try:
            if slots:
                self._table[0], (first, end) = self.requests.ring.table, slots
            if excluded:
                self._scratch.excluded[excluded] = 1
            if self._begin(self.state, self._scratch, number, first, end, now) == IN_PYTHON:
                self._rank_in_python(number, now)
            length = self._end(self.state, self._scratch, shown, now)
        finally:
            self._table[0] = table
            self.users.leave(number)
            if excluded:
                self._scratch.excluded[excluded] = 0
        if shown and self.ranker.on_forecast is not None:
            self.forecaster.count_visit(now, None if slots else number)
        if shown and slots and end > first:
            self.requests.keep(slots, self._visit_number[0] - 1)
        return self.scenario.market.items.take(self._scratch.listed[:length]).tolist()

    def record(self, now: int, kind: int, item: int, user: str | None, copies: int) -> None:
        self.release(now)
        self.users.forget(headroom(self.state) + ROOM)
        self.make_room(ROOM)
        number = int(NOBODY) if user is None else self.users.enter(user)
        try:
            self.ledger.enter(now, kind, item, number, user, copies)
            self.tell_observers()
        finally:
            self.users.leave(number)

    def release(self, now: int) -> None:
        while self._releases and self._releases[-1][0] <= now:
            self.state.stock.status[self._releases.pop()[1]] &= EMPTY

    def add_items(self, now: int, ids: Sequence[str]) -> None:
        """Put items in the catalogue, with empty shelves."""
        if not ids:
            return
        state, before, count = self.state, len(self.numbers), len(self.numbers) + len(ids)
        self.scenario = widened(self.scenario, items=ids)
        self.numbers.update(zip(ids, range(before, count), strict=True))
        for struct, name in (
            (state, "items"),
            (state.stock, "shelves"),
            (state.stock, "status"),
            (self._scratch, "excluded"),
        ):
            struct.lengthen(name, count)
        state.items["appeal"][before:], state.usual_appeal = 1, self.scenario.appeal
        state.stock.shelves["mean_size"][before:] = 1
        if len(state.rewards):
            state.lengthen("rewards", count, state.rewards.mean())
        for cached in ("stock_view", "_ring_scenario"):
            vars(self).pop(cached, None)
        self.users.on_items(self.scenario.market)
        self.ledger.on_items(count)
        self.requests.on_items(count)
        self.forecaster.on_items()
        if self.ranker.on_items is not None:
            self.ranker.on_items()
        self.ledger.recount(now, np.arange(before, count))

    def run_processes(self, now: int) -> None:
        """Let the policy's processes do what they would before a visit at `now`."""
        env, follow = self.env, self.ranker.on_forecast
        done = self.job if self.job is not None and self.job.is_done() else None
        forecast = follow and self.forecaster.due(now, self._visit_number[0])
        if not (done or forecast or env.next_tick() <= now or self._pause_at[0] <= now):
            return
        env.run(Alarm(env, now, LAST))
        if done:
            self.job = None
            done.event.succeed(done.results[0])
        if follow and forecast:
            follow(forecast)
        self.end_pause(now)
        env.run(Alarm(env, now, LAST))

    def work_out(self, job: Callable[[], Any]) -> simpy.Event:
        if not self._background:
            return super().work_out(job)
        self.job = Job(job, self.env.event())
        return self.job.event

    def visits_by_user(self) -> Ints:
        with self.lock:
            return self.forecaster.visits_by_user()

    def had_by_slot(self) -> Flags:
        with self.lock:
            table, now = self.state.table, self.state.had
            copy = Had(rows=now.rows[: now.size].copy(), marks=np.full(len(now.marks), NOBODY, np.int32))
        flags = np.zeros(len(table.items) if now.kept else 0, np.uint8)
        if len(flags):
            had.by_slot(copy, table, flags)
        return flags

    def stream(self, purpose: str) -> np.random.Generator:
        return self._streams.setdefault(purpose, super().stream(purpose))

    def in_play(self, now: int, random: np.random.Generator) -> ItemList:
        slots = self.state.visit.slots[: self._in_play[0]].astype(np.int64)
        return ItemList(self._ring_scenario if self._slots else self.scenario, slots, self._user[0], now, random)

    def get_state(self) -> dict[str, Any]:
        """A copy of all that has changed since it opened."""
        state, ranker = self.state, self.ranker
        stock = snapshot(state.stock, "shelves status on_shelf on_loan waiting empty".split())
        return {
            "new_items": self.scenario.market.items[len(self.base.market.items) :],
            "state": snapshot(state, ["items"]) | {"stock": stock, "visit": snapshot(state.visit, ["number"])},
            "memory": snapshot(ranker.memory),
            "policy": None if ranker.get_state is None else ranker.get_state(),
            "streams": {purpose: stream.bit_generator.state for purpose, stream in self._streams.items()},
        } | {name: getattr(self, name).get_state() for name in _KEEPERS}

    def set_state(self, saved: dict[str, Any]) -> None:
        self.add_items(0, saved["new_items"].tolist())
        restore(self.state, saved["state"])
        restore(self.ranker.memory, saved["memory"])
        for purpose, state in saved["streams"].items():
            self.stream(purpose).bit_generator.state = state
        for name in _KEEPERS:
            getattr(self, name).set_state(saved[name])
        if self.ranker.set_state is not None:
            self.ranker.set_state(saved["policy"])

    @cached_property
    def _ring_scenario(self) -> Scenario:
        scenario = replace(self.scenario, market=replace(self.scenario.market, candidates=self.requests.candidates()))
        vars(scenario).update(appetites=self.requests.ring.table.appetites)
        return scenario

    def _rank_in_python(self, user: int, now: int) -> None:
        assert self.ranker.rank_in_python is not None
        self.state.visit.shown = self.ranker.rank_in_python(user, now)
        if not self._place_items(self.state):
            raise self.ranker.blame(self.bad_list(), now)


_KEEPERS = "ledger", "users", "requests", "forecaster"


@kernel
def begin_visit(state: State, scratch: Scratch, user: int, first_slot: int, end_slot: int, now: int) -> int:
    """Gather the candidates that are not excluded, and rank them. Returns the policy's answer."""
    visits.gather(state, user, first_slot, end_slot)
    visit, count = state.visit, 0
    for place in range(visit.in_play):
        visit.items[count], visit.slots[count] = visit.items[place], visit.slots[place]
        count += not scratch.excluded[visit.items[place]]
    visit.in_play = count
    return visits.rank(state, now)


@kernel
def end_visit(state: State, scratch: Scratch, is_shown: int, now: int) -> int:
    """Write out the list, and return its length."""
    visit = state.visit
    if is_shown:
        visits.expose(state, now)
        visit.number += 1
    for position in range(visit.shown):
        scratch.listed[position] = visit.items[visit.order[position]]
    return visit.shown
