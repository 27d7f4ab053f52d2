"""Choose the items whose shelves are drawn: those at which each policy misses the most demand.

That is known only afterwards, so runs count the shelves of many items, and the results keep a few.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice

import numpy as np

from simulation.clock import TICKS_PER_DAY
from simulation.compiled import Floats, Ints
from simulation.config import Config
from simulation.engine.run import Run
from simulation.processes.stocktaking import STOCKTAKES
from simulation.scenario import Scenario

DRAWN = 8
# The most items whose shelves a run counts, and the most counts that all the runs keep together.
MOST_ITEMS, MOST_COUNTS = 4096, 100_000_000
SAMPLED_SLOTS = 1_000_000


def items_to_count(runs: int, stride: int) -> int:
    return int(np.clip(MOST_COUNTS * stride // (runs * STOCKTAKES), DRAWN, MOST_ITEMS))


def named_items(config: Config) -> list[str]:
    """Releases and items that surge, which are always drawn."""
    named = [*config.stock.releases, *(surge.item for surge in config.arrivals.surges if surge.item)]
    return list(dict.fromkeys(named))[: DRAWN // 2]


def counted_items(scenario: Scenario, count: int) -> Ints:
    """The named items, and then those with copies that any policy is likeliest to bring demand to."""
    slots, from_lists = scenario.market.candidates.items[:SAMPLED_SLOTS], scenario.appeal * scenario.list_demand
    as_candidate = np.bincount(slots, minlength=len(from_lists)) / len(slots) * from_lists.sum()
    order = np.argsort(-(from_lists + as_candidate + scenario.direct_demand), kind="stable")
    named = np.array([scenario.market.item_numbers[item] for item in named_items(scenario.config)], np.int64)
    return np.concatenate([named, order[(scenario.copies[order] > 0) & ~np.isin(order, named)]])[:count]


def unmet_demand(run: Run) -> Floats:
    """By item: the demand that met an empty shelf, and that which the policy steered away from one.

    The second is what the item drew less than under the recommender's own lists, but no more than those would have
    sent while its shelf was empty. Time before an item's release does not count.
    """
    scenario, config, state = run.scenario, run.scenario.config, run.state
    tallies, empty_days = state.tally.items, state.stock.shelves["empty_ticks"] / TICKS_PER_DAY
    for item, day in config.stock.releases.items():
        empty_days[scenario.market.item_numbers[item]] -= max(min(day, config.days) - config.warmup_days, 0)
    own = scenario.appeal * scenario.list_demand
    if own.any():
        own *= state.tally.own_drawn / own.sum()
    while_empty = own * empty_days / (config.days - config.warmup_days)
    steered = np.minimum(own - state.items["drawn"], while_empty).round(6).clip(min=0)
    return tallies["demands"] - tallies["at_once"] + steered * scenario.order_sizes.means


def items_to_draw(config: Config, unmet: Sequence[dict[str, float]]) -> list[str]:
    """In order of preference: the named items, each case's worst in turn, and the first that were counted.

    Cases that miss next to nothing have no turn.
    """
    most = max((sum(case.values()) for case in unmet), default=0)
    worst = [
        [item for item, missed in Counter(case).most_common(DRAWN) if missed > 0]
        for case in unmet
        if sum(case.values()) > 0.01 * most
    ]
    chosen = named_items(config)
    while len(chosen) < DRAWN and (worst := [left for items in worst if (left := _without(items, chosen))]):
        chosen += dict.fromkeys(items[0] for items in worst)
    return list(dict.fromkeys(chain(chosen, islice(unmet[0], DRAWN))))


def _without(items: list[str], chosen: list[str]) -> list[str]:
    return [item for item in items if item not in chosen]
