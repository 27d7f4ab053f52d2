"""The `recommender` section."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from simulation.config.fields import NonNegative, Positive, PositiveCount, Section

Name = Literal["svd", "user_knn", "item_knn", "popular", "random", "als"]
NEED_RATINGS: tuple[Name, ...] = ("svd", "user_knn", "item_knn")
DEFAULTS: dict[str, dict[str, float]] = {
    "svd": {"factors": 100, "epochs": 20, "learning_rate": 0.005, "regularisation": 0.025},
    "als": {"factors": 64, "epochs": 15, "regularisation": 10.0},
    "user_knn": {"neighbours": 400},
    "item_knn": {"neighbours": 200},
    "popular": {},
    "random": {},
}


class Recommender(Section):
    name: Name | None = None
    """The model. The default is `svd` for ratings and `als` for a log."""
    factors: Annotated[PositiveCount, Field(le=2000)] | None = None
    """`svd` (100) and `als` (64): the length of each user's and item's vector."""
    epochs: Annotated[PositiveCount, Field(le=10_000)] | None = None
    """`svd` (20) and `als` (15): passes over the history."""
    learning_rate: Positive | None = None
    """`svd` (0.005): the size of a gradient step."""
    regularisation: NonNegative | None = None
    """`svd` (0.025) and `als` (10): the penalty on large vectors."""
    neighbours: Annotated[PositiveCount, Field(le=10_000)] | None = None
    """`user_knn` (400) and `item_knn` (200): how many of the most similar are kept."""

    @model_validator(mode="after")
    def _settings_apply(self) -> Self:
        for key in self.settings():
            if self.name is not None and key not in DEFAULTS[self.name]:
                takes = ", ".join(DEFAULTS[self.name]) or "no settings"
                raise ValueError(f"gives {key}, but {self.name} takes {takes}")
        return self

    def settings(self) -> dict[str, float]:
        """Those that were given."""
        return self.model_dump(exclude={"name"}, exclude_none=True)
