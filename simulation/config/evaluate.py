"""The `evaluate` section."""

from typing import Annotated

from pydantic import Field

from simulation.config.fields import NOT_BOOL, Positive, PositiveCount, Section
from simulation.config.recommender import Name


class Evaluate(Section):
    holdout: Annotated[float, Field(gt=0, lt=1), NOT_BOOL] = 0.2
    """The share of the history that is held out, at random."""
    recommenders: Annotated[list[Name], Field(min_length=1)] | None = None
    """The default is all that suit the data."""
    betas: Annotated[list[Positive], Field(max_length=100)] = [1.2, 1.0, 0.8, 0.6]
    """Long-tail budgets to try, beside none."""
    popular: PositiveCount = 100
    """How many items count as popular in Figure 4.6."""
    min_ratings: PositiveCount = 50
    """The training ratings that an item needs to count as popular."""
