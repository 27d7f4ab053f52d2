"""The `fit` section."""

from typing import Annotated

from pydantic import Field

from simulation.config.fields import NOT_BOOL, Section

Steered = Annotated[float, Field(ge=0, le=0.95), NOT_BOOL]


class Fit(Section):
    steered: Steered | None = None
    """The share of demand that the recommender steers. The default is 1 − `direct.share`, or else 0.2."""
    steered_range: tuple[Steered, Steered] | None = None
    """A low and a high share at which to compare the policies. The default is half and double."""
    holdout: Annotated[float, Field(gt=0, le=0.5), NOT_BOOL] = 0.25
    """The last share of the log's days, which the backtest predicts."""
