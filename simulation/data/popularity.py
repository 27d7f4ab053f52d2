"""How popular and how mainstream each item is, and how mainstream each user's taste."""

import math

import numpy as np
from numpy.typing import NDArray

from simulation.data.dataset import History

FEWEST_RATINGS = 5
HEAD_SHARE = 0.8


def popularity(history: History, items: int) -> NDArray[np.float64]:
    """Ratings per item, or a log's rows per item."""
    return np.bincount(history.items, history.counts, items).astype(np.float64)


def activity(history: History) -> NDArray[np.float64]:
    """Ratings per user, or a log's rows per user."""
    return user_sums(history, np.ones(len(history.items)) if history.counts is None else history.counts)


def user_sums(history: History, values: NDArray[np.generic]) -> NDArray[np.float64]:
    """The sum over each user's entries."""
    return np.bincount(history.users(), values, len(history.offsets) - 1).astype(np.float64)


def tail(counts: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Items outside the head: the fewest most popular items that hold 80% of the history."""
    order = np.argsort(-counts, kind="stable")
    before = np.cumsum(counts[order]) - counts[order]
    in_tail = np.empty(len(counts), bool)
    in_tail[order] = before >= HEAD_SHARE * counts.sum() - 1e-9
    return in_tail


def stars(history: History) -> NDArray[np.float64]:
    """The ratings, mapped onto 1 to 5: linearly, or by their logarithm if they are skewed."""
    assert history.ratings is not None and history.scale is not None
    lowest, highest = history.scale
    if history.ceiling is not None:
        above = np.clip(history.ratings.astype(np.float64), lowest, history.ceiling) - lowest
        return 1 + 4 * np.log1p(above) / np.log1p(history.ceiling - lowest)
    return 1 + 4 * (history.ratings.astype(np.float64) - lowest) / (highest - lowest)


def from_stars(history: History, predicted: NDArray[np.float32]) -> NDArray[np.float32]:
    """The reverse of `stars`."""
    assert history.scale is not None
    lowest, highest = history.scale
    if history.ceiling is not None:
        return lowest + np.expm1((predicted - 1) * (math.log1p(history.ceiling - lowest) / 4))
    return predicted if history.scale == (1, 5) else lowest + (predicted - 1) * ((highest - lowest) / 4)


def rating_moments(history: History, items: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each item's mean and population variance, in stars."""
    ratings, counts = stars(history), np.maximum(popularity(history, items), 1)
    mean = np.bincount(history.items, ratings, items) / counts
    return mean, np.bincount(history.items, (ratings - mean[history.items]) ** 2, items) / counts


def mainstream_score(mean: NDArray[np.float64], variance: NDArray[np.float64]) -> NDArray[np.float64]:
    """Eq. 4.12."""
    return 1 / (mean * (variance + 1) ** 2)


def item_mainstream(history: History, items: int) -> NDArray[np.float64]:
    """m_i. For a log it is the popularity percentile, with ties at their middle."""
    counts = popularity(history, items)
    if history.ratings is None:
        ordered = np.sort(counts)
        return (np.searchsorted(ordered, counts, "left") + np.searchsorted(ordered, counts, "right")) / (2 * items)
    mean, variance = rating_moments(history, items)
    known = counts >= (FEWEST_RATINGS if counts.max() >= FEWEST_RATINGS else 1)
    scores = mainstream_score(mean[known], variance[known])
    mainstream = np.full(items, scores.mean())
    mainstream[known] = scores
    return mainstream


def user_mainstream(history: History | None, mainstream: NDArray[np.float64], users: int) -> NDArray[np.float64]:
    """m_u (Eq. 4.13): the mean over what the user liked, or else had, or else over the catalogue."""
    taste = np.full(users, mainstream.mean())
    if history is not None:
        everything = np.ones(len(history.items), bool)
        for chosen in (everything, everything if history.ratings is None else liked(history)):
            counts = user_sums(history, chosen)
            np.divide(user_sums(history, mainstream[history.items] * chosen), counts, out=taste, where=counts > 0)
    return taste


def liked(history: History) -> NDArray[np.bool_]:
    """Ratings of 4 stars or more."""
    return stars(history) >= 4 - 1e-6  # Ratings are stored in single precision.
