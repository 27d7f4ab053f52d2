"""The `data` section, and the options that every input file takes."""

from typing import Literal, Self

from pydantic import model_validator

from simulation.config.fields import Count, Id, Number, PositiveCount, Section, Source


class Reading(Section):
    """How to read a table where the file itself does not say. Those under `data` serve every file."""

    columns: dict[str, Id] = {}
    """Column names that are not recognised, such as `{user: CustomerID}`."""
    encoding: str | None = None
    """The text encoding, if it is not UTF-8, UTF-16 or Windows-1252."""


class Synthetic(Section):
    users: PositiveCount = 2000
    """Users in the generated ratings."""
    items: PositiveCount = 1000
    """Items in the generated catalogue."""
    ratings_per_user: Count = 60
    """The mean number of ratings."""


class Data(Reading):
    ratings: Source | None = None
    """A table of user, item and rating."""
    scores: Source | None = None
    """A table of user, item and score from your own recommender."""
    log: Source | None = None
    """A table of user and item: loans or sales, without ratings."""
    movielens: Literal["100k", "1m", "25m"] | None = None
    """A MovieLens data set to download and cache."""
    synthetic: Synthetic | None = None
    """A generated catalogue. It is used when no other source is given."""
    history: Source | None = None
    """With `scores`: what each user has had, with or without ratings."""
    items: Source | None = None
    """A table of items, with titles, costs or other columns."""
    scale: tuple[Number, Number] | None = None
    """The lowest and highest possible rating."""
    exclude_items: list[Id] = []
    """Items to drop from every table, such as postage."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        self.require_one("ratings", "scores", "log", "movielens", "synthetic", optional=True)
        if self.history is not None and self.scores is None:
            raise ValueError("gives history without scores; name that file as ratings or log instead")
        return self
