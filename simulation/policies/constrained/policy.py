"""`constrained`'s settings."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from simulation.config.fields import NOT_BOOL, NonNegative, Number, Section, Share
from simulation.config.policies import NEEDS_HISTORY, Policy, Problem
from simulation.errors import suggest

if TYPE_CHECKING:
    from simulation.config import Config
    from simulation.data.dataset import Dataset
    from simulation.engine import Ranker, Shop
    from simulation.scenario import Scenario

LARGEST = 1e50


class Limit(Section):
    column: str
    """A numeric column of the item table."""
    min: Number | None = None
    """The least weighted mean of that column."""
    max: Number | None = None
    """The greatest weighted mean of that column."""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if not self.given("min", "max"):
            raise ValueError("needs min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("has min above max")
        return self


class Constrained(Policy):
    name: Literal["constrained"]
    pressure: Literal["probability", "stock", "none"] = "probability"
    """What the stock constraint sees."""
    alpha: Share = 0.5
    """α: at 0 any candidate may move up, at 1 only the relevant ones."""
    c: NonNegative = 0.5
    """The pressure above which an item is held back."""
    beta: Annotated[float, Field(gt=0, allow_inf_nan=True), NOT_BOOL] | None = None
    """β: the long-tail budget, as a multiple of the user's own mainstream score."""
    limits: list[Limit] = []
    """Further linear limits on the weights."""

    @property
    def reads_relevant(self) -> bool:
        return self.pressure != "none"

    def tuning_ranges(self) -> dict[str, tuple[float, float]]:
        ranges: dict[str, tuple[float, float]] = {} if self.pressure == "none" else {"alpha": (0, 1), "c": (0, 1)}
        if self.beta is not None or self.pressure == "none":
            ranges["beta"] = 0.4, 1.6
        return ranges

    def effort(self, visits: float) -> float:
        return super().effort(10 * visits if self.limits else visits)

    def conflicts(self, config: Config) -> Iterator[Problem]:
        # An item table may give the mainstream scores; that is checked once it is read.
        if self.beta is not None and config.lacks_history and config.data.items is None:
            yield "beta", NEEDS_HISTORY

    def check_data(self, dataset: Dataset) -> Iterator[Problem]:
        if self.beta is not None and dataset.history is None and "mainstream" not in dataset.attributes:
            yield "beta", "needs data.history, or a mainstream column in data.items."
        for column in {*(limit.column for limit in self.limits), *(["mainstream"] if self.beta else [])}:
            if max(map(abs, dataset.attributes.get(column, {}).values()), default=0) > LARGEST:
                yield "", f"reads '{column}' in data.items, which has values past {LARGEST:g}. Rescale the column."
        for limit in self.limits:
            if limit.column not in dataset.attributes:
                cure = suggest(limit.column, dataset.attributes) if dataset.attributes else "Add data.items."
                yield "limits", f"names '{limit.column}', which is not a numeric column of the item table. {cure}"

    def check_scenario(self, scenario: Scenario) -> Iterator[Problem]:
        import numpy as np

        market = scenario.market
        for limit in self.limits:
            blank = np.isnan(market.attribute(limit.column))[market.candidates.items]
            if blank.any():
                item = market.items[market.candidates.items[blank.argmax()]]
                yield "limits", f"names '{limit.column}', which data.items leaves blank for '{item}'."

    def start(self, shop: Shop, prepared: None) -> Ranker:
        from simulation.policies.constrained.ranker import ranker

        if not self.limits:
            return ranker(self, shop)
        from simulation.policies.constrained.limits import with_limits

        return with_limits(ranker(self, shop), self.limits, shop)

    def columns(self, shop: Shop) -> dict[str, float]:
        """The mean of each limited column over the slots shown."""
        import numpy as np

        exposure, market = shop.state.items["exposure"], shop.scenario.market
        sums = {limit.column: (exposure * np.nan_to_num(market.attribute(limit.column))).sum() for limit in self.limits}
        return {f"shown_{name}": total / exposure.sum() if exposure.any() else np.nan for name, total in sums.items()}
