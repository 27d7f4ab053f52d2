"""What a fit found and assumed, in plain words."""

from collections.abc import Iterator

import numpy as np

from simulation.studies.fit.demand import Estimate
from simulation.studies.fit.log import Log


def estimates(log: Log, fitted: Estimate) -> Iterator[str]:
    total, seen = fitted.per_day.sum(), fitted.counts.sum() / fitted.open_days
    if log.corrected:
        yield (
            f"Demand is {total:,.1f} a day, of which the log shows {seen:,.1f}: "
            f"{max(1 - seen / total, 0):.0%} met an empty shelf and left no row."
        )
    else:
        cause = (
            "the stock is unknown"
            if log.owned is None
            else "the log does not show when copies came back or were restocked"
        )
        yield f"Demand is {total:,.1f} a day, as the log shows. It is not corrected for empty shelves, because {cause}."
    if fitted.lengths is not None:
        yield (
            f"Loans last {fitted.lengths.mean():.3g} days on average, allowing for the {np.isinf(log.ends).sum():,}"
            " still open."
        )
    if fitted.weekdays is not None:
        start = "Monday" if log.first_day is not None else "day 0"
        yield (
            f"Demand varies by weekday. From {start}, the weights are"
            f" {', '.join(f'{each:.2f}' for each in fitted.weekdays)}."
        )


def doubts(log: Log, fitted: Estimate) -> Iterator[str]:
    if fitted.gaps:
        first, stop = max(fitted.gaps, key=lambda gap: gap[1] - gap[0])
        yield (
            f"The log has gaps, which the model does not capture: {sum(b - a for a, b in fitted.gaps):,} days without a"
            f" row, the longest run from {log.when(first)} to {log.when(stop - 1)}. Demand is per day outside them."
        )
    if fitted.trend is not None:
        yield (
            f"The log has a trend, which the model does not capture: demand in its last third is {fitted.trend:.2f}"
            " times that in its first. The fit is the mean; for today's level, fit on recent rows only."
        )
    if log.corrected and not log.has_hours and log.lent:
        yield (
            "The log has dates but no times of day, so the correction is rough for items that go out on the day they"
            " return."
        )
    if log.owned is None:
        guess = "the most that each item had out at once" if log.lent else "each item's expected demand"
        yield f"stock.copies is not set, so the fitted config guesses {guess}. Give your own for a true comparison."
    if len(log.problems):
        yield f"{len(log.problems):,} faults in the log are listed in problems.csv; the notes have examples."


def steering(share: float, is_stated: bool, reached: float) -> Iterator[str]:
    origin = "it is the one you gave" if is_stated else "you gave none, so set fit.steered"
    yield (
        f"Assumption: the recommender steers {share:.0%} of demand, and the rest is asked for directly. "
        f"A log cannot tell this share; {origin}."
    )
    if reached < share - 0.01:
        yield f"Its lists cover too few items to bring more than {reached:.0%}, so that is what is simulated."
