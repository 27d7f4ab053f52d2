"""Choose copies for a budget or a target: propose by formula, and verify by simulation."""

from functools import cached_property

import numpy as np
import pandas as pd

from simulation.config.fields import MAX_COPIES
from simulation.config.plan import Plan
from simulation.experiment.runner import Runner
from simulation.scenario import Scenario
from simulation.scenario.stock import spread_copies
from simulation.studies.inventory.queueing import Demand, Floats, Margins, Wholes

# Demand per item is measured from at least this many visits, as far as MOST_PILOTS runs give them.
PILOT_VISITS, MOST_PILOTS = 500_000, 20
# A stock that beats its target by no more than this is taken, after at most so many simulations.
CLOSE_ENOUGH, MOST_CHECKS = 0.006, 12
MOST_PERIODS = 2000


class Buyer:
    def __init__(self, scenario: Scenario, label: str, options: Plan, runner: Runner) -> None:
        self.scenario, self._label, self._options, self._runner = scenario, label, options, runner
        self.demand, self._offered = self._measure_demand()
        self.unit = options.budget_in or ("money" if "cost" in scenario.market.attributes else "copies")
        self.costs = self._costs()
        self.margins = self._margins()
        self._floor = np.full(len(self.demand), options.min_copies)
        self._order = self.margins.buying_order(self.margins.gains, self._floor, self.costs)[0]
        self._simulated: dict[bytes, pd.DataFrame] = {}

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The budget and the fill rate by formula after each copy in the buying order, from the floor on."""
        spent = np.append(self._floor @ self.costs, self.costs[self.margins.shelves[self._order]]).cumsum()
        served = np.append(self.margins.served(self._floor).sum(), self.margins.gains[self._order]).cumsum()
        return pd.DataFrame({"budget": spent, "fill_rate": served / self.demand.sum()})

    def fill_rate(self, copies: Wholes) -> float:
        """By formula."""
        return self.margins.served(copies).sum() / self.demand.sum()

    def within(self, budget: float) -> Wholes:
        config, spent = self.scenario.config, self.curve["budget"].to_numpy()
        if self.unit == "copies" and budget > MAX_COPIES:
            raise config.error("plan.budget", f"is {budget:g}, which passes the limit of {MAX_COPIES:,} copies.")
        if budget < spent[0]:
            raise config.error(
                "plan.budget", f"is {budget:,.10g}, but min_copies of every item takes {spent[0]:,.10g} in {self.unit}."
            )
        count = int(np.searchsorted(spent, budget * (1 + 1e-12), "right")) - 1
        copies, left = self._first(count), budget - spent[count]
        if self.unit == "copies":
            # Copies beyond all use still go somewhere, so that the total is the one that was asked for.
            wanted = np.flatnonzero(self.demand)
            copies[wanted] += spread_copies(
                int(left), np.ceil(1000 * self.demand[wanted] / self.demand.max()), self.demand[wanted]
            )
            return copies
        for item in self.margins.shelves[self._order[count:]].tolist():
            if self.costs[item] <= left:
                copies[item], left = copies[item] + 1, left - self.costs[item]
        return copies

    def reaching(self, target: float) -> Wholes:
        """The least stock in the buying order whose simulated served share reaches `target`, or else all of it."""
        expected = self.curve["fill_rate"].to_numpy() * self.demand.sum() / self._offered
        short, enough = -1, len(self._order)
        count = min(int(np.searchsorted(expected, target)), enough)
        for _ in range(MOST_CHECKS):
            excess = self.simulated(self._first(count))["served_share"].mean() - target
            short, enough = (short, count) if excess >= 0 else (count, enough)
            if 0 <= excess <= CLOSE_ENOUGH or enough - short <= 1:
                break
            # The formula gives the slope. Where it is far off, as when a policy hides empty shelves, halve instead.
            count = int(np.searchsorted(expected, expected[count] - excess + CLOSE_ENOUGH / 2))
            if not short < count < enough or (excess > 0 and len(self._simulated) > 2):
                count = (short + enough) // 2
        return self._first(enough)

    def simulated(self, copies: Wholes) -> pd.DataFrame:
        """Each replication's metrics with this stock."""
        if copies.tobytes() not in self._simulated:
            records = self._runner.replicate(
                self.scenario, self._label, range(self.scenario.config.replications), copies=copies
            )
            self._simulated[copies.tobytes()] = pd.DataFrame([record.metrics for record in records])
        return self._simulated[copies.tobytes()]

    def _margins(self) -> Margins:
        scenario, config = self.scenario, self.scenario.config
        stock, ones = config.stock, np.ones(len(self.demand))
        if scenario.mean_loan:
            patience = 0.0 if stock.when_out == "lost" else stock.patience_days or config.days
            return Margins.for_loans(self._by_period(scenario.mean_loan), scenario.mean_loan * ones, patience, ones)
        if stock.restock and stock.restock.every_days:
            days = min(stock.restock.every_days, config.days)
            return Margins.for_sales(self._by_period(days), days)
        days = config.days - config.warmup_days
        early, measured = self._traffic(np.array([0, config.warmup_days, config.days]))[0][:, 0]
        unmeasured = days * early / measured if measured else config.warmup_days
        return Margins.for_sales(Demand.steady(self.demand), days + unmeasured, unmeasured)

    def _by_period(self, days: float) -> Demand:
        """Demand at the rates that it has in the run's periods of so many days, which differ in a surge."""
        config = self.scenario.config
        days = max(days, config.days / MOST_PERIODS)
        edges = np.append(np.arange(config.warmup_days // days * days, config.days - 1e-9, days), config.days)
        traffic, columns = self._traffic(edges)
        traffic[:, ~traffic.any(axis=0)] = 1
        shares = traffic / traffic.sum(axis=0)
        factors = shares * ((edges[-1] - edges[0]) / np.diff(edges))[:, None]
        # Periods that are nearly alike make one case.
        alike = np.unique(np.round(10 * np.log(factors + 1e-9)), axis=0, return_inverse=True)[1]
        factors, shares = pd.DataFrame(factors).groupby(alike).mean(), pd.DataFrame(shares).groupby(alike).sum()
        return Demand(self.demand, factors.to_numpy()[:, columns] * self.demand, shares.to_numpy()[:, columns])

    def _traffic(self, edges: Floats) -> tuple[Floats, Wholes]:
        """Usual days' traffic between `edges`, and each item's column in that. An item that surges has its own."""
        scenario = self.scenario
        surging = list(dict.fromkeys(surge.item for surge in scenario.config.arrivals.surges if surge.item))
        columns = np.zeros(len(scenario.copies), np.int64)
        columns[[scenario.market.item_numbers[item] for item in surging]] = np.arange(len(surging)) + 1
        traffic = [np.diff(np.interp(edges, *scenario.profile(item))) for item in (None, *surging)]
        return np.column_stack(traffic), columns

    def _first(self, count: int) -> Wholes:
        return self._floor + np.bincount(self.margins.shelves[self._order[:count]], minlength=len(self._floor))

    def _measure_demand(self) -> tuple[Floats, float]:
        """Demands per day for each item when nothing runs out, and all that full lists and direct demand offer.

        It sums the probabilities that lists give and not the demands that fire, which leaves little noise.
        """
        scenario, config = self.scenario, self.scenario.config
        days = config.days - config.warmup_days
        count = int(np.clip(PILOT_VISITS // max(scenario.per_day * days, 1), 1, MOST_PILOTS))
        pilots = range(config.replications, config.replications + count)
        ample = np.full(len(scenario.copies), MAX_COPIES)
        records = self._runner.replicate(scenario, self._label, pilots, items=None, copies=ample)
        traffic, columns = self._traffic(np.array([config.warmup_days, config.days]))
        direct = scenario.direct_demand * traffic[0, columns] / days
        demand = np.mean([record.arrays["drawn"] for record in records], axis=0) / days + direct
        if not demand.any():
            raise config.error("arrivals", "brings no demand after the warm-up, so there is nothing to plan for.")
        visits = float(np.mean([record.metrics["visits"] for record in records]))
        return demand, scenario.full_list * visits / days + direct.sum()

    def _costs(self) -> Floats:
        market, config = self.scenario.market, self.scenario.config
        if self.unit == "copies":
            return np.ones(len(self.demand))
        if "cost" not in market.attributes:
            raise config.error("plan.budget_in", "is money, which needs a cost column in data.items.")
        costs = market.attribute("cost")
        if (lacking := ~(costs >= 0) & ((self.demand > 0) | (self._options.min_copies > 0))).any():
            raise config.error(
                "data.items",
                f"has no cost for {lacking.sum():,} items that the plan may buy, such as '{market.items[lacking][0]}'. "
                "Fill them in, or set plan.budget_in: copies.",
            )
        return np.nan_to_num(costs)
