"""From a table of scores to candidates. The table may have a hundred million rows, so it is held once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulation.compiled import kernel
from simulation.data.dataset import Candidates, History
from simulation.errors import InputError
from simulation.tables import TableReader


@dataclass
class Scores:
    """Blocks of (user, item, score), with ids as the reader coded them."""

    reader: TableReader
    blocks: list[tuple[NDArray[Any], ...]]

    @classmethod
    def read(cls, reader: TableReader) -> "Scores":
        blocks = [
            tuple(np.array(block[name].to_physical().to_numpy()) for name in ("user", "item", "score"))
            for block in reader.blocks()
            if len(block)
        ]
        return cls(reader, blocks)

    def numbering(self, name: str) -> tuple[NDArray[np.object_], NDArray[np.int32]]:
        columns = [block[("user", "item").index(name)] for block in self.blocks]
        used = np.zeros(max(int(codes.max()) for codes in columns) + 1, bool)
        for codes in columns:
            used[codes] = True
        return self.reader.ids[name].numbering(np.flatnonzero(used))

    def candidates(
        self,
        user_of: NDArray[np.int32],
        item_of: NDArray[np.int32],
        shape: tuple[int, int],
        excluded: History | None,
        most: int,
    ) -> tuple[Candidates, list[str]]:
        """The `most` best of each user, and notes. `user_of` and `item_of` number the codes."""
        offsets = np.zeros(shape[0] + 1, np.int64)
        for users, _, _ in self.blocks:
            _count(users, user_of, offsets[1:])
        np.cumsum(offsets, out=offsets)
        items, scores = np.empty(offsets[-1], np.int32), np.empty(offsets[-1])
        free = offsets[:-1].copy()
        self.blocks.reverse()
        while self.blocks:
            _scatter(*self.blocks.pop(), user_of, item_of, free, items, scores)

        had = (excluded.offsets, excluded.items) if excluded else (np.zeros_like(offsets), items[:0])
        repeats, known = _rank(offsets, items, scores, *had, shape[1], most)
        name = Path(self.reader.name).name
        if not offsets[-1]:
            raise InputError(f"{name}: every score is for an item in that user's history. Set exclude_history: false.")
        notes = []
        if repeats:
            notes.append(f"{name}: merged {repeats:,} repeated scores; the last in the file stands.")
        if known:
            notes.append(f"{name}: skipped {known:,} scores for items in that user's history.")
        return Candidates.from_scores(offsets, items[: offsets[-1]], scores[: offsets[-1]]), notes


@kernel
def _count(users: NDArray[np.uint32], user_of: NDArray[np.int32], counts: NDArray[np.int64]) -> None:
    for code in users:
        counts[user_of[code]] += 1


@kernel
def _scatter(
    users: NDArray[np.uint32],
    items: NDArray[np.uint32],
    scores: NDArray[np.float64],
    user_of: NDArray[np.int32],
    item_of: NDArray[np.int32],
    free: NDArray[np.int64],
    all_items: NDArray[np.int32],
    all_scores: NDArray[np.float64],
) -> None:
    for row in range(len(users)):
        user = user_of[users[row]]
        all_items[free[user]], all_scores[free[user]] = item_of[items[row]], scores[row]
        free[user] += 1


@kernel
def _rank(
    offsets: NDArray[np.int64],
    items: NDArray[np.int32],
    scores: NDArray[np.float64],
    had_offsets: NDArray[np.int64],
    had_items: NDArray[np.int32],
    item_count: int,
    most: int,
) -> tuple[int, int]:
    """Sort and cut each user's rows in place. Returns how many were repeats, and how many in the history."""
    marks = np.full(item_count, -1, np.int64)
    repeats = known = kept = start = 0
    for user in range(len(offsets) - 1):
        had, seen = 2 * user, 2 * user + 1
        for at in range(had_offsets[user], had_offsets[user + 1]):
            marks[had_items[at]] = had
        rows = []
        for at in range(offsets[user + 1] - 1, start - 1, -1):
            if marks[items[at]] == had:
                known += 1
            elif marks[items[at]] == seen:
                repeats += 1
            else:
                marks[items[at]] = seen
                rows.append((-scores[at], items[at]))
        rows.reverse()  # Exports are usually in order already, which the sort is quick to see.
        rows.sort()
        for score, item in rows[:most]:
            items[kept], scores[kept] = item, -score
            kept += 1
        start, offsets[user + 1] = offsets[user + 1], kept
    return repeats, known
