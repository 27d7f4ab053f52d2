"""The `plan` section."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from simulation.config.fields import NOT_BOOL, Count, Duration, Id, NonNegative, Positive, Section


class Plan(Section):
    spend: NonNegative | None = None
    """Buy only, for this much: copies, or money where items have costs. The default is all that is worthwhile."""
    budget: Positive | None = None
    """In place of `spend`: the best whole stock for this much, today's included."""
    served_share: Annotated[float, Field(gt=0, lt=1), NOT_BOOL] | None = None
    """In place of `spend`: the least stock that serves this share at once."""
    mean_wait_days: Duration | None = None
    """In place of `spend`, where people wait: the least stock that keeps the mean wait to this."""
    keep: bool = False
    """Today's copies stay, whatever the target."""
    worthwhile: Positive = 3.0
    """A copy of average cost is worth buying if it adds this many loans a year."""
    budget_in: Literal["copies", "money"] | None = None
    """Count `spend` and `budget` in copies even where items have costs."""
    min_copies: Count = 0
    """A floor for every item."""
    policy: Id | None = None
    """The label of the policy to plan for, by simulation. The default is the first, or after `fit` none."""

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        self.require_one("spend", "budget", "served_share", "mean_wait_days", optional=True)
        return self

    @property
    def is_spending(self) -> bool:
        """Whether the question is what to buy, with or without a sum."""
        return not self.given("budget", "served_share", "mean_wait_days")

    @property
    def buys_only(self) -> bool:
        return self.keep or self.is_spending
