"""The `constrained` program as cvxpy states it: the reference for the kernels, and their last resort."""

from functools import lru_cache
from threading import get_ident

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from simulation.compiled import Floats
from simulation.policies.constrained.program import BREACH, EPSILON
from simulation.policies.constrained.ranking import checked


class Program:
    """Maximise gains·w subject to Σw = 1, 0 ≤ w ≤ caps, mainstream·w ≤ budget and rows·w ≤ limits.

    It is built once for its size. The further limits may be broken at a high price, so it always has a solution.
    """

    def __init__(self, count: int, limits: int = 0) -> None:
        self.weights = cp.Variable(count, nonneg=True)
        self.gains, self.caps, self.mainstream = (cp.Parameter(count) for _ in range(3))
        self.budget = cp.Parameter()
        objective = self.gains @ self.weights
        constraints = [
            cp.sum(self.weights) == 1,
            self.weights <= self.caps,
            self.mainstream @ self.weights <= self.budget,
        ]
        if limits:
            self.rows, self.limits = cp.Parameter((limits, count)), cp.Parameter(limits)
            self.breach = cp.Variable(limits, nonneg=True)
            self.further = self.rows @ self.weights <= self.limits + self.breach
            objective -= BREACH * cp.sum(self.breach)
            constraints.append(self.further)
        self._problem = cp.Problem(cp.Maximize(objective), constraints)

    def solve(self, gains: Floats, caps: Floats, mainstream: Floats, budget: float) -> Floats:
        self.gains.value, self.caps.value, self.mainstream.value = gains, caps, mainstream
        self.budget.value = budget
        # Caps go down to 10⁻⁸, under HiGHS's usual tolerance. A warm start would let one solve sway the next.
        self._problem.solve(solver=cp.HIGHS, warm_start=False, presolve="off", primal_feasibility_tolerance=1e-10)
        if self._problem.status != cp.OPTIMAL:
            raise ArithmeticError(f"HiGHS ended with the status {self._problem.status}.")
        return np.asarray(self.weights.value)


def program_of(count: int, limits: int = 0) -> Program:
    """A program of this size that no other thread is using."""
    return _program(count, limits, get_ident())


@lru_cache(32)
def _program(count: int, limits: int, thread: int) -> Program:
    return Program(count, limits)


def reference_weights(
    scores: ArrayLike,
    pressure: ArrayLike | None = None,
    c: float = 0.5,
    alpha: float = 0.5,
    relevant: int = 20,
    mainstream: ArrayLike | None = None,
    budget: float | None = None,
) -> Floats:
    """The weights of `rerank`, from cvxpy and the thesis's equations as they are written.

    Do not sort these to make a list: the solver's noise would break the ties.
    """
    scores, pressures, mainstreams = checked(scores, pressure, c, alpha, relevant, mainstream, budget)
    if not len(scores):
        return scores
    caps = np.ones(len(scores))
    if pressure is not None:
        s = np.where(pressures > c, np.maximum(pressures, EPSILON), EPSILON)
        best = np.argsort(-scores, kind="stable")[: int(relevant)]
        low, high = 1 / np.sum(1 / s), 1 / np.sum(1 / s[best])
        caps = (low + alpha * (high - low)) / s
    program, unused = program_of(len(scores)), np.zeros(len(scores))
    if budget is None or budget == np.inf:
        return program.solve(scores, caps, unused, 0.0)
    least = float(mainstreams @ program.solve(-mainstreams, caps, unused, 0.0))
    return program.solve(scores, caps, mainstreams, max(budget, least + 1e-12))
