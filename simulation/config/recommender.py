"""The `recommender` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, WithJsonSchema, model_validator

from simulation.config.fields import NOT_BOOL, Count, Duration, NonNegative, Positive, PositiveCount, Section
from simulation.config.own import IMPORT_PATH, code_or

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
SETTINGS = {key for settings in DEFAULTS.values() for key in settings}
_NAME_SCHEMA = WithJsonSchema({"anyOf": [{"enum": list(DEFAULTS)}, IMPORT_PATH.json_schema]})


class Recommender(Section):
    name: Annotated[Any, code_or(DEFAULTS, "recommender", "fit"), _NAME_SCHEMA] | None = None
    """A built-in model, or your own. The default is `svd` for ratings and `als` for a log."""
    options: dict[str, Any] = {}
    """Keyword arguments for your own class."""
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
    retrain_days: Duration | None = None
    """Fit again this often in a run, on the history plus what has been served."""
    new_slots: Count | None = None
    """With `retrain_days`: the places in each list that go to newly released items. The default is 1."""
    history_share: Annotated[float, Field(gt=0, le=1), NOT_BOOL] | None = None
    """With `retrain_days`: how much of the history it sees. The default is half where appetites are fitted to it."""

    @model_validator(mode="after")
    def _settings_apply(self) -> Self:
        for key in self.settings():
            if self.is_own:
                raise ValueError(f"gives {key}, which is for a built-in model; put your own model's under options")
            if self.name is not None and key not in DEFAULTS[self.name]:
                takes = ", ".join(DEFAULTS[self.name]) or "no settings"
                raise ValueError(f"gives {key}, but {self.name} takes {takes}")
        if self.options and not self.is_own:
            raise ValueError("has options, which are for a model of your own; write a built-in one's beside its name")
        if self.retrain_days is None and (keys := self.given("new_slots", "history_share")):
            raise ValueError(f"gives {keys[0]}, which needs retrain_days")
        return self

    @property
    def is_own(self) -> bool:
        return self.name is not None and not (isinstance(self.name, str) and self.name in DEFAULTS)

    def settings(self) -> dict[str, float]:
        """Those of a built-in model that were given."""
        return self.model_dump(include=SETTINGS, exclude_none=True)
