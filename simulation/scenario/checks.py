"""Mistakes in a config that only show once its files are read."""

import numpy as np

from simulation.clock import TICKS_PER_DAY
from simulation.config import Config
from simulation.config.experiment import MAX_VISITS
from simulation.config.policies import Constrained
from simulation.data.dataset import Dataset
from simulation.errors import suggest
from simulation.scenario.files import Files
from simulation.scenario.scenario import Scenario

MAX_CANDIDATES = 500_000_000


def check_before_fitting(config: Config, dataset: Dataset, files: Files) -> None:
    named = {f"stock.releases.{item}": item for item in config.stock.releases}
    named |= {f"arrivals.surges.{at}.item": s.item for at, s in enumerate(config.arrivals.surges) if s.item}
    for key, item in named.items():
        if item not in dataset.items and item not in files.new_items:
            examples = ", ".join(map(repr, dataset.items[:3]))
            raise config.error(key, f"names '{item}', which is not in the catalogue. Its ids are like {examples}.")
    if dataset.candidates is None and len(dataset.users) * min(config.candidates, len(dataset.items)) > MAX_CANDIDATES:
        raise config.error(
            "candidates", f"is {config.candidates}, which passes the limit of {MAX_CANDIDATES:,} in all."
        )
    if files.visits is not None and files.visits[0][0] >= config.days * TICKS_PER_DAY:
        first = files.visits[0][0] / TICKS_PER_DAY
        raise config.error(
            "arrivals.file",
            f"starts on day {first:g}, after the run ends. Count days from 0, give dates, or raise days.",
        )
    for label, policy in config.policies.items():
        if not isinstance(policy, Constrained):
            continue
        if policy.beta is not None and dataset.history is None and "mainstream" not in dataset.attributes:
            raise config.error(f"policies.{label}.beta", "needs data.history, or a mainstream column in data.items.")
        for limit in policy.limits:
            if limit.column not in dataset.attributes:
                cure = suggest(limit.column, dataset.attributes) if dataset.attributes else "Add data.items."
                raise config.error(
                    f"policies.{label}.limits",
                    f"names '{limit.column}', which is not a numeric column of the item table. {cure}",
                )


def check_scenario(scenario: Scenario) -> None:
    config, market = scenario.config, scenario.market
    if not len(market.candidates.items):
        raise config.error("exclude_history", "leaves no user a candidate. Set it to false.")
    surging = {surge.item for surge in config.arrivals.surges}
    busy = max(scenario.profile(item)[1][-1] for item in {None, *surging})
    visits = scenario.profile()[1][-1] * scenario.per_day
    if visits + busy * scenario.direct_demand.sum() > MAX_VISITS:
        key = "arrivals" if visits > MAX_VISITS else "direct"
        raise config.error(key, f"brings more than the limit of {MAX_VISITS:,} customers in a run. Lower it, or days.")
    if scenario.files.on_loan is not None:
        owned = scenario.copies.copy()
        owned[[market.item_numbers[item] for item in config.stock.releases]] = 0
        out = np.bincount(scenario.files.on_loan[0], minlength=len(owned))
        if (over := out > owned).any():
            at = over.argmax()
            raise config.error(
                "stock.on_loan", f"has {out[at]} of '{market.items[at]}' out, but {owned[at]} are owned."
            )
    for label, policy in config.policies.items():
        for limit in policy.limits if isinstance(policy, Constrained) else ():
            blank = np.isnan(market.attribute(limit.column))[market.candidates.items]
            if blank.any():
                item = market.items[market.candidates.items[blank.argmax()]]
                raise config.error(
                    f"policies.{label}.limits", f"names '{limit.column}', which data.items leaves blank for '{item}'."
                )


def notes_on(scenario: Scenario) -> list[str]:
    """What a user would want to know, though it is no mistake."""
    notes = []
    if scenario.files.visits is not None and scenario.replay is not None:
        last, days = scenario.files.visits[0][-1] / TICKS_PER_DAY, scenario.config.days
        if late := len(scenario.files.visits[0]) - len(scenario.replay[0]):
            notes.append(
                f"{late:,} replayed visits fall after day {days:g} and are left out; the last is on day {last:.1f}."
            )
        elif last < 0.8 * days:
            notes.append(f"The replayed visits end on day {last:.1f}, but the run lasts {days:g} days.")
    return notes
