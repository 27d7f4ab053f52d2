"""What one run yields. The metrics are defined in docs/model.md."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from simulation.clock import TICKS_PER_DAY
from simulation.config.policies import Constrained
from simulation.engine.shop import Shop


@dataclass
class Stocktakes:
    """The stock just before each of `times`."""

    times: NDArray[np.int64]
    watched: NDArray[np.int64]
    totals: NDArray[np.int64]
    """Copies on the shelf, copies on loan, people waiting, and items with an empty shelf."""
    shelves: NDArray[np.int64]
    """A column for each watched item."""

    @classmethod
    def blank(cls, times: NDArray[np.int64], watched: NDArray[np.int64]) -> Self:
        return cls(times, watched, np.zeros((len(times), 4), np.int64), np.zeros((len(times), len(watched)), np.int64))


@dataclass
class Outcome:
    metrics: dict[str, float]
    stocktakes: Stocktakes
    items: NDArray[np.void]
    """Each item's final state, and its tallies since the warm-up: see `kernels.state.ITEM`."""
    events: NDArray[np.void] | None


def measure(shop: Shop, stocktakes: Stocktakes, events: bool) -> Outcome:
    run, items, scenario = shop.run, shop.items, shop.scenario
    counted = ("demands", "served", "lost", "at_once", "direct_demands", "direct_served", "direct_at_once")
    demands, served, lost, at_once, direct, direct_served, direct_at_once = (int(items[name].sum()) for name in counted)
    visits, span = int(run["visits"]), int(run["end"] - run["warmup"])
    exposure, in_tail = np.ascontiguousarray(items["exposure"]), scenario.market.in_tail
    slots = int(exposure.sum())
    metrics = {
        "visits": visits,
        "demands": demands,
        "served": served,
        "lost": lost,
        "waiting": demands - served - lost,
        "fill_rate": _ratio(at_once, demands),
        "served_share": _ratio(at_once, scenario.full_list * visits + direct),
        "first_choice_available": _ratio(run["first_available"], visits),
        "stockout_share": _ratio(items["empty_ticks"].sum(), span * len(items)),
        "mean_waiting": _ratio(run["waiting_ticks"], span),
        "mean_wait_days": _ratio(run["wait_ticks"] / TICKS_PER_DAY, served),
        "ndcg": _ratio(run["ndcg"], run["rated"]),
        "value": _ratio(run["value"], visits),
        "tail_share": np.nan if in_tail is None else _ratio(exposure[in_tail].sum(), slots),
        "coverage": np.count_nonzero(exposure) / len(items),
        "gini": gini(exposure),
        "relaxed_share": _ratio(run["relaxed"], visits),
    }
    if scenario.config.direct:
        metrics |= {
            "direct_demands": direct,
            "direct_served": direct_served,
            "direct_fill_rate": _ratio(direct_at_once, direct),
            "recommended_demands": demands - direct,
            "recommended_served": served - direct_served,
            "recommended_fill_rate": _ratio(at_once - direct_at_once, demands - direct),
        }
    for policy in scenario.config.policies.values():
        for limit in policy.limits if isinstance(policy, Constrained) else ():
            column = np.nan_to_num(scenario.market.attribute(limit.column))
            metrics[f"shown_{limit.column}"] = _ratio((exposure * column).sum(), slots)
    return Outcome(metrics, stocktakes, items, shop.state.events[: run["events"]] if events else None)


def gini(counts: NDArray[np.int64]) -> float:
    weights = 2.0 * np.arange(len(counts)) - len(counts) + 1
    return _ratio((weights * np.sort(counts)).sum(), len(counts) * float(counts.sum()))


def _ratio(above: float, below: float) -> float:
    return float(above / below) if below else np.nan
