"""`constrained` with further linear limits. cvxpy prices them, and the kernel builds the list."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from simulation.compiled import Floats
from simulation.engine.ordering import WEIGHT
from simulation.policies.constrained.policy import Limit
from simulation.policies.constrained.program import fill, solve, within_budget
from simulation.policies.constrained.reference import Program
from simulation.policies.constrained.work import CAP, GAIN, MAINSTREAM, list_by_weight
from simulation.scenario.market import Market

TOLERANCE = 1e-9
# At its dual, a limit leaves two items tied. A little more settles the tie in favour of the limit.
NUDGE = 1 + 1e-6
REMEMBERED = 100_000


class LimitedProgram:
    def __init__(self, limits: Sequence[Limit], market: Market) -> None:
        rows, bounds = [], []
        for limit in limits:
            column = np.nan_to_num(market.attribute(limit.column))
            span = np.ptp(column) or 1.0
            for sign, bound in ((-1, limit.min), (1, limit.max)):
                if bound is not None:
                    rows.append(sign * column / span)
                    bounds.append(sign * bound / span)
        self._rows, self._bounds = np.array(rows), np.array(bounds)
        self._width = market.widest
        self._programs: dict[int, Program] = {}
        self._known: dict[int, tuple[Floats, bool]] = {}

    def rank(
        self,
        work: Floats,
        items: NDArray[np.uint32],
        relevant: int,
        alpha: float,
        budget: float,
        order: NDArray[np.uint32],
        most: int,
    ) -> bool:
        """As the kernel's `solve`, for the `items` in play. Returns whether the budget or a limit gave way."""
        count, rows = len(items), self._rows[:, items]
        relaxed, keyed = solve(work, count, relevant, alpha, budget, order)
        weights = work[WEIGHT, :count]
        if (rows @ weights <= self._bounds + TOLERANCE).all():
            list_by_weight(work, count, order, most, keyed)
            return relaxed
        mainstream = work[MAINSTREAM, :count] if budget < np.inf else np.zeros(count)
        attainable = max(budget, float(mainstream @ weights) + 1e-12) if budget < np.inf else 0.0
        prices, breached = self._prices(work[GAIN, :count], work[CAP, :count], mainstream, attainable, rows)

        # The caps stand as the recommender's order set them, and are filled in the order of the adjusted gains.
        adjusted = np.round(work[GAIN, :count] - NUDGE * prices @ rows, 12)
        turn = np.argsort(-adjusted, kind="stable")
        work[GAIN, :count] = adjusted[turn] - adjusted.min()
        work[MAINSTREAM, :count], work[CAP, :count] = mainstream[turn], work[CAP, turn]
        fill(work, count)
        relaxed, keyed = within_budget(work, count, relevant > 0, budget, order)
        list_by_weight(work, count, order, most, keyed)
        order[:most] = turn[order[:most]]
        return relaxed or breached

    def _prices(
        self, gains: Floats, caps: Floats, mainstream: Floats, budget: float, rows: Floats
    ) -> tuple[Floats, bool]:
        """The limits' duals. Without stock pressure a user's program seldom changes, so they are remembered."""
        width = max(self._width, len(gains))  # Replaced candidates may be more.
        table = np.zeros((3 + len(rows), width))  # Columns past those in play have a cap of 0.
        table[:, : len(gains)] = gains, caps, mainstream, *rows
        key = hash((table.tobytes(), budget))
        if key not in self._known:
            if len(self._known) == REMEMBERED:
                self._known.clear()
            if width not in self._programs:
                self._programs[width] = Program(width, len(rows))
            program = self._programs[width]
            program.rows.value, program.limits.value = table[3:], self._bounds
            program.solve(table[0], table[1], table[2], budget)
            self._known[key] = (
                np.array(program.further.dual_value),
                bool((np.array(program.breach.value) > TOLERANCE).any()),
            )
        return self._known[key]
