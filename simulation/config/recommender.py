"""The `recommender` section."""

from typing import Literal

from simulation.config.fields import Section


class Recommender(Section):
    name: Literal["svd", "user_knn", "item_knn", "popular", "random", "als"] | None = None
    """The model. The default is `svd` for ratings and `als` for a log."""
