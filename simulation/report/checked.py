"""What the checks say of a verdict."""

from dataclasses import dataclass

import pandas as pd

from simulation.results.results import Results
from simulation.results.statistics import Estimate, estimate
from simulation.results.variants import Variant

# A lead of under this share decides nothing, however sure it is.
SLIGHT = 0.005


@dataclass(frozen=True)
class Check:
    variant: Variant
    runs: pd.DataFrame
    """The objective, with a row for each replication and a column for each policy that ran."""

    def lead(self, policy: str, other: str) -> Estimate:
        return estimate(self.runs[policy] - self.runs[other])

    def seems_to_beat(self, policy: str) -> bool:
        """Whether any policy is more than slightly ahead of this one, be it by luck."""
        means = self.runs.mean()
        return bool(means.max() - means[policy] > SLIGHT * abs(means[policy]))

    def ahead_of(self, policy: str) -> str | None:
        """The best of the policies that are ahead of this one by more than luck, and more than slightly."""
        for other in self.runs.mean().sort_values(ascending=False, kind="stable").index:
            if is_decisive(self.lead(other, policy), self.runs[policy].mean()):
                return str(other)
        return None


def is_decisive(lead: Estimate, base: float) -> bool:
    """With one replication there is no interval, so the size alone decides."""
    return bool(lead.mean > SLIGHT * abs(base) and (lead.is_clear or pd.isna(lead.low)))


def checks_of(results: Results) -> list[Check]:
    """The config's own assumptions come first."""
    if results.checks is None:
        return []
    return [
        Check(Variant(*map(str, variant)), runs.pivot(index="replication", columns="policy", values=results.objective))
        for variant, runs in results.checks.groupby(list(Variant._fields), sort=False)
    ]
