"""Scenarios for a live service, whose world moves on from its config."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from simulation.compiled import Floats, Int32s, Ints
from simulation.scenario.scenario import Scenario


def widened(scenario: Scenario, users: Sequence[str | None] = (), items: Sequence[str | None] = ()) -> Scenario:
    """With further users and items, and all else as it was. An item has no copies, and earns the mean reward."""
    files, loans, rewards, more = scenario.files, scenario.loans, scenario.rewards, (0, len(items))
    new_users, new_items = np.array(users, object), np.array(items, object)
    wider = replace(
        scenario,
        market=scenario.market.widened(new_users, new_items),
        files=replace(files, new_users=np.concatenate((files.new_users, new_users))),
    )
    pooled = len(scenario.loan_lengths)
    vars(wider).update(
        appetites=scenario.appetites,
        loan_lengths=scenario.loan_lengths,
        loans=replace(
            loans, first=np.pad(loans.first, more), counts=np.pad(loans.counts, more, constant_values=pooled)
        ),
        order_sizes=scenario.order_sizes.widened(len(items)),
        copies=np.pad(scenario.copies, more),
        appeal=np.pad(scenario.appeal, more, constant_values=1),
        direct_demand=np.pad(scenario.direct_demand, more),
        rewards=None if rewards is None else np.pad(rewards, more, "mean"),
    )
    return wider


@dataclass(frozen=True)
class Sample:
    """Recent requests that brought their own candidates, laid out as the table of candidates is."""

    offsets: Ints
    items: Int32s
    gains: Floats
    appetites: Floats
    share: float
    """Of all visits."""


@dataclass(frozen=True)
class Forecast:
    """What a service expects from now on."""

    origin: int
    """The tick at which its day 0 begins."""
    days: float
    per_day: float
    copies: Ints
    visits_by_user: Ints
    sample: Sample

    def scenario(self, base: Scenario) -> Scenario:
        """The config's scenario as it now stands. Each sampled request is a further user."""
        sample, table, config = self.sample, base.market.candidates, base.config
        requests = len(sample.offsets) - 1
        wider = widened(base, [None] * requests, [None] * (len(self.copies) - len(base.copies)))
        appetites = base.appetites
        if requests:
            appetites = np.concatenate((appetites, sample.appetites))
            table = replace(
                table,
                offsets=np.concatenate((table.offsets, table.offsets[-1] + sample.offsets[1:])),
                items=np.concatenate((table.items, sample.items)),
                gains=np.concatenate((table.gains, sample.gains)),
            )
        arrivals = config.arrivals.model_copy(update={"per_day": self.per_day, "file": None})
        ahead = replace(
            wider,
            config=config.model_copy(update={"days": self.days, "arrivals": arrivals}),
            market=replace(wider.market, candidates=table),
            files=replace(wider.files, visits=None),
        )
        # The config's shares count for as much as a visit by each user.
        visits = self.visits_by_user + base.user_shares * len(base.user_shares)
        shares = (1 - sample.share) * visits / visits.sum(), np.full(requests, sample.share / max(requests, 1))
        vars(ahead).update(
            vars(wider) | vars(ahead),
            appetites=appetites,
            copies=self.copies,
            direct_demand=wider.direct_demand * (self.per_day / base.per_day),
            user_shares=np.concatenate(shares),
        )
        return ahead
