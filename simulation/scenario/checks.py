"""Mistakes in a config that only show once its files are read."""

from collections.abc import Callable, Iterable

import numpy as np

from simulation.clock import TICKS_PER_DAY
from simulation.config import Config
from simulation.config.experiment import MAX_VISITS
from simulation.config.policies import Policy, Problem
from simulation.data.dataset import Dataset
from simulation.scenario.files import Files
from simulation.scenario.scenario import Scenario
from simulation.scenario.sizes import LARGEST_LOG, USUAL_LOG, expected_direct, expected_events, expected_visits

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
    _refuse(config, lambda policy: policy.check_data(dataset))


def check_scenario(scenario: Scenario) -> None:
    config, market = scenario.config, scenario.market
    if not len(market.candidates.items):
        raise config.error("exclude_history", "leaves no user a candidate. Set it to false.")
    visits = expected_visits(scenario)
    if visits + expected_direct(scenario) > MAX_VISITS:
        key = "arrivals" if visits > MAX_VISITS else "direct"
        raise config.error(key, f"brings more than the limit of {MAX_VISITS:,} customers in a run. Lower it, or days.")
    for key, rows in (("events", expected_events(scenario)), ("lists", visits * config.list_length)):
        if getattr(config, key) and rows > LARGEST_LOG:
            raise config.error(
                key, f"would log about {rows:,.0f} rows a run, past the limit of {LARGEST_LOG:,}. Shorten the run."
            )
    if scenario.objective != "value" and scenario.rewards is None:
        needed = "a price column" if scenario.objective == "revenue" else "price and cost columns"
        raise config.error("objective", f"is {scenario.objective}, which needs {needed} in data.items.")
    if scenario.prices is not None and scenario.objective in ("revenue", "margin") and (scenario.prices < 0).any():
        at = scenario.prices.argmin()
        raise config.error("data.items", f"gives '{market.items[at]}' a price of {scenario.prices[at]:g}, below 0.")
    if scenario.files.on_loan is not None:
        owned = scenario.copies.copy()
        owned[[market.item_numbers[item] for item in config.stock.releases]] = 0
        out = np.bincount(scenario.files.on_loan[0], minlength=len(owned))
        if (over := out > owned).any():
            at = over.argmax()
            raise config.error(
                "stock.on_loan", f"has {out[at]} of '{market.items[at]}' out, but {owned[at]} are owned."
            )
    _refuse(config, lambda policy: policy.check_scenario(scenario))


def _refuse(config: Config, problems: Callable[[Policy], Iterable[Problem]]) -> None:
    for label, policy in config.policies.items():
        for key, problem in problems(policy):
            raise config.error(f"policies.{label}.{key}".rstrip("."), problem)


def notes_on(scenario: Scenario) -> list[str]:
    """What a user would want to know, though it is no mistake."""
    market, notes = scenario.market, []
    if market.appetite is not None:
        notes.append(market.appetite.describe())
    if market.learner is not None and scenario.objective == "value":
        notes.append("Each refit gives gains a new scale, so value compares policies only roughly. Prefer served.")
    if scenario.files.appetites is not None and (unwanted := (scenario.appetites == 0).mean()) > 0.5:
        notes.append(f"choice.appetite gives {unwanted:.0%} of the candidates no appetite, so nobody takes them.")
    for column in {"revenue": ["price"], "margin": ["price", "cost"]}.get(scenario.objective, []):
        if blank := int(np.isnan(scenario.known_prices if column == "price" else market.attribute(column)).sum()):
            notes.append(
                f"{blank:,} of the {len(market.items):,} items have no {column}, and add no {scenario.objective}."
            )
    if scenario.order_sizes.vary and scenario.config.stock.order_size is None:
        mean = scenario.order_sizes.quantities.mean()
        notes.append(
            f"A demand is for one of its item's own quantities in the log, {mean:,.3g} "
            "on average, and stock is in units. To count each as one, set stock.order_size: 1."
        )
    if scenario.config.events is None and (rows := expected_events(scenario)) > USUAL_LOG:
        notes.append(f"No events are kept, as a run has about {rows:,.0f}. To keep them, set events: true.")
    if scenario.files.visits is not None and scenario.replay is not None:
        last, days = scenario.files.visits[0][-1] / TICKS_PER_DAY, scenario.config.days
        if late := len(scenario.files.visits[0]) - len(scenario.replay[0]):
            notes.append(
                f"{late:,} replayed visits fall after day {days:g} and are left out; the last is on day {last:.1f}."
            )
        elif last < 0.8 * days:
            notes.append(f"The replayed visits end on day {last:.1f}, but the run lasts {days:g} days.")
    return notes
