"""Returns and deliveries that are due, in a binary heap.

SimPy waits for each in turn. Holding thousands of loans in its own heap would slow every visit.
"""

from typing import Any

from simulation.compiled import kernel
from simulation.compiled.lowering import State

# Added to a delivery's turn, so that it follows the returns at its time.
AFTER_RETURNS = 2**61


@kernel
def schedule(state: State, time: int, item: int, user: int, copies: int, since: int) -> None:
    """Add a return (`copies` is -1) or a delivery."""
    run = state.run[0]
    if time >= run.end:
        return
    dues, at = state.dues, run.dues
    turn = run.loans + (AFTER_RETURNS if copies >= 0 else 0)
    run.dues += 1
    run.loans += 1
    while at > 0 and _precedes(time, turn, dues[(at - 1) // 2]):
        dues[at] = dues[(at - 1) // 2]
        at = (at - 1) // 2
    due = dues[at]
    due.time, due.turn, due.item, due.user, due.copies, due.since = time, turn, item, user, copies, since


@kernel
def take_next(state: State) -> tuple[int, int, int, int]:
    """Remove the earliest, and return its item, user and copies, and when it was scheduled."""
    run, dues = state.run[0], state.dues
    taken = dues[0].item, dues[0].user, dues[0].copies, dues[0].since
    run.dues -= 1
    size, at = run.dues, 0
    last = dues[size]
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += _precedes(dues[child + 1].time, dues[child + 1].turn, dues[child]) & (child + 1 < size)
        if _precedes(last.time, last.turn, dues[child]):
            break
        dues[at] = dues[child]
        at = child
    dues[at] = last
    return taken


@kernel(inline="always")
def _precedes(time: int, turn: int, due: Any) -> bool:
    return (time < due.time) | ((time == due.time) & (turn < due.turn))
