"""Keep `priced`'s costs up to date during a run, from the past alone."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from simulation.clock import TICKS_PER_DAY, ticks
from simulation.compiled import Flags, Floats, Ints, Singles
from simulation.policies.priced.planner import NOTHING_GIVEN, Outlook, Planner, Valuation
from simulation.scenario import Scenario
from simulation.scenario.scenario import Timetable
from simulation.streams import stream

# Traffic is looked at this many times in a run, and planned for anew when it is off by this factor.
CHECKS, SURPRISE = 200, 1.2
# Where the outlook drifts it is planned anew this many times, but no oftener than the visits pay for.
REPLANS, VISITS_BETWEEN = 6, 50_000


@dataclass(frozen=True)
class Opening:
    """The plan that every replication starts from. With replayed visits and no `per_day` there is none yet."""

    planner: Planner
    plan: Valuation | None

    @classmethod
    def of(cls, scenario: Scenario) -> "Opening":
        planner, config = Planner(scenario), scenario.config
        if config.arrivals.per_day is None:
            return cls(planner, None)
        outlook = Outlook(0, config.arrivals.per_day, _expected_users(scenario, None), scenario.copies, NOTHING_GIVEN)
        return cls(planner, planner.opening(outlook, stream(config.seed, "opening costs")))

    def pricer(self) -> "Pricer":
        return Pricer(self)


class Pricer:
    def __init__(self, opening: Opening) -> None:
        self._planner, self._plan, self._scenario = opening.planner, opening.plan, opening.planner.scenario
        config = self._scenario.config
        self._rng = stream(config.seed, "costs")
        self._end = ticks(config.days)
        self._drifts = not self._planner.turnaround or not config.choice.repeat or self._scenario.replay is not None
        self._planned = 0, 0  # At which tick and visit.
        self._shown: tuple[Valuation | None, int] = None, 0

    def review(
        self, now: int, past: Timetable, shelves: Ints, given: Callable[[], Flags]
    ) -> tuple[tuple[Ints, Ints, Singles] | None, int]:
        """The priced items, where each one's costs start, and the costs, if they changed; and when to review again."""
        plan, traffic = self._plan, self._traffic(now, past[0])
        again = now + self._end // CHECKS + 1
        if traffic is None:
            return None, again
        surprised = plan is None or not 1 / SURPRISE < traffic / plan.traffic < SURPRISE
        expired = plan is not None and plan.horizon is not None and plan.horizon.expires <= now < self._end
        since, visits = now - self._planned[0], len(past[0]) - self._planned[1]
        # Replayed users are only learnt as they come, so each doubling of the visits is worth a plan.
        enough = VISITS_BETWEEN if self._scenario.replay is None else min(VISITS_BETWEEN, self._planned[1] + 100)
        stale = self._drifts and since >= self._end // REPLANS and visits >= enough
        if surprised or stale or expired:
            outlook = Outlook(now, traffic, _expected_users(self._scenario, past[1]), shelves, given())
            if plan is None:
                plan = self._planner.opening(outlook, self._rng)
            elif surprised or stale:
                plan = self._planner.improved(plan, outlook, self._rng)
                self._planned = now, len(past[0])
            else:
                plan = self._planner.solved(plan, outlook, self._rng)
        assert plan is not None
        step = 0
        if plan.horizon is not None:
            step = min(int(np.searchsorted(plan.horizon.edges, now, "right")) - 1, len(plan.costs) - 1)
            again = min(again, max(int(plan.horizon.edges[step + 1]), now + 1))
        changed = self._shown[0] is not plan or self._shown[1] != step
        self._plan, self._shown = plan, (plan, step)
        return (self._planner.items, plan.starts, plan.costs[step]) if changed else None, again

    def _traffic(self, now: int, times: Ints) -> float | None:
        """Visits per day: what was expected, unless the past clearly says otherwise."""
        config, today = self._scenario.config, now / TICKS_PER_DAY
        # Shelves reflect the last loan's worth of traffic. Sales must last, so a surge is spread over the run.
        memory = max(self._planner.turnaround, 1) if self._planner.turnaround else config.days
        if config.arrivals.weekdays or self._scenario.replay is not None:
            memory = 7 * np.ceil(memory / 7)
        days = min(memory, today - times[0] / TICKS_PER_DAY) if len(times) else 0.0
        seen = len(times) - int(np.searchsorted(times, now - ticks(days)))
        usual = config.arrivals.per_day
        if usual is None:
            return seen / days if seen >= 30 and days >= min(1, config.days / 20) else None
        if days < 7 and (config.arrivals.weekdays or self._scenario.replay is not None):
            return usual
        if abs(seen - usual * days) <= 4 * (usual * days) ** 0.5 + 1:
            return usual
        return max(usual + (seen - usual * days) / memory, usual / 100)


def _expected_users(scenario: Scenario, past: NDArray[np.int32] | None) -> Floats:
    """Each user's expected share of the visits. Replayed visits are only known once they have come."""
    if scenario.replay is None:
        return scenario.user_shares
    shares = np.zeros(len(scenario.market.users))
    shares[: len(shares) - len(scenario.files.new_users)] = 0.5
    return shares if past is None else shares + np.bincount(past, minlength=len(shares))
