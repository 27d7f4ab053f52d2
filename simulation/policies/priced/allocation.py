"""The linear program that shares out supply as if nothing were left to chance, solved through its prices."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog, minimize
from scipy.sparse import coo_array
from threadpoolctl import threadpool_limits

from simulation.data.dataset import Candidates
from simulation.kernels.work import Floats
from simulation.policies.priced.competition import CandidateTable, surplus

# Up to this many variables the program is solved exactly.
SMALL = 30_000
# Fewer users than this are repeated while gains are blurred, so that there is something to average over.
ENOUGH_USERS = 2000


def as_table(candidates: Candidates) -> CandidateTable:
    return candidates.offsets, candidates.items.view(np.uint32), candidates.gains


@dataclass(frozen=True)
class Allocation:
    """`supply` and `direct` demand are per visit; `shares` are those of `users` in the visits."""

    table: CandidateTable
    users: NDArray[np.int64]
    shares: Floats
    steps: Floats
    appeal: Floats
    supply: Floats
    direct: Floats

    def ceiling(self, prices: Floats, blur: float = 0.0) -> tuple[float, Floats]:
        """B(π), which no policy's value can pass whatever the prices from 0 to 1 are; and its gradient."""
        copies = max(ENOUGH_USERS // len(self.users), 1) if blur else 1
        users, shares = np.repeat(self.users, copies), np.repeat(self.shares / copies, copies)
        value, demand = surplus(self.table, users, shares, self.steps, self.appeal, prices, blur)
        return value + float(prices @ self.supply + (1 - prices) @ self.direct), self.supply - self.direct - demand

    def best_prices(self) -> Floats:
        if np.diff(self.table[0])[self.users].sum() * len(self.steps) <= SMALL:
            return self._exact_prices()
        return self.descend(((0.03, 50), (0.003, 60), (0.0, 100)))

    def descend(self, stages: tuple[tuple[float, int], ...]) -> Floats:
        """L-BFGS-B, for each blur and number of evaluations in turn."""
        prices = np.where(self.supply <= self.direct, 1.0, 0.0)
        # Only an item that could be wanted more than it is supplied needs a price.
        reach = self._reach()
        free = np.flatnonzero((reach * self.steps[0] + self.direct > self.supply) & (prices == 0))
        if not len(free):
            return prices
        scale = np.sqrt(self.supply[free])

        def objective(scaled: Floats, blur: float) -> tuple[float, Floats]:
            prices[free] = scaled / scale
            value, gradient = self.ceiling(prices, blur)
            return value, gradient[free] / scale

        scaled, limits = np.zeros(len(free)), np.column_stack((np.zeros(len(free)), scale))
        with threadpool_limits(1):
            for blur, evaluations in stages:
                options = {"maxfun": evaluations, "ftol": 1e-9, "gtol": 0.0}
                scaled = minimize(objective, scaled, (blur,), "L-BFGS-B", True, bounds=limits, options=options).x
        prices[free] = np.clip(scaled / scale, 0, 1)
        return prices

    def _slots(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Every slot of `users` in the table, and the place in `users` of each."""
        starts, counts = self.table[0][self.users], np.diff(self.table[0])[self.users]
        owners = np.repeat(np.arange(len(counts)), counts)
        return np.arange(len(owners)) + (starts + counts - counts.cumsum())[owners], owners

    def _reach(self) -> Floats:
        slots, owners = self._slots()
        return np.bincount(self.table[1][slots], self.shares[owners], len(self.supply)).astype(np.float64)

    def _exact_prices(self) -> Floats:
        """The duals of the supply rows. The variables are x_uik, and then each item's direct demand served."""
        slots, owners = self._slots()
        count, length = len(self.supply), len(self.steps)
        entry, position = np.divmod(np.arange(len(slots) * length), length)
        item = self.table[1][slots][entry]
        demand = self.shares[owners][entry] * self.steps[position] * self.appeal[item]
        x, ones, each = np.arange(len(entry)), np.ones(len(entry)), np.arange(count)
        rows = np.concatenate((item, count + entry, count + len(slots) + owners[entry] * length + position, each))
        matrix = coo_array(
            (np.concatenate((demand, ones, ones, np.ones(count))), (rows, np.concatenate((x, x, x, len(x) + each))))
        )
        solved = linprog(
            -np.concatenate((demand * self.table[2][slots][entry], np.ones(count))),
            matrix,
            np.concatenate((self.supply, np.ones(matrix.shape[0] - count))),
            bounds=np.column_stack((np.zeros(matrix.shape[1]), np.concatenate((ones * np.inf, self.direct)))),
        )
        if not solved.success:
            raise ArithmeticError(f"The bound's program was not solved: {solved.message}")
        return np.clip(-solved.ineqlin.marginals[:count], 0, 1)
