"""Everything that a run changes, in one object, since each argument of a compiled call costs time."""

from typing import Any

import numpy as np
from numba import types
from numba.experimental import structref
from numpy.typing import NDArray

from simulation.compiled import kernel

# Policies.
UNCHANGED, CONSTRAINED, BALANCE, DUAL, RELATIVE, XQUAD, PRICED, IN_PYTHON = range(8)
# Pressures.
NO_PRESSURE, PROBABILITY, STOCK = range(3)
# Bits of an item's `status`.
EMPTY, UNRELEASED = 1, 2
# Kinds of event.
EVENT_KINDS = ("served", "lost", "queued", "gave_up", "returned", "delivered")
SERVED, LOST, QUEUED, GAVE_UP, RETURNED, DELIVERED = range(6)
# What `advance` returns in place of a time when it needs Python.
WANTS_LIST, WANTS_REVIEW, BAD_LIST = -1, -2, -3
NOBODY = -1


def _record(**names: str) -> np.dtype[np.void]:
    formats = {"wholes": np.int64, "reals": np.float64, "smalls": np.int32}
    return np.dtype([(name, formats[kind]) for kind in names for name in names[kind].split()], align=True)


# The run's settings, counters and tallies. Times are in ticks.
RUN = _record(
    wholes="""
    end warmup length sampled repeat waits patience lends logging salt
    restock_every reorder_point lead restock_quantity
    policy hidden pressure top review_at
    visit request in_play shown dues loans waiters impatient events on_shelf on_loan empty
    visits first_available rated relaxed
    """,
    reals="""
    sensitivity min_gain alpha c beta strength step target mean_loan
    ndcg value wait_ticks waiting_ticks
    """,
)
ITEM = _record(
    reals="p appeal drawn empty_ticks price price_clock drift",
    wholes="""
    shelf waiting copies exposure on_order first_waiter last_waiter costs_from costs_depth
    demands at_once served lost direct_demands direct_at_once direct_served
    """,
)
# A return, or with `copies` a delivery. Those at one time go by `turn`.
DUE = _record(wholes="time turn copies item user")
WAITER = _record(wholes="time slot next done item user", reals="gain")
EVENT = _record(wholes="time on_shelf", smalls="item user kind")

FIELDS = (
    # Fixed for the run: the candidate table, the customers and the policy's tables.
    "offsets candidates gains steps visit_times visit_users request_times request_items loan_lengths "
    "item_values user_values costs "
    # Changing: `signal` is what the policy sees of each item, and `given` marks candidates that are used up.
    "run items status signal given dues waiters events "
    # Scratch for one visit.
    "slots playing work order"
).split()


@structref.register
class StateType(types.StructRef):
    pass


class State(structref.StructRefProxy):
    """Python keeps its own references to the arrays in here, except those that grow."""


structref.define_proxy(State, StateType, FIELDS)


@kernel
def new_state(*arrays: Any) -> State:
    """The arrays go in the order of FIELDS. Unlike the class's own constructor, this one is cached."""
    return State(*arrays)


@kernel
def events_of(state: Any) -> NDArray[np.void]:
    return state.events[: state.run[0].events]


@kernel
def set_costs(state: Any, costs: NDArray[np.float32]) -> None:
    state.costs = costs


@kernel
def doubled(records: NDArray[np.void]) -> NDArray[np.void]:
    larger = np.empty(2 * len(records), records.dtype)
    for at in range(len(records)):
        larger[at] = records[at]
    return larger
