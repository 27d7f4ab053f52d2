"""The layout of everything that a run reads and changes."""

from typing import Any

import numpy as np

# Policies.
UNCHANGED, CONSTRAINED, BALANCE, DUAL, RELATIVE, XQUAD, PRICED, IN_PYTHON = range(8)
# Pressures.
NO_PRESSURE, PROBABILITY, STOCK = range(3)
# Bits of an item's `status`.
EMPTY, UNRELEASED = 1, 2
# Kinds of event.
EVENT_KINDS = ("served", "lost", "queued", "gave_up", "returned", "delivered")
SERVED, LOST, QUEUED, GAVE_UP, RETURNED, DELIVERED = np.arange(6)
# What `advance` returns in place of a delay.
FINISHED, WANTS_LIST, WANTS_REVIEW, WANTS_ROOM, BAD_LIST = range(-1, -6, -1)
NOBODY = np.int64(-1)


def _record(**names: str) -> np.dtype[np.void]:
    formats = {"wholes": np.int64, "reals": np.float64, "smalls": np.int32}
    return np.dtype([(name, formats[kind]) for kind in names for name in names[kind].split()], align=True)


# The run's settings, counters and tallies. Times are in ticks.
RUN = _record(
    wholes="""
    end warmup length sampled repeat waits patience lends logging salt
    restock_every reorder_point lead restock_quantity
    policy hidden pressure top review_at
    visit request in_play shown dues loans waiters impatient events on_shelf on_loan empty queueing
    visits first_available rated relaxed
    """,
    reals="""
    sensitivity min_gain alpha c beta strength step target mean_loan usual_age regularity
    ndcg value wait_ticks waiting_ticks
    """,
)
ITEM = _record(
    reals="p appeal drawn empty_ticks price price_clock drift lent_at",
    wholes="""
    shelf waiting copies out exposure on_order first_waiter last_waiter costs_from costs_depth
    demands at_once served lost direct_demands direct_at_once direct_served
    """,
)
# A return, or with `copies` a delivery. Those at one time go by `turn`.
DUE = _record(wholes="time turn copies item user since")
WAITER = _record(wholes="time slot next done item user", reals="gain")
EVENT = _record(wholes="time on_shelf", smalls="item user kind")


def _arrays(dtype: Any, names: str, dimensions: int = 1) -> dict[str, tuple[np.dtype[Any], int]]:
    return dict.fromkeys(names.split(), (np.dtype(dtype), dimensions))


ARRAYS = {
    # Fixed for the run: the candidate table, the customers and the policy's tables.
    **_arrays(np.int64, "offsets visit_times request_times loan_lengths"),
    **_arrays(np.int32, "visit_users request_items"),
    **_arrays(np.uint32, "candidates"),
    **_arrays(np.float64, "gains steps item_values user_values"),
    # Changing. `signal` is what the policy sees of each item, and `given` marks candidates that are used up.
    **_arrays(RUN, "run"),
    **_arrays(ITEM, "items"),
    **_arrays(np.uint8, "status given"),
    **_arrays(np.float64, "signal"),
    **_arrays(np.float32, "costs"),
    # Growing. `run` counts how much of each is in use.
    **_arrays(DUE, "dues"),
    **_arrays(WAITER, "waiters"),
    **_arrays(EVENT, "events"),
    # Scratch for one visit.
    **_arrays(np.uint64, "slots"),
    **_arrays(np.uint32, "playing order"),
    **_arrays(np.float64, "work", dimensions=2),
}
