"""The `plan` section."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from simulation.config.fields import NOT_BOOL, Count, Id, Positive, Section


class Plan(Section):
    budget: Positive | None = None
    """The whole stock, today's included: copies, or money where items have costs. The default is today's."""
    budget_in: Literal["copies", "money"] | None = None
    """Count the budget in copies even where items have costs."""
    served_share: Annotated[float, Field(gt=0, lt=1), NOT_BOOL] | None = None
    """Find the least stock that reaches this, in place of a budget."""
    min_copies: Count = 0
    """A floor for every item."""
    policy: Id | None = None
    """The label of the policy to plan for. The default is the first."""

    @model_validator(mode="after")
    def _one_goal(self) -> Self:
        self.require_one("budget", "served_share", optional=True)
        return self
