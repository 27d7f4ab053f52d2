"""Attack a verdict: run each policy's best setting again, with other customers and with other demand."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

import pandas as pd

from simulation.config.choice import Choice
from simulation.errors import InputError
from simulation.experiment.checkpoints import Checkpoints
from simulation.experiment.session import Session
from simulation.experiment.tables import Planned
from simulation.experiment.tasks import Failure, Task
from simulation.report import cases as pick
from simulation.results.results import Results
from simulation.results.variants import CUSTOMERS, DEMANDS, Variant
from simulation.scenario import Scenario

# A check has a third of the replications, so that all of them cost about what the comparison did; but at least:
FEWEST_REPLICATIONS = 3


@dataclass
class Checks:
    own: Variant
    """What the config itself assumes. Its runs are those of the comparison."""
    repeated: list[Task]
    tasks: dict[str, tuple[Task, Variant, str]] = field(default_factory=dict)
    """By name: a check, its variant, and the name of the run that it repeats."""
    notes: list[str] = field(default_factory=list)

    @property
    def to_run(self) -> list[Task]:
        return [task for task, _, _ in self.tasks.values()]

    def refuse(self, label: str, variant: Variant, reason: str) -> None:
        self.notes.append(f"{label} was not checked with {variant}: {reason}")

    def drop(self, failures: dict[str, Failure]) -> None:
        """A policy that fails under a variant is left out of it, since its other runs there are no fair sample."""
        for name, failure in failures.items():
            if name in self.tasks:
                failed, variant, _ = self.tasks[name]
                self.refuse(failed.setting.label, variant, failure.message)
                self.tasks = {key: each for key, each in self.tasks.items() if each[0].setting is not failed.setting}

    def table(self, results: Results, done: Checkpoints) -> pd.DataFrame:
        """As runs.csv, after the variant. The config's own comes first."""
        found = [(self.own, task.name, task.name) for task in self.repeated]
        found += [(variant, repeats, name) for name, (_, variant, repeats) in self.tasks.items()]
        runs = results.runs.set_index("run", drop=False).loc[[int(repeats) for _, repeats, _ in found]]
        metrics = pd.DataFrame([done.records[name].metrics for _, _, name in found])
        metrics = metrics[[name for name in results.metrics if name in metrics]]
        parts = (
            pd.DataFrame([variant for variant, _, _ in found], dtype="str"),
            runs[["run", "policy", "replication", *results.keys]].reset_index(drop=True),
            metrics.astype(results.runs.dtypes[metrics.columns]),
        )
        return pd.concat(parts, axis=1)


def plan_checks(results: Results, planned: Sequence[Planned], opened: Session) -> Checks | None:
    """None where no policies are compared. All cases must have finished, to line up with the summary."""
    leaders = [planned[row] for row in pick.champions(results, pick.main_world(results)).index]
    if len(leaders) < 2:
        return None
    own, *others = _variants(leaders[0].config.choice)
    if not others:
        return None
    checks = Checks(own, [task for leader in leaders for task in leader.runs])
    for variant, leader in product(others, leaders):
        try:
            scenario = _scenario(leader, _changes(own, variant), opened)
        except InputError as error:
            checks.refuse(leader.case.label, variant, str(error))
            continue
        setting = opened.runner.setting(scenario, leader.case.label)
        for run in leader.runs[: max(math.ceil(len(leader.runs) / 3), FEWEST_REPLICATIONS)]:
            name = f"check-{run.name}-{variant.customers}-{variant.demand}"
            checks.tasks[name] = Task(name, setting, run.replication), variant, run.name
    return checks


def _variants(choice: Choice) -> Iterator[Variant]:
    """The config's own first. A table of appetites is the truth; only two choice models differ in evenness alone."""
    if choice.appetite is not None:
        customers = ["stated"]
    else:
        own = next((name for name, value in CUSTOMERS.items() if value == choice.sensitivity), "stated")
        customers = list(dict.fromkeys([own, *CUSTOMERS]))
    evenness = next((name for name, model in DEMANDS.items() if model == choice.model), None)
    demands = ["stated"] if evenness is None else list(dict.fromkeys([evenness, *DEMANDS]))
    return (Variant(*pair) for pair in product(customers, demands))


def _changes(own: Variant, variant: Variant) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    if variant.customers != own.customers:
        keys["choice.sensitivity"] = CUSTOMERS[variant.customers]
    if variant.demand != own.demand:
        keys["choice.model"] = DEMANDS[variant.demand]
    return keys


def _scenario(leader: Planned, changes: dict[str, Any], opened: Session) -> Scenario:
    """Policies aim at the same objective throughout, and one that refuses the changes stops no other."""
    others = {f"policies.{label}": "none" for label in leader.config.policies if label != leader.case.label}
    scenario = opened.builder.build(
        leader.case.config.changed(changes | others | {"objective": leader.config.objective})
    )
    if leader.config.choice.is_measured:
        return replace(scenario, market=leader.market)  # It serves any customers, and the workers have it already.
    return scenario
