"""A forecast of each shelf's demand, in the terms that decide its stock."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import gammaincinv

from simulation.compiled import Floats
from simulation.config.stock import Stock
from simulation.studies.inventory.queueing import Demand, Margins

# The true rate is taken at these quantiles, each standing for the stretch around it. The highest matter most.
EDGES = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 1])
# Those who wait without limit are taken to give up after this many days, or after the horizon if that is longer.
LONG_WAIT = 91


def patience_days(stock: Stock, horizon: float) -> float:
    return 0.0 if stock.when_out == "lost" else float(stock.patience_days or max(horizon, LONG_WAIT))


def counted_loans(groups: NDArray[np.integer], days: Floats, horizon: float) -> Floats:
    """Each group's mean loan. One that outlasts both the horizon and twice its group's median counts as no longer."""
    limits = np.maximum(2 * pd.Series(days).groupby(groups).transform("median").to_numpy(), horizon)
    return np.maximum(np.bincount(groups, np.minimum(days, limits)) / np.maximum(np.bincount(groups), 1), 1e-6)


@dataclass(frozen=True)
class Outlook:
    """Each has a value for each shelf."""

    per_day: Floats
    uncertainty: Floats
    """The standard deviation of the true rate over `per_day`. The rate has a gamma distribution."""
    peakedness: Floats
    """The variance of the copies out over their mean: 1 for steady Poisson demand, and more in bursts."""
    mean_loans: Floats | None
    """In days; None where copies are sold."""

    def margins(self, cover_days: float, patience_days: float) -> Margins:
        """`cover_days` is how long stock that is sold must last, and `patience_days` how long borrowers wait."""
        if self.mean_loans is None:
            return Margins.for_sales(self._demand(), cover_days)
        return Margins.for_loans(self._demand(), self.mean_loans, patience_days, self.peakedness)

    def pooled(self, groups: NDArray[np.integer]) -> "Outlook":
        """With the shelves of each group as one."""
        weights = self.per_day + 1e-12

        def mean(values: Floats) -> Floats:
            return np.bincount(groups, values * weights) / np.bincount(groups, weights)

        per_day, loans = np.bincount(groups, self.per_day).astype(float), self.mean_loans
        return Outlook(per_day, mean(self.uncertainty), mean(self.peakedness), None if loans is None else mean(loans))

    def _demand(self) -> Demand:
        # More demands come when the rate is high: the rate that a demand meets is gamma with a shape 1 greater.
        variation, alike = np.unique(np.maximum(self.uncertainty.round(2), 1e-4) ** 2, return_inverse=True)
        factors = gammaincinv(1 / variation + 1, (EDGES[:-1] + EDGES[1:])[:, None] / 2) * variation
        rates = factors[:, alike] * self.per_day
        return Demand(self.per_day, rates, np.diff(EDGES)[:, None] * np.ones(len(self.per_day)))
