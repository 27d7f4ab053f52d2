"""What runs need to know of the users and the items, without the history itself."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from simulation.compiled import Floats
from simulation.data import popularity as measures
from simulation.data.dataset import Candidates, Dataset
from simulation.recommenders import Appetite
from simulation.recommenders.learner import Learner
from simulation.recommenders.truth import Truth


@dataclass(frozen=True)
class Market:
    """Measures that need a history are None without one."""

    users: NDArray[np.object_]
    items: NDArray[np.object_]
    candidates: Candidates
    titles: dict[str, str]
    attributes: dict[str, dict[str, float]]
    paid: dict[str, float] = field(default_factory=dict)
    """By item id: the mean price in a log of sales."""
    popularity: Floats | None = None
    activity: Floats | None = None
    in_tail: NDArray[np.bool_] | None = None
    tail_taste: Floats | None = None
    """The share of each user's history in the tail; -1 for a user without one."""
    mainstream: Floats | None = None
    mainstream_taste: Floats | None = None
    appetite: Appetite | None = None
    """Where it is to be measured, and the recommender is not retrained."""
    learner: Learner | None = None
    """Where the recommender is retrained."""
    truth: Truth | None = None
    """Then it takes the place of `appetite`."""
    branches: NDArray[np.object_] | None = None
    """Their names, where `items` are the shelves of several. See branches.py."""

    @classmethod
    def of(cls, dataset: Dataset, candidates: Candidates) -> Self:
        market = cls(dataset.users, dataset.items, candidates, dataset.titles, dataset.attributes, dataset.paid)
        history, mainstream = dataset.history, None
        if history is not None:
            popularity, activity = (measures.popularity(history, len(dataset.items)), measures.activity(history))
            in_tail = measures.tail(popularity)
            from_tail = measures.user_sums(
                history, in_tail[history.items] * (1 if history.counts is None else history.counts)
            )
            taste = np.divide(from_tail, activity, out=np.full(len(activity), -1.0), where=activity > 0)
            market = replace(market, popularity=popularity, activity=activity, in_tail=in_tail, tail_taste=taste)
            mainstream = measures.item_mainstream(history, len(dataset.items))
        if "mainstream" in dataset.attributes:
            given = market.attribute("mainstream")
            mainstream = np.where(np.isnan(given), np.mean(list(dataset.attributes["mainstream"].values())), given)
        if mainstream is None:
            return market
        taste = measures.user_mainstream(history, mainstream, len(dataset.users))
        return replace(market, mainstream=mainstream, mainstream_taste=taste)

    def widened(self, users: NDArray[np.object_], items: NDArray[np.object_]) -> Self:
        """With further users and items, which have no history and no scores."""
        if not len(users) and not len(items):
            return self

        def padded(values: NDArray | None, added: NDArray[np.object_], fill: float) -> NDArray | None:
            return None if values is None else np.pad(values, (0, len(added)), constant_values=fill)

        usual = 0.0 if self.mainstream is None else float(self.mainstream.mean())
        return replace(
            self,
            users=np.concatenate((self.users, users)),
            items=np.concatenate((self.items, items)),
            candidates=replace(self.candidates, offsets=np.pad(self.candidates.offsets, (0, len(users)), "edge")),
            popularity=padded(self.popularity, items, 0),
            activity=padded(self.activity, users, 0),
            in_tail=padded(self.in_tail, items, True),
            tail_taste=padded(self.tail_taste, users, -1),
            mainstream=padded(self.mainstream, items, usual),
            mainstream_taste=padded(self.mainstream_taste, users, usual),
        )

    def attribute(self, name: str) -> Floats:
        """A numeric column of the item table, with NaN where an item has no value."""
        if not (values := self.attributes.get(name)):
            return np.full(len(self.items), np.nan)
        return np.array([values.get(item, np.nan) for item in self.items.tolist()])

    @cached_property
    def item_numbers(self) -> dict[str, int]:
        return {item: number for number, item in enumerate(self.items.tolist())}

    @cached_property
    def widest(self) -> int:
        """The most candidates that any user has."""
        return int(np.diff(self.candidates.offsets).max())
