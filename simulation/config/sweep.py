"""Expand a config into cases: each policy at each point of the keys that affect it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from simulation.config.document import leading_name, plain
from simulation.config.experiment import Config
from simulation.config.fields import is_frame
from simulation.config.own import is_code
from simulation.errors import InputError, suggest

MAX_CASES = 20_000
MAX_RUNS = 200_000


@dataclass(frozen=True)
class Case:
    label: str
    point: dict[str, Any]
    """The swept keys that affect this policy, with their values."""
    config: Config


def cases_of(config: Config) -> list[Case]:
    """Keys and values are sorted, so the order in which a sweep is written changes nothing."""
    axes = sweep_axes(config)
    base = config.changed({"sweep": {}}) if config.sweep else config
    cases = []
    for label, own in axes.items():
        for values in product(*own.values()):
            point = dict(zip(own, values, strict=True))
            cases.append(Case(label, point, _at(base, point) if point else base))
    if (runs := sum(case.config.replications for case in cases)) > MAX_RUNS:
        raise config.error("replications", f"makes {runs:,} runs in all, which passes the limit of {MAX_RUNS:,}.")
    return cases


def sweep_axes(config: Config) -> dict[str, dict[str, list[Any]]]:
    """For each policy, the swept keys that affect it, with their values. It checks all but the points themselves."""
    sweep = {key: _values(config, key) for key in sorted(config.sweep)}
    axes = {label: {key: sweep[key] for key in sweep if _affects(config, key, label)} for label in config.policies}
    count = sum(prod(map(len, own.values())) for own in axes.values())
    if count > MAX_CASES:
        raise config.error(
            "sweep", f"has {count:,} points, which passes the limit of {MAX_CASES:,}. Try shelfsim tune."
        )
    for key in sweep:
        if not any(key in own for own in axes.values()):
            raise config.error(f"sweep.{key}", "affects no policy; only constrained with a pressure reads it.")
    return axes


def policy_of(key: str, labels: Mapping[str, Any]) -> str | None:
    """The policy that a dotted key belongs to, if any."""
    return leading_name(key.removeprefix("policies."), labels) if key.startswith("policies.") else None


def is_shared(key: str) -> bool:
    """Whether a dotted key sets the world that all policies face, as opposed to how one of them ranks."""
    return key.partition(".")[0] not in ("policies", "relevant")


def as_cell(value: Any) -> Any:
    """A swept value as it stands in a table."""
    if isinstance(value, dict | list):
        return json.dumps(plain(value, "sweep"), default=as_cell, ensure_ascii=False, sort_keys=True)
    if is_code(value, "fit"):
        return getattr(value, "__name__", type(value).__name__)
    return str(value) if isinstance(value, Path) else value


def _at(config: Config, point: dict[str, Any]) -> Config:
    try:
        return config.changed(point)
    except InputError as error:
        where = ", ".join(f"{key}={as_cell(value)}" for key, value in point.items())
        raise InputError(f"{config.error('sweep', f'fails at {where}:')}\n{error}") from None


def _values(config: Config, key: str) -> list[Any]:
    section, values = key.partition(".")[0], config.sweep[key]
    if section in ("sweep", "bound", "checks", "events", "lists", "metrics", "tune", "plan", "fit", "evaluate"):
        raise config.error(f"sweep.{key}", "changes no run, so it cannot be swept. Set it once, outside the sweep.")
    if section == "policies" and policy_of(key, config.policies) is None:
        cure = suggest(key.removeprefix("policies.").partition(".")[0], config.policies)
        raise config.error(f"sweep.{key}", f"names no policy. {cure}")
    if any(map(is_frame, values)):
        raise config.error(f"sweep.{key}", "holds frames, which a table cannot name. Save them, and sweep the paths.")
    cells = [as_cell(value) for value in values]
    if len(set(cells)) < len(cells):
        raise config.error(f"sweep.{key}", "has a value twice. Give each once; replications repeats a run.")
    return sorted(values, key=lambda value: (0, value) if isinstance(value, int | float) else (1, str(as_cell(value))))


def _affects(config: Config, key: str, label: str) -> bool:
    if key.startswith("policies."):
        return policy_of(key, config.policies) == label
    if key.partition(".")[0] != "relevant":
        return True
    policy = config.policies[label]
    may_change = any(f"policies.{label}{part}" in config.sweep for part in ("", ".name", ".pressure"))
    return may_change or policy.reads_relevant
