"""A policy made ready for a scenario. This part is shared by all its replications."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from simulation.config import Config
from simulation.config import policies as specs
from simulation.engine import state as codes
from simulation.policies.custom import import_function
from simulation.scenario import Scenario
from simulation.scenario.market import Floats

if TYPE_CHECKING:
    from simulation.policies.constrained.limits import LimitedProgram
    from simulation.policies.priced.pricer import Opening

PRESSURES = {"none": codes.NO_PRESSURE, "probability": codes.PROBABILITY, "stock": codes.STOCK}


@dataclass
class Prepared:
    label: str
    hides: bool
    settings: dict[str, float] = field(default_factory=dict)
    """Fields of the kernel's run record."""
    signal: Floats | None = None
    item_values: Floats | None = None
    user_values: Floats | None = None
    function: Callable[..., Any] | None = None
    limits: "LimitedProgram | None" = None
    opening: "Opening | None" = None


def function_of(config: Config, label: str) -> Callable[..., Any] | None:
    """A user's own policy, imported if it is named by a path; None for a built-in one."""
    policy = config.policies[label]
    if not isinstance(policy, specs.Custom):
        return None
    try:
        return import_function(policy.name, config.folder) if isinstance(policy.name, str) else policy.name
    except Exception as error:
        raise config.error(
            f"policies.{label}.name",
            f"is '{policy.name}', which cannot be imported ({type(error).__name__}: {error}). "
            "Write module:function, with module.py beside the config or installed.",
        ) from error


def prepare(scenario: Scenario, label: str, function: Any = None) -> Prepared:
    """`function` is a user's own policy, from `function_of`."""
    policy = scenario.config.policies[label]
    market, table = scenario.market, scenario.market.candidates
    hides = policy.hide_out_of_stock or isinstance(policy, specs.Balance | specs.Dual | specs.Relative | specs.Priced)
    ready = Prepared(label, hides)
    match policy:
        case specs.Constrained():
            relevant = scenario.config.relevant
            by_score = relevant.min_score is not None
            ready.settings = {
                "policy": codes.IN_PYTHON if policy.limits else codes.CONSTRAINED,
                "pressure": PRESSURES[policy.pressure],
                "alpha": policy.alpha,
                "c": policy.c,
                "beta": policy.beta or np.inf,
                "top": 0 if by_score else relevant.top or 20,
                "min_gain": table.gain_of(relevant.min_score or 0),
            }
            ready.item_values, ready.user_values = market.mainstream, market.mainstream_taste
            if policy.limits:
                from simulation.policies.constrained.limits import LimitedProgram

                ready.limits = LimitedProgram(policy.limits, market)
        case specs.Balance():
            ready.settings = {"policy": codes.BALANCE, "strength": policy.strength}
        case specs.Dual():
            ready.settings = {"policy": codes.DUAL, "step": policy.step, "target": policy.target}
        case specs.Relative():
            ready.settings = {"policy": codes.RELATIVE}
            users = len(market.users) - len(scenario.files.new_users)
            ready.signal = policy.strength * np.bincount(table.items, table.gains, len(market.items)) / users
        case specs.Xquad():
            assert market.in_tail is not None
            ready.settings = {"policy": codes.XQUAD, "strength": policy.weight}
            ready.item_values, ready.user_values = market.in_tail.astype(np.float64), market.tail_taste
        case specs.Priced():
            from simulation.policies.priced.pricer import Opening

            ready.settings = {"policy": codes.PRICED, "review_at": 0} | _loan_ages(scenario)
            ready.item_values, ready.opening = scenario.appeal, Opening.of(scenario)
        case specs.Custom():
            ready.settings = {"policy": codes.IN_PYTHON}
            ready.function = partial(function, **policy.options) if policy.options else function
    return ready


def _loan_ages(scenario: Scenario) -> dict[str, float]:
    """The mean age of a loan under way, and the copies that a tick of further age is worth.

    Age says nothing about the return of an exponential loan, and everything about that of a fixed one.
    """
    if not scenario.mean_loan:
        return {}
    mean = scenario.loan_lengths.mean()
    variation = scenario.loan_lengths.std() / mean
    return {"usual_age": mean * (1 + variation**2) / 2, "regularity": (1 - variation) * (variation < 0.95) / mean}
