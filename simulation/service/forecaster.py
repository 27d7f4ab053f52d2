"""When a policy that plans should look ahead anew, and at what."""

from collections import deque
from typing import Any

import numpy as np

from simulation.clock import TICKS_PER_DAY, ticks
from simulation.scenario import Scenario
from simulation.scenario.forecast import Forecast
from simulation.service.ledger import Ledger
from simulation.service.requests import Requests

HOUR, WEEK = TICKS_PER_DAY // 24, 7 * TICKS_PER_DAY
# The horizon moves on this many times within its own length, and at least weekly.
ROLLS = 12
# Traffic is the mean of so many days. A longer spell without a visit than this is an outage, and does not count.
TRAFFIC_DAYS, LONGEST_CLOSED = 28, 3
# Requests with candidates of their own are planned for once there are so many, if they are this share of the visits.
FEWEST_REQUESTS, LEAST_SHARE = 200, 0.05


class Forecaster:
    """Until something happens that the config does not foresee it makes no forecast, and plans are the simulator's."""

    def __init__(self, scenario: Scenario, season: bool, ledger: Ledger, requests: Requests) -> None:
        self._scenario, self._ledger, self._requests = scenario, ledger, requests
        self._horizon = ticks(scenario.config.days)
        self._season_end = self._horizon if season else 0
        self._roll = min(self._horizon // ROLLS, WEEK)
        self._kept = requests.ring.word("count")
        self._due, self._next_disturbance, self._due_requests = self._season_end or self._roll, 0, FEWEST_REQUESTS
        self._today, self._daily = 0, deque([0], TRAFFIC_DAYS + 1)
        """The visits of each recent day, ending with those of today so far."""
        self._visits_by_user = np.zeros(len(scenario.market.users), np.int64)
        self._by_user = self._visits_by_user.data

    def count_visit(self, now: int, user: int | None) -> None:
        """`user` is None where the candidates were not the table's."""
        if (day := now // TICKS_PER_DAY) > self._today:
            closed = day - self._today - 1
            self._daily.extend([0] * (closed + 1 if closed <= LONGEST_CLOSED else 1))
            self._today = day
        self._daily[-1] += 1
        if user is not None:
            self._by_user[user] += 1

    def visits_by_user(self) -> np.ndarray:
        return self._visits_by_user.copy()

    def on_items(self) -> None:
        """New items can only be priced once requests have shown who wants them."""
        self._due_requests = min(self._due_requests, self._kept[0] + FEWEST_REQUESTS)

    def due(self, now: int, visits: int) -> Forecast | None:
        has_new_stock = self._ledger.is_disturbed and now >= self._next_disturbance
        has_new_requests = self._kept[0] >= self._due_requests
        if has_new_requests:
            self._due_requests = 4 * self._kept[0]
            has_new_requests = self._requests.share(visits) >= LEAST_SHARE
        if not (now >= self._due or has_new_stock or has_new_requests):
            return None
        self._due = min(now + self._roll, self._season_end) if now < self._season_end else now + self._roll
        if self._ledger.is_disturbed:
            self._ledger.is_disturbed, self._next_disturbance = False, now + HOUR
        origin, end = self._span(now)
        copies, sample = self._ledger.copies_ahead(), self._requests.sample(visits)
        return Forecast(origin, (end - origin) / TICKS_PER_DAY, self._traffic(), copies, self.visits_by_user(), sample)

    def get_state(self) -> dict[str, Any]:
        return {
            "due": [self._due, self._next_disturbance, self._due_requests],
            "today": self._today,
            "daily": list(self._daily),
            "visits_by_user": self.visits_by_user(),
        }

    def set_state(self, state: dict[str, Any]) -> None:
        self._due, self._next_disturbance, self._due_requests = state["due"]
        self._today, self._daily = state["today"], deque(state["daily"], TRAFFIC_DAYS + 1)
        self._visits_by_user[:] = state["visits_by_user"]

    def _span(self, now: int) -> tuple[int, int]:
        """From the last scheduled delivery or else from now, to the end of the season or else of the horizon."""
        stock = self._scenario.config.stock
        every = ticks(stock.restock.every_days) if stock.restock and stock.restock.every_days else 1
        origin = now // every * every
        if now < self._season_end and stock.loan_days is None:
            return origin, self._season_end
        return origin, -(-(now + self._horizon) // every) * every

    def _traffic(self) -> float:
        """Visits per day. Under a week may be a quiet weekend, so it only counts if it is far busier than expected."""
        expected, days = self._scenario.config.arrivals.per_day or self._scenario.per_day, list(self._daily)[:-1]
        if len(days) >= 7:
            return max(float(np.mean(days[len(days) % 7 :])), expected / 100)
        return float(np.mean(days)) if days and np.mean(days) > 2 * expected else expected
