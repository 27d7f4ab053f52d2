"""The SimPy processes of one run."""

from collections.abc import Callable, Generator
from functools import cache
from math import prod
from typing import Any

import numba
import numpy as np
import simpy

from simulation.clock import ticks
from simulation.compiled.lowering import STATE
from simulation.engine import visits as kernels
from simulation.engine.outcome import Outcome, Stocktakes, measure
from simulation.engine.prepared import Prepared
from simulation.engine.shop import Shop
from simulation.engine.state import BAD_LIST, FINISHED, IN_PYTHON, WANTS_LIST, WANTS_REVIEW, WANTS_ROOM
from simulation.scenario import Scenario
from simulation.scenario.scenario import Stream

STOCKTAKES = 240

Process = Generator[simpy.Event, None, None]


def simulate(scenario: Scenario, policy: Prepared, replication: int, events: bool = False) -> Outcome:
    visits = scenario.visits(replication)
    shop = Shop(scenario, policy, replication, visits, scenario.requests(replication), events)
    end = ticks(scenario.config.days)
    stocktakes = Stocktakes.blank(np.linspace(0, end, STOCKTAKES + 1).round().astype(np.int64), scenario.watched)
    env = simpy.Environment(initial_time=-1)
    env.process(_trading(env, shop, visits))
    env.process(_stocktaking(env, shop, stocktakes))
    env.process(_fashions(env, shop))
    env.run()
    return measure(shop, stocktakes, events)


def _trading(env: simpy.Environment, shop: Shop, visits: Stream) -> Process:
    """Wait for each visit, return, delivery and give-up in turn."""
    state, timeout, advance = shop.state, env.timeout, _entry(kernels.advance, 1)
    answer = _entry(kernels.answer, 2) if shop.run["policy"] == IN_PYTHON else advance
    users, visit = visits[1].data, shop.records["visit"].data
    delay = advance(state, env.now)
    while delay != FINISHED:
        while delay >= 0:
            yield timeout(delay)
            delay = advance(state, env.now)
        now: int = env.now  # type: ignore[assignment]
        if delay == WANTS_LIST:
            delay = answer(state, now, shop.list_in_python(users[visit[0]], now))
        elif delay == BAD_LIST:
            raise shop.bad_list(users[visit[0]], now)
        elif delay == WANTS_REVIEW:
            shop.review(now, (visits[0][: visit[0]], visits[1][: visit[0]]))
            delay = advance(state, now)
        elif delay == WANTS_ROOM:
            shop.make_room()
            delay = advance(state, now)


@cache
def _entry(kernel: Any, wholes: int) -> Callable[..., int]:
    """A kernel compiled for the state and some integers, to call without numba looking at the types each time."""
    return kernel.compile((STATE, *[numba.int64] * wholes))


def _just_before(env: simpy.Environment, time: int) -> Process:
    """Wait until all trading before `time` is done, and none at it."""
    yield env.timeout(time - 1 - env.now)
    yield env.timeout(0)  # SimPy takes equal times in the order they were scheduled.


def _stocktaking(env: simpy.Environment, shop: Shop, stocktakes: Stocktakes) -> Process:
    run, shelf = shop.run, shop.items["shelf"]
    for row, time in enumerate(stocktakes.times.tolist()):
        yield from _just_before(env, time)
        stocktakes.totals[row] = run["on_shelf"], run["on_loan"], run["queueing"], run["empty"]
        stocktakes.shelves[row] = shelf[stocktakes.watched]


def _fashions(env: simpy.Environment, shop: Shop) -> Process:
    """Raise an item's appeal for as long as its surges last."""
    scenario = shop.scenario
    spells = [
        (
            scenario.market.item_numbers[surge.item],
            ticks(surge.start_day),
            ticks(surge.start_day + surge.days),
            surge.factor,
        )
        for surge in scenario.config.arrivals.surges
        if surge.item is not None
    ]
    for time, item in sorted((time, item) for item, start, stop, _ in spells for time in (start, stop)):
        yield from _just_before(env, time)
        factors = (factor for which, start, stop, factor in spells if which == item and start <= time < stop)
        shop.items["appeal"][item] = scenario.appeal[item] * prod(factors)
