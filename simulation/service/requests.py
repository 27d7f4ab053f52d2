"""Candidates that come with a request, or that stand in for a stranger's. The latest are kept to plan with."""

import math
from typing import Any

import numpy as np

from simulation.compiled import ArrayOf, Floats, Ints, Struct, kernel
from simulation.data.dataset import Candidates
from simulation.engine.state import Table
from simulation.scenario import Scenario
from simulation.scenario.forecast import Sample

# The ring holds about this many candidates, in no fewer rows than this.
SLOTS, FEWEST_ROWS = 200_000, 20
# Scores that were written to a file and read back are still the table's own.
SAME_GAIN = 1e-9


class Ring(Struct):
    """A table with `width` slots for each of the latest requests. The next row is always free to write to."""

    table: Table
    width: int
    lengths: Ints
    visits: Ints
    """By row: its candidates, and the number of its visit."""
    count: int
    """How many requests have ever been kept."""
    lowest: float
    highest: float
    """The scores that have gains of 0 and 1 in the config's own table."""
    by_rank: Floats
    by_item: Floats
    sensitivity: float
    """The factors of an appetite. See `Scenario.appetites`."""


class Requests:
    def __init__(self, scenario: Scenario) -> None:
        table, width = scenario.market.candidates, scenario.config.candidates
        rows = max(SLOTS // width, FEWEST_ROWS)
        slots, appetites = rows * width, rows * width if len(scenario.appetites) else 0
        self.ring = ring = Ring(width=width, lengths=rows, visits=rows, lowest=table.lowest, highest=table.highest)
        ring.table = Table(items=slots, gains=slots, appetites=appetites)
        self._fill = fill.entry(Ring, Table, int, ArrayOf("int64"), ArrayOf("float64"), ArrayOf("int64"))
        self._count, self._rows, self._width = ring.word("count"), rows, width
        self._lengths, self._visits = ring.lengths.data, ring.visits.data
        self.for_strangers = _most_wanted(scenario)
        if appetites:
            _set_factors(ring, scenario)

    def take(self, table: Table, user: int, items: Ints, scores: Floats) -> tuple[int, int] | None:
        """Write candidates to the free row, and return its slots; or None if they are the user's own in `table`."""
        length = self._fill(self.ring, table, user, items, scores, np.lexsort((items, -scores)))
        first = self._count[0] % self._rows * self._width
        return None if length < 0 else (first, first + length)

    def keep(self, slots: tuple[int, int], visit: int) -> None:
        row = slots[0] // self._width
        self._lengths[row], self._visits[row] = slots[1] - slots[0], visit
        self._count[0] += 1

    def on_items(self, items: int) -> None:
        self.ring.lengthen("by_item", items, 1)

    def candidates(self) -> Candidates:
        """The ring as a scenario's table, in which slots can be looked up."""
        ring = self.ring
        return Candidates(np.zeros(1, np.int64), ring.table.items.view(np.int32), ring.table.gains, 0, 1)

    def share(self, visits: int) -> float:
        """Of the visits since the oldest request that is kept, those that brought candidates."""
        kept = min(self.ring.count, self._rows - 1)
        return kept / (visits - self._visits[(self.ring.count - kept) % self._rows]) if kept else 0.0

    def sample(self, visits: int) -> Sample:
        ring, table = self.ring, self.ring.table
        lengths = ring.lengths[: ring.count + 1].copy()
        lengths[ring.count % self._rows] = 0
        used = (np.arange(ring.width) < lengths[:, None]).ravel()
        by_slot: list[Any] = [table.items, table.gains, table.appetites]
        items, gains, appetites = (values[: len(used)][used] if len(values) else values for values in by_slot)
        offsets = np.append(0, lengths[lengths > 0].cumsum())
        return Sample(offsets, items.view(np.int32), gains, appetites, self.share(visits))

    def get_state(self) -> dict[str, Any]:
        ring, rows = self.ring, min(self.ring.count, self._rows)
        by_slot = {name: getattr(ring.table, name)[: rows * ring.width].copy() for name in _BY_SLOT}
        return {
            "count": ring.count,
            "lengths": ring.lengths[:rows].copy(),
            "visits": ring.visits[:rows].copy(),
        } | by_slot

    def set_state(self, state: dict[str, Any]) -> None:
        self.ring.count = state["count"]
        for name in ("lengths", "visits", *_BY_SLOT):
            getattr(self.ring.table if name in _BY_SLOT else self.ring, name)[: len(state[name])] = state[name]


_BY_SLOT = "items", "gains", "appetites"


def _most_wanted(scenario: Scenario) -> tuple[Ints, Floats]:
    """The most popular items, or without a history the most recommended; with users' mean score at each rank."""
    market, table = scenario.market, scenario.market.candidates
    wanted = np.bincount(table.items, 1 + table.gains, len(market.items))
    order = np.lexsort((-wanted, -(wanted if market.popularity is None else market.popularity)))
    if market.branches is not None:  # A stranger is taken to be at the busiest.
        order = order[(order - order[0]) % len(market.branches) == 0]
    items = order[: scenario.config.candidates]
    lengths = np.diff(table.offsets)
    firsts = table.offsets[:-1][lengths > 0][:: len(lengths) // 10_000 + 1]
    lasts = table.offsets[1:][lengths > 0][:: len(lengths) // 10_000 + 1] - 1
    gains = np.array([table.gains[np.minimum(firsts + rank, lasts)].mean() for rank in range(min(len(items), 1000))])
    # They fall strictly, so that no tie reorders the items.
    gains = np.pad(gains, (0, len(items) - len(gains)), "edge") * (1 - 1e-9 * np.arange(len(items)))
    span = table.highest - table.lowest
    return items, table.lowest + gains * span if span else np.full(len(items), table.lowest)


def _set_factors(ring: Ring, scenario: Scenario) -> None:
    market, choice, offsets = scenario.market, scenario.config.choice, scenario.market.candidates.offsets
    first_users = scenario.appetites[: offsets[offsets > 0][0]]
    ring.by_item = np.ones(len(market.items))
    if choice.appetite is not None:
        ring.by_rank = np.full(ring.width, scenario.appetites.mean())
    elif market.appetite is not None:
        by_rank = np.arange(1.0, ring.width + 1) ** market.appetite.by_rank
        ring.by_rank = by_rank * first_users.sum() / by_rank[: len(first_users)].sum()
        if market.popularity is not None:
            ring.by_item = (1 + market.popularity) ** market.appetite.by_popularity
    else:
        ring.by_rank, ring.sensitivity = np.full(ring.width, first_users[0]), float(choice.sensitivity)


@kernel
def fill(ring: Ring, known: Table, user: int, items: Ints, scores: Floats, order: Ints) -> int:
    """Write the best candidates, by `order`, to the free row. Returns how many, or -1 if `known` has just these."""
    table, length = ring.table, min(len(order), ring.width)
    first = ring.count % len(ring.lengths) * ring.width
    if not length:
        return 0
    # Scores beyond the usual ones stretch the scale for this request alone. Halves cannot overflow.
    lowest, highest = min(ring.lowest, scores[order[length - 1]]) / 2, max(ring.highest, scores[order[0]]) / 2
    own = known.offsets[user]
    is_known = known.offsets[user + 1] - own == length
    for place in range(length):
        item = table.items[first + place] = items[order[place]]
        gain = (scores[order[place]] / 2 - lowest) / (highest - lowest) if highest > lowest else 1.0
        table.gains[first + place] = gain
        is_known = is_known and known.items[own + place] == item and abs(known.gains[own + place] - gain) < SAME_GAIN
    if len(table.appetites):
        plain = weighted = 0.0
        for place in range(length):
            plain += ring.by_rank[place]
            weighted += ring.by_rank[place] * ring.by_item[table.items[first + place]]
        for place in range(length):
            appetite = ring.by_rank[place] * ring.by_item[table.items[first + place]] * plain / weighted
            if ring.sensitivity:
                appetite *= math.exp(ring.sensitivity * (table.gains[first + place] - table.gains[first]))
            table.appetites[first + place] = appetite
    return -1 if is_known else length
