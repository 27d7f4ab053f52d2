"""A generated catalogue whose popularity has a long tail, and whose popular items tend to be liked."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from simulation.config.data import Synthetic
from simulation.streams import stream

TASTES = 6
_QUALITIES = "Silent Last Amber Hollow Northern Paper Winter Broken Distant Golden Quiet Salt Iron Hidden Blue Wild"
_THINGS = "Harbour Orchard Signal Atlas Garden Crossing Lantern River Archive Summit Voyage Meadow Tide Bridge Mill"


class Causes(NamedTuple):
    """What generated ratings come from. Row n is the user or item with the id n + 1."""

    appeal: NDArray[np.float64]
    """By item: its chance of being taken, up to a common scale."""
    item_bias: NDArray[np.float64]
    user_bias: NDArray[np.float64]
    tastes: NDArray[np.float64]
    traits: NDArray[np.float64]
    noise: NDArray[np.float64]
    """A rating is both biases, plus tastes · traits, plus normal noise with the item's standard deviation."""


def generate(size: Synthetic, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A table of ratings from 1 to 5, and a table of titles."""
    return _generated(size, seed)[:2]


def causes(size: Synthetic, seed: int) -> Causes:
    return _generated(size, seed)[2]


def _generated(size: Synthetic, seed: int) -> tuple[pl.DataFrame, pl.DataFrame, Causes]:
    rng = stream(seed, "catalogue")
    # Zipf–Mandelbrot: about a third of the items draw 80% of the ratings, as on MovieLens.
    appeal = rng.permutation((np.arange(size.items) + 1 + size.items / 40) ** -1.4)
    fame = np.log(appeal)
    quality = 0.25 * (fame - fame.mean()) / fame.std() + rng.normal(0, 0.35, size.items)
    discord = rng.uniform(0.6, 1.4, size.items)

    mean = min(size.ratings_per_user, size.items / 2)
    counts = np.ceil(mean * rng.lognormal(-0.245, 0.7, size.users)).astype(np.int64)
    users = np.repeat(np.arange(size.users), counts)
    pairs = np.unique(users * size.items + rng.choice(size.items, len(users), p=appeal / appeal.sum()))
    users, items = np.divmod(pairs, size.items)

    item_bias, user_bias = 3.2 + quality, rng.normal(0, 0.3, size.users)
    ratings = item_bias[items] + user_bias[users]
    tastes, traits = np.empty((TASTES, size.users)), np.empty((TASTES, size.items))
    for taste, trait in zip(tastes, traits, strict=True):
        taste[:], trait[:] = rng.normal(0, 0.5, size.users), discord * rng.normal(0, 0.5, size.items)
        ratings += taste[users] * trait[items]
    ratings += rng.normal(0, 0.5, len(pairs)) * discord[items]

    names = rng.permutation([f"The {first} {second}" for first in _QUALITIES.split() for second in _THINGS.split()])
    rounds, which = np.divmod(np.argsort(np.argsort(-quality)), len(names))
    titles = [
        f"{names[at]} {number + 1}" if number else str(names[at]) for number, at in zip(rounds, which, strict=True)
    ]
    return (
        pl.DataFrame({"user": users + 1, "item": items + 1, "rating": np.clip(np.round(ratings), 1, 5)}),
        pl.DataFrame({"item": np.arange(size.items) + 1, "title": titles}),
        Causes(appeal, item_bias, user_bias, tastes.T, traits.T, 0.5 * discord),
    )
