"""What each user has had. It goes by user and item, so it outlives the table of candidates."""

from simulation.compiled import Flags, kernel
from simulation.engine.state import NOBODY, Had, Table


@kernel
def add(had: Had, user: int, item: int) -> None:
    head, row = had.rows[user], had.rows[had.size]
    row.item, row.next = item, head.next
    head.next = had.size
    had.size += 1


@kernel
def remove(had: Had, user: int, item: int) -> None:
    rows, before = had.rows, user
    while rows[before].next:
        row = rows[rows[before].next]
        if row.item == item:
            rows[before].next = row.next
        else:
            before = rows[before].next
    had.marks[item] = NOBODY


@kernel
def mark(had: Had, user: int) -> None:
    """After this, `had.marks[item] == user` says whether the user has had an item."""
    rows, marks = had.rows, had.marks
    at = rows[user].next
    while at:
        marks[rows[at].item] = user
        at = rows[at].next


@kernel(nogil=True)
def by_slot(had: Had, table: Table, flags: Flags) -> None:
    """Flag each slot of the table whose user has had its item."""
    for user in range(len(table.offsets) - 1):
        if had.rows[user].next:
            mark(had, user)
            for slot in range(table.offsets[user], table.offsets[user + 1]):
                flags[slot] = had.marks[table.items[slot]] == user
