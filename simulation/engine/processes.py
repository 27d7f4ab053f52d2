"""The SimPy processes of one run."""

from collections.abc import Callable, Generator
from functools import cache
from math import prod
from typing import Any

import numba
import numpy as np
import simpy

from simulation.clock import ticks
from simulation.engine.outcome import Outcome, Stocktakes, measure
from simulation.engine.prepared import Prepared
from simulation.engine.shop import Shop
from simulation.kernels import visits as kernels
from simulation.kernels.state import IN_PYTHON, WANTS_LIST, WANTS_REVIEW
from simulation.scenario import Scenario
from simulation.scenario.scenario import Stream

STOCKTAKES = 240
# Customers come at whole ticks. The other processes wake half a tick before them, so the order is never in doubt.
JUST_BEFORE = 0.5

Process = Generator[simpy.Event, None, None]


def simulate(scenario: Scenario, policy: Prepared, replication: int, events: bool = False) -> Outcome:
    visits = scenario.visits(replication)
    shop = Shop(scenario, policy, replication, visits, scenario.requests(replication), events)
    end = ticks(scenario.config.days)
    stocktakes = Stocktakes.blank(
        np.linspace(0, end, STOCKTAKES + 1).round().astype(np.int64), scenario.watched
    )
    env = simpy.Environment(initial_time=-1)
    env.process(_trading(env, shop, visits, end))
    env.process(_stocktaking(env, shop, stocktakes))
    env.process(_fashions(env, shop))
    env.run()
    return measure(shop, stocktakes, events)


def _trading(env: simpy.Environment, shop: Shop, visits: Stream, end: int) -> Process:
    """Wait for each visit, return, delivery and give-up in turn."""
    state, timeout = shop.state, env.timeout
    advance = _entry(kernels.advance, numba.typeof(state), 1)
    users, visit = visits[1].data, shop.records["visit"].data
    answer = _entry(kernels.answer, numba.typeof(state), 2) if shop.run["policy"] == IN_PYTHON else advance
    now = -1
    soonest = advance(state, now)
    while soonest < end:
        yield timeout(soonest - now)
        now = env.now  # type: ignore[assignment]
        soonest = advance(state, now)
        while soonest < 0:
            if soonest == WANTS_LIST:
                soonest = answer(state, now, shop.list_in_python(users[visit[0]], now))
            elif soonest == WANTS_REVIEW:
                shop.review(now, (visits[0][: visit[0]], visits[1][: visit[0]]))
                soonest = advance(state, now)
            else:
                raise shop.bad_list(users[visit[0]], now)


@cache
def _entry(kernel: Any, state_type: Any, wholes: int) -> Callable[..., int]:
    """A kernel compiled for the state and some integers, to call without numba looking at the types each time."""
    return kernel.compile((state_type, *[numba.int64] * wholes))


def _stocktaking(env: simpy.Environment, shop: Shop, stocktakes: Stocktakes) -> Process:
    run, shelf = shop.run, shop.items["shelf"]
    for row, time in enumerate(stocktakes.times.tolist()):
        yield env.timeout(time - JUST_BEFORE - env.now)
        stocktakes.totals[row] = run["on_shelf"], run["on_loan"], run["empty"]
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
        yield env.timeout(time - JUST_BEFORE - env.now)
        factors = (factor for which, start, stop, factor in spells if which == item and start <= time < stop)
        shop.items["appeal"][item] = scenario.appeal[item] * prod(factors)
