"""What all the replications of one policy in one scenario share."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from simulation.config.policies import Policy
from simulation.own_code import import_all
from simulation.scenario import Scenario


@dataclass(frozen=True)
class Setup:
    scenario: Scenario
    label: str
    code: Mapping[str, Any]
    """The users' own functions, classes and objects, by the dotted key that names each."""
    prepared: Any
    """From the policy's `prepare`."""

    @classmethod
    def of(cls, scenario: Scenario, label: str, code: Mapping[str, Any] | None = None) -> Self:
        code = import_all(scenario.config, label) if code is None else code
        return cls(scenario, label, code, scenario.config.policies[label].prepare(scenario))

    @property
    def policy(self) -> Policy:
        return self.scenario.config.policies[self.label]
