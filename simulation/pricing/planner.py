"""Work out `priced`'s costs: each item's best response to the others, repeated until they agree."""

import os
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from simulation.clock import ticks
from simulation.kernels.contest import observe
from simulation.kernels.costs import Singles, Wholes, loan_costs, sale_costs
from simulation.kernels.curves import COLUMNS, NODES
from simulation.kernels.work import Floats
from simulation.pricing.horizon import PHASES, Horizon
from simulation.pricing.program import Allocation, as_table
from simulation.scenario import Scenario

E=lambda k,d: type(d)(os.environ.get(k,d))
OPENING_ROUNDS = E("R",16)
# Imagined visits in a round, and equally likely costs kept for each rival.
SAMPLE = E("S",24000)
QUANTILES = 32
# Time steps for sales, as far as the table of costs stays under this many cells.
STEPS, CELLS = E("T",96), 20_000_000
# Deliveries more frequent than this many a run are planned like loans.
MOST_PERIODS = 400
NOTHING_GIVEN = np.zeros(0, np.uint8)


@dataclass(frozen=True)
class Outlook:
    """What is known at one moment. Nothing in it comes from the future."""

    now: int
    traffic: float
    """Visits per day."""
    users: Floats
    """Each user's expected share of them."""
    shelves: Wholes
    given: NDArray[np.uint8]


@dataclass(frozen=True)
class Plan:
    traffic: float
    curves: Singles
    """By phase and item."""
    usual: Singles
    """By phase and item: equally likely costs."""
    starts: Wholes
    costs: Singles
    """A row for each step of the horizon, or one for loans."""
    horizon: Horizon | None


class Planner:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario, config = scenario, scenario.config
        self._table = as_table(scenario.market.candidates)
        self._end, restock = ticks(config.days), config.stock.restock
        self._every = ticks(restock.every_days or 0) if restock else 0
        self._quantity = (restock and restock.quantity) or 0
        # A copy that is soon replaced is much like one that is lent.
        self._pool, self.turnaround = scenario.copies, scenario.mean_loan
        if restock and restock.reorder_point is not None:
            batch = self._quantity or np.maximum(scenario.copies - restock.reorder_point, 1)
            self._pool = (restock.reorder_point + (batch + 1) // 2) * (scenario.copies > 0)
            self.turnaround = max(restock.lead_days, 1e-9)
        elif restock and restock.every_days and not scenario.mean_loan and self._end > MOST_PERIODS * self._every:
            self._pool = self._quantity * (scenario.copies > 0) if self._quantity else scenario.copies
            self.turnaround = restock.every_days

    def opening(self, outlook: Outlook, rng: np.random.Generator) -> Plan:
        """Start from the bound's prices, since best responses alone are slow to raise all costs together."""
        scenario, count = self.scenario, len(self._pool)
        users, shares = np.unique(_sample(outlook.users, 3000, rng), return_counts=True)
        horizon = self._horizon(outlook)
        supply = self._pool / self.turnaround if horizon is None else self._to_sell(outlook, horizon) / horizon.spans.sum()
        prices = Allocation(
            self._table, users, shares / shares.sum(), scenario.steps, scenario.appeal, supply / outlook.traffic, self._direct(outlook) / outlook.traffic
        ).descend(((0.02, E("L",40)),))
        phases = 1 if horizon is None else PHASES
        usual = np.empty((phases, count, QUANTILES), np.float32)
        usual[:] = np.where(supply > 0, prices, np.inf)[:, None]
        blank = np.zeros((phases, count, COLUMNS), np.float32)
        plan = Plan(outlook.traffic, blank, usual, np.arange(count + 1), np.zeros((1, count), np.float32), horizon)
        return self.improved(plan, outlook, [max(E("W",2.0) / (E("W",2.0) + done), E("F",0.0)) for done in range(OPENING_ROUNDS)], rng)

    def improved(self, plan: Plan, outlook: Outlook, weights: list[float], rng: np.random.Generator) -> Plan:
        """One round for each of `weights`: the share that its imagined visits get in the demand curves."""
        scenario = self.scenario
        sample = int(np.clip(SAMPLE, 2 * len(self._pool), 200 * len(outlook.users) + 2000))
        horizon = self._horizon(outlook)
        phases = [0] if horizon is None else np.unique(horizon.phases).tolist()
        plan = replace(plan, curves=plan.curves.copy())
        for weight in weights:
            for phase in phases:
                users = _sample(outlook.users, sample // min(len(phases), 3), rng)
                plan.curves[phase] *= 1 - weight
                observe(
                    self._table,
                    outlook.given,
                    users,
                    scenario.steps,
                    scenario.appeal,
                    scenario.config.choice.sensitivity,
                    plan.usual[phase],
                    rng.integers(2**62),
                    weight / len(users),
                    plan.curves[phase],
                )
            plan = self.solved(plan, outlook, rng)
        return plan

    def solved(self, plan: Plan, outlook: Outlook, rng: np.random.Generator) -> Plan:
        """The costs that answer the plan's demand curves."""
        horizon, direct, traffic = self._horizon(outlook), self._direct(outlook), float(outlook.traffic)
        stock = self._pool if horizon is None else self._to_sell(outlook, horizon)
        usual, luck = np.zeros_like(plan.usual), rng.random(len(stock))
        usual[:, stock == 0] = np.inf
        wanted = traffic * plan.curves[:, :, 1 : NODES + 1].sum(axis=2).max(axis=0) + direct
        wanted *= self.turnaround if horizon is None else horizon.spans.sum()
        plenty = np.ceil(wanted + 7 * np.sqrt(wanted) + 3 * (wanted > 0)).astype(np.int64)
        if horizon is None:
            starts = np.append(0, np.cumsum(np.where(stock > plenty, 0, stock) + 1))
            costs = loan_costs(plan.curves[0], traffic, direct, self.turnaround, starts, luck, usual[0])[None]
        else:
            starts = np.append(0, np.cumsum(np.where(outlook.shelves > plenty, 0, np.minimum(stock, plenty)) + 1))
            ahead = horizon.spans, horizon.phases, horizon.deliveries
            costs = sale_costs(plan.curves, traffic, direct, *ahead, outlook.shelves, starts, luck, usual)
        return Plan(traffic, plan.curves, usual, starts, costs, horizon)

    def _horizon(self, outlook: Outlook) -> Horizon | None:
        if self.turnaround:
            return None
        cells = min(self.scenario.copies.sum(), 10 * outlook.traffic * self.scenario.config.days) + len(self._pool)
        steps = int(np.clip(CELLS // cells, 2 * PHASES, STEPS))
        return Horizon.ahead(min(outlook.now, self._end - 1), self._end, self._every, self._quantity, steps)

    def _to_sell(self, outlook: Outlook, horizon: Horizon) -> Wholes:
        return outlook.shelves + horizon.deliveries[:-1].sum() * (self.scenario.copies > 0)

    def _direct(self, outlook: Outlook) -> Floats:
        """Direct demand rises and falls with the traffic, unless it comes from a file beside replayed visits."""
        scenario, direct = self.scenario, self.scenario.config.direct
        if scenario.replay is not None and direct and direct.file is not None:
            return scenario.direct_demand
        return scenario.direct_demand * (outlook.traffic / scenario.per_day)


def _sample(shares: Floats, count: int, rng: np.random.Generator) -> Wholes:
    """Systematic sampling: each user is drawn as near to their share as can be."""
    total = np.cumsum(shares)
    return np.minimum(np.searchsorted(total, (np.arange(count) + rng.random()) * (total[-1] / count)), len(total) - 1)
