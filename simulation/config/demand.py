"""Who comes: the `arrivals` and `direct` sections."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from simulation.config.data import Reading
from simulation.config.fields import NOT_BOOL, Day, Duration, Id, NonNegative, Positive, Section, Source


class Surge(Section):
    start_day: Day
    """When the surge begins."""
    days: Duration
    """How long it lasts."""
    factor: Annotated[float, Field(ge=0, le=1000), NOT_BOOL]
    """What demand is multiplied by."""
    item: Id | None = None
    """The item whose appeal surges. Without it, all traffic does."""


class Arrivals(Reading):
    per_day: Positive | None = 500
    """Mean visits per day. The default is from a dated log, or else 500. With `file` it is what `priced` expects."""
    users: Literal["uniform", "activity"] = "uniform"
    """Draw users equally, or in proportion to their history."""
    file: Source | None = None
    """Visits to replay: a table of time (days, or dates) and user."""
    weekdays: Annotated[list[NonNegative], Field(min_length=7, max_length=7)] | None = None
    """Seven weights for traffic, the first for day 0. They are scaled to keep `per_day` the mean."""
    surges: list[Surge] = []
    """Spells of more traffic, or of more appeal for one item."""

    FROM_DATA = ("per_day",)

    @model_validator(mode="before")
    @classmethod
    def _no_default_traffic_in_a_replay(cls, given: Any) -> Any:
        return {"per_day": None, **given} if isinstance(given, dict) and given.get("file") is not None else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.given("per_day", "file"):
            raise ValueError("needs per_day or file")
        if self.weekdays is not None and not any(self.weekdays):
            raise ValueError("has weekdays that are all 0; at least one must be above 0")
        if self.file is not None and (self.weekdays or any(surge.item is None for surge in self.surges)):
            raise ValueError("replays a file, which fixes the traffic; remove weekdays and traffic surges")
        return self


class Direct(Reading):
    share: Annotated[float, Field(ge=0, lt=1), NOT_BOOL] | None = None
    """The share of all demand that is direct, spread by popularity."""
    file: Source | None = None
    """A table of item and per_day."""
    covers: Literal["direct", "all"] = "direct"
    """With `all`, the file holds all demand: what the recommender's own lists bring is taken off it."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        self.require_one("share", "file")
        if self.covers == "all" and self.file is None:
            raise ValueError("has covers: all, which goes with file")
        return self
