"""Each item's demand: its loans, over the time for which it was there to be lent.

Demand for item i at time t is taken to be rate_i × a weight for the weekday × one for the hour. Rates and weights
are fitted in turn, each allowing for the shelves that were empty.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import chi2, ttest_ind_from_stats

from simulation.studies.fit.lengths import loan_lengths
from simulation.studies.fit.log import Log
from simulation.studies.fit.shrinkage import shrunk_rates
from simulation.studies.fit.spells import ON_SHELF, Floats

ROUNDS = 5
# Days in a row with no loan are a gap, and not chance, where this many loans were to be expected.
GAP_LOANS = 15
# A pattern or a trend must be this unlikely by chance, and a trend at least this large.
SIGNIFICANT, LEAST_TREND = 0.01, 0.15


@dataclass(frozen=True)
class Estimate:
    per_day: Floats
    """By item, over the days outside gaps."""
    counts: NDArray[np.int64]
    available: Floats
    """By item: its loans, and the share of the time for which it was on the shelf."""
    weekdays: Floats | None
    """Monday first; None where the days cannot be told apart."""
    open_days: float
    gaps: list[tuple[int, int]]
    """The first day of each, and the day after it."""
    trend: float | None
    """Demand in the last third over that in the first, where they clearly differ."""
    lengths: Floats | None


def estimate_demand(log: Log, until: float) -> Estimate:
    """From the log before day `until`."""
    count, days = len(log.ids), int(np.ceil(until))
    lengths = loan_lengths(log, log.seen_until if until >= log.days else until)
    within = log.starts <= until if until >= log.days else log.starts < until
    items, starts = log.items[within], log.starts[within]
    counts = np.bincount(items, minlength=count)
    spell_items, began, stopped, settling = _blind_spells(log, until, lengths)
    fair = (log.spells.found[within] == ON_SHELF) & (starts >= settling[items])
    fair_counts = np.bincount(items[fair], minlength=count).astype(np.float64)
    hours = np.minimum(starts * 24, days * 24 - 1).astype(np.int64)
    seen = np.bincount(hours[fair], minlength=days * 24).reshape(days, 24)

    weekday = (np.arange(days) + log.first_weekday) % 7
    gaps = _gaps(np.bincount(hours // 24, minlength=days), weekday)
    trading = np.clip(until * 24 - np.arange(days * 24), 0, 1).reshape(days, 24) / 24
    for first, stop in gaps:
        trading[first:stop] = 0
    by_weekday, by_hour, varies = np.ones(7), np.ones(24), False
    for _ in range(ROUNDS):
        passed = np.append(0, (trading * by_weekday[weekday, None] * by_hour).cumsum())
        blind = np.bincount(spell_items, _at(passed, stopped) - _at(passed, began), count)
        on_shelf = np.maximum(passed[-1] - blind, 0)
        rough = fair_counts / np.maximum(on_shelf, 1e-3 * passed[-1])
        exposed = trading * np.maximum(rough.sum() - _by_hour(rough[spell_items], began, stopped, days), 0)
        if log.has_hours:
            by_hour = _weights(seen.sum(axis=0), (exposed * by_weekday[weekday, None]).sum(axis=0))[0]
        by_weekday, varies = _weights(
            *(np.bincount(weekday, each.sum(axis=1), 7) for each in (seen, exposed * by_hour))
        )

    # No correction can put demand under the loans that were made.
    per_day = shrunk_rates(fair_counts, on_shelf)
    per_day = np.where(blind > 0, np.maximum(per_day, counts / passed[-1]), per_day)
    if log.owned is not None:
        per_day[(counts == 0) & (log.owned == 0)] = 0  # Never there to be lent, so nothing is known.
    expected = (exposed * by_hour * by_weekday[weekday, None]).sum(axis=1)
    trend = _trend(seen.sum(axis=1), expected)
    return Estimate(
        per_day, counts, on_shelf / passed[-1], by_weekday if varies else None, float(passed[-1]), gaps, trend, lengths
    )


def _blind_spells(log: Log, until: float, lengths: Floats | None) -> tuple[NDArray[np.int32], Floats, Floats, Floats]:
    """The spells in which an item's loans say nothing of its demand, and by item when its first one ends.

    Loans made before the log began are not in it, so at first a shelf that seems stocked may be empty.
    """
    spells = log.spells
    early = spells.starts < until
    scarce = np.unique(spells.items[early])
    settling = np.zeros(len(log.ids))
    settling[scarce] = 0 if lengths is None else min(np.quantile(lengths, 0.97), until / 3)
    items = np.concatenate((scarce, spells.items[early]))
    began, stopped = (
        np.clip(times[early], settling[spells.items[early]], until) for times in (spells.starts, spells.stops)
    )
    return items, np.append(np.zeros(len(scarce)), began), np.append(settling[scarce], stopped), settling


def _at(passed: Floats, times: Floats) -> Floats:
    """An hourly running total, read at times in days."""
    hours = np.minimum(times * 24, len(passed) - 2).astype(np.int64)
    return passed[hours] + (times * 24 - hours) * np.diff(passed)[hours]


def _by_hour(rates: Floats, began: Floats, stopped: Floats, days: int) -> Floats:
    """The sum of `rates` over the spells under way, as a mean for each hour."""
    changes = np.zeros(days * 24 + 2)
    for times, sign in ((began, 1), (stopped, -1)):
        hours, part = np.divmod(times * 24, 1)
        changes += sign * np.bincount(hours.astype(np.int64), rates * (1 - part), len(changes))
        changes += sign * np.bincount(hours.astype(np.int64) + 1, rates * part, len(changes))
    return changes.cumsum()[: days * 24].reshape(days, 24)


def _weights(seen: np.ndarray, exposed: np.ndarray) -> tuple[Floats, bool]:
    """Weights with a mean of 1, and whether they differ by more than chance. If not, they are all 1."""
    known = exposed > 0
    expected = exposed[known] * seen.sum() / max(exposed.sum(), 1e-300)
    if not seen.any() or not chi2.sf(((seen[known] - expected) ** 2 / expected).sum(), known.sum() - 1) < SIGNIFICANT:
        return np.ones(len(seen)), False
    weights = np.ones(len(seen))
    weights[known] = seen[known] / expected
    return weights / weights.mean(), True


def _gaps(daily: NDArray[np.int64], weekday: NDArray[np.int64]) -> list[tuple[int, int]]:
    """A weekday on which there are never loans is part of the pattern, and no gap."""
    usual = np.bincount(weekday, daily, 7) / np.maximum(np.bincount(weekday, minlength=7), 1)
    edges = np.flatnonzero(np.diff(daily == 0, prepend=False, append=False)).reshape(-1, 2)
    return [(int(first), int(stop)) for first, stop in edges if usual[weekday[first:stop]].sum() >= GAP_LOANS]


def _trend(seen: NDArray[np.int64], expected: Floats) -> float | None:
    days = np.flatnonzero(expected > 0.2 * expected.mean())
    if len(days) < 12:
        return None
    first, _, last = np.array_split(seen[days] / expected[days], 3)
    ratio = last.mean() / max(first.mean(), 1e-9)
    thirds = [figure for third in (first, last) for figure in (third.mean(), third.std() + 1e-9, len(third))]
    is_clear = ttest_ind_from_stats(*thirds, equal_var=False).pvalue < SIGNIFICANT
    return float(ratio) if is_clear and abs(np.log(max(ratio, 1e-9))) > np.log1p(LEAST_TREND) else None
