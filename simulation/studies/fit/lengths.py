"""How long each item's loans last, and which open loans will never come back."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import CensoredData, ecdf

from simulation.compiled import Floats
from simulation.studies.fit.log import Flags, Log, sums
from simulation.studies.fit.shrinkage import Prior

QUANTILES, MOST_LOANS, MOST_ROWS = 2000, 100_000, 300_000
# An open loan is lost once it has lasted this many of its item's mean loans, and this many days...
LOST_AFTER_LOANS, LOST_AFTER_DAYS = 5, 30
# ...unless this share of loans like it last as long.
USUAL_SHARE = 0.25
# Items are alike if their mean loans are within this factor. Under this spread of logarithms, all are.
ALIKE, LEAST_SPREAD = 3, 0.1


@dataclass(frozen=True)
class Lengths:
    means: Floats
    """In days, by shelf."""
    kinds: NDArray[np.intp]
    shapes: Floats
    """For each kind of shelf, equally likely lengths with a mean of 1."""
    lost: Flags
    """By row."""

    def table(self, log: Log) -> pd.DataFrame:
        """Equally likely lengths, as `stock.loan_days.file` takes them: by item, if items differ."""
        if np.ptp(self.means) == 0:
            return pd.DataFrame({"days": (self.means[0] * self.shapes[0]).round(6)})
        firsts = np.flatnonzero(~log.shelves["item"].duplicated())
        days = self.equally_likely(firsts)
        items = log.shelves["item"].to_numpy()[firsts].repeat(days.shape[1])
        return pd.DataFrame({"item": items, "days": days.ravel().round(5)})

    def equally_likely(self, shelves: NDArray[np.intp]) -> Floats:
        """A row of lengths for each of those shelves; fewer in each, the more shelves there are."""
        each = max(count for count in (4, 10, 20, 50) if count == 4 or count * len(shelves) <= MOST_ROWS)
        shapes = self.shapes.reshape(len(self.shapes), each, -1).mean(axis=2)
        return self.means[shelves, None] * shapes[self.kinds[shelves]]


def loan_lengths(log: Log) -> Lengths | None:
    """None if no loan has ended."""
    rows = log.rows
    known = rows.timed & np.isfinite(rows.starts)
    ended = rows.ends[known] <= log.seen_until
    if not ended.any():
        return None
    item_of, names = pd.factorize(log.shelves["item"])
    items = item_of.astype(np.int32)[rows.shelves[known]]
    lasted = np.maximum(np.minimum(rows.ends[known], log.seen_until) - rows.starts[known], 1e-6)
    if not log.has_hours:
        lasted[lasted > 0.5] += 1 / 3  # Spreading dates within their days took this off each overnight loan.

    means = _means(items[ended], lasted[ended], len(names))
    kinds = _kinds(means)
    overdue = np.maximum(LOST_AFTER_LOANS * means, LOST_AFTER_DAYS)[items]
    old = log.seen_until - rows.starts[known] > overdue
    still_out = sums(kinds[items], old & ~ended, kinds.max() + 1) / (sums(kinds[items], old, kinds.max() + 1) + 10)
    lost = rows.written_off.copy()
    lost[known] |= old & ~ended & (still_out < USUAL_SHARE)[kinds[items]]
    kept = ~lost[known]
    items, lasted, ended = items[kept], lasted[kept], ended[kept]

    # An open loan counts for what loans of its kind come to, once they have lasted so long.
    completed = lasted.copy()
    for kind, lengths in enumerate(_by_kind(kinds[items], lasted, ended, kinds.max() + 1)):
        chosen = np.flatnonzero(~ended & (kinds[items] == kind))
        longer = np.minimum(np.searchsorted(lengths, lasted[chosen]), QUANTILES - 1)
        completed[chosen] = np.maximum(
            (lengths[::-1].cumsum() / np.arange(1, QUANTILES + 1))[::-1][longer], lasted[chosen]
        )
    means = _means(items, completed, len(names))
    kinds = _kinds(means)
    shapes = _by_kind(kinds[items], lasted, ended, kinds.max() + 1)
    return Lengths(means[item_of], kinds[item_of], shapes / shapes.mean(axis=1, keepdims=True), lost)


def _means(items: NDArray[np.int32], lengths: Floats, count: int) -> Floats:
    """Each item's mean, with thin items pulled toward those whose loans are like theirs."""
    loans, days = np.bincount(items, minlength=count).astype(float), sums(items, lengths, count)
    repeats = max(len(items) - int(np.count_nonzero(loans)), 1)
    variation = ((lengths * loans[items] / days[items] - 1) ** 2).sum() / repeats
    # Gamma lengths of this shape have the likelihood of Poisson counts, in the rate of return.
    shape = 1 / np.clip(variation, 0.05, 2) if repeats > 1 else 1
    prior = Prior.of(shape * loans, shape * days, lowest=0.5 / (days / np.maximum(loans, 1)).max())
    means = prior.means(shape * loans, shape * days, power=-1)
    means *= lengths.sum() / (means @ loans)
    spread = np.sqrt(np.cov(np.log(means), aweights=loans, ddof=0))
    return means if spread > LEAST_SPREAD else np.full(count, lengths.mean())


def _kinds(means: Floats) -> NDArray[np.intp]:
    return np.unique(np.round(np.log(means / np.median(means)) / np.log(ALIKE)), return_inverse=True)[1]


def _by_kind(kinds: NDArray[np.intp], lasted: Floats, ended: Flags, count: int) -> Floats:
    """A row of equally likely lengths for each kind. One in which no loan has ended takes those of all."""
    chosen = (kinds == kind if ended[kinds == kind].any() else slice(None) for kind in range(count))
    return np.array([_kaplan_meier(lasted[each], ended[each]) for each in chosen])


def _kaplan_meier(lasted: Floats, ended: Flags) -> Floats:
    """Equally likely lengths, counting open loans for as long as they have lasted."""
    if ended.sum() > MOST_LOANS:
        every = ended.sum() // MOST_LOANS
        lasted, ended = lasted[::every], ended[::every]
    curve = ecdf(CensoredData.right_censored(lasted, ~ended)).sf
    levels = 1 - (np.arange(QUANTILES) + 0.5) / QUANTILES
    lengths = curve.quantiles[np.minimum(np.searchsorted(-curve.probabilities, -levels), len(curve.quantiles) - 1)]
    # Loans that outlast every finished one go on ending at the rate of the longer half.
    middle = np.median(lasted[ended])
    mean_rest = np.maximum(lasted - middle, 0).sum() / max((lasted[ended] > middle).sum(), 1)
    beyond = levels < curve.probabilities[-1]
    lengths[beyond] += min(mean_rest, lasted.max()) * np.log(curve.probabilities[-1] / levels[beyond])
    return lengths
