"""What a fit found and assumed, in plain words."""

from collections.abc import Iterator

import numpy as np

from simulation.studies.fit.backtest import MAIN_PROMISE, Backtest
from simulation.studies.fit.demand import Estimate
from simulation.studies.fit.log import Log
from simulation.studies.fit.reading import Export

# A promise is kept if it is missed by no more than this.
TOLERANCE = 0.03
# A change of level is worth telling from this factor on.
NOTABLE = 1.15
# With this share of demand missing from the log, a replay cannot compare a plan with the rules.
MUCH_HIDDEN = 0.15


def verdict(tested: Backtest | None, log: Log, fitted: Estimate, horizon: float) -> str:
    """Whether plans made at earlier dates kept their promise."""
    if tested is None:
        return (
            "The promise could not be tested: the log is too short to plan at an earlier date and replay what followed."
        )
    main = tested.promises[tested.promises["asked"] == MAIN_PROMISE]
    promise, served, dates = main["promised"].mean(), main["served"], main["date"]
    when = f"on {dates.iloc[0]}" if len(main) == 1 else f"at {len(main)} dates from {dates.iloc[0]} to {dates.iloc[-1]}"
    noun, stock = ("units sold", "stock") if log.is_shop else (log.noun, "copies")
    outcome = "kept" if served.mean() >= promise - TOLERANCE else "not kept"
    if served.mean() > promise + TOLERANCE:
        outcome = "more than kept"
    told = (
        f"In the backtest the promise was {outcome}: stock planned {when} to serve {promise:.0%} at once served "
        f"{served.mean():.0%} of the real {noun} of the next {horizon:g} days"
    )
    least, most = f"{served.min():.0%}", f"{served.max():.0%}"
    told += "." if least == most else f" (from {least} to {most})."
    if is_easy_test(log, fitted):
        hidden = _missed(fitted)
        told += f" That is an easy test: it lacks the {hidden:.0%} of demand that met an empty shelf and left no row."
    elif not np.isnan(ratio := (main["copies"] / main["rule_copies"]).mean()):
        told += f" It took {ratio:.2f} times the {stock} that the best spreadsheet rule needed to serve as many."
    return told


def is_easy_test(log: Log, fitted: Estimate) -> bool:
    """Whether a replay lacks so much demand that a rule which ignores it would seem to need fewer copies."""
    return _missed(fitted) > MUCH_HIDDEN and not log.has_holds


def _missed(fitted: Estimate) -> float:
    """The share of demand that lately met an empty shelf."""
    per_day = fitted.outlook.per_day
    return float(per_day @ (1 - fitted.on_shelf) / per_day.sum())


def accuracy(tested: Backtest | None) -> Iterator[str]:
    if tested is None:
        return
    days = tested.days

    def against(rival: str) -> str:
        ratio = days["deviance"].sum() / max(days[f"{rival}_deviance"].sum(), 1e-12)
        return f"{abs(1 - ratio):.0%} {'under' if ratio <= 1 else 'over'}"

    told = (
        f"The forecast's error by item (Poisson deviance) was {against('last_period')} that of repeating the last "
        f"period, and {against('recency_weighted')} that of a recency-weighted mean."
    )
    if days["busy_items"].any():
        covered = (days["covered"] * days["busy_items"]).sum() / days["busy_items"].sum()
        told += f" Its 90% intervals held for {covered:.0%} of busy items."
    yield told


def estimates(log: Log, fitted: Estimate, horizon: float) -> Iterator[str]:
    calendar, per_day = fitted.exposure.calendar, fitted.outlook.per_day
    first = max(log.days - horizon, 0)
    lately = log.counts(first).sum() / max(calendar.passed(log.days) - calendar.passed(first), 1)
    rate = "order lines a day" if log.is_shop else "a day"
    yield (
        f"Demand for the {horizon:g} days from {log.when(np.ceil(log.days))} is forecast at {per_day.sum():,.1f} "
        f"{rate}, for the items known so far. The log's last {log.days - first:.0f} days show {lately:,.1f} a day."
    )
    if abs(np.log(season := fitted.forecast.season)) > np.log(NOTABLE):
        moved = "risen" if season > 1 else "fallen"
        yield f"At this time of year demand has {moved} before, so {season:.2f} times the recent level is expected."
    if log.shows_stockouts:
        fate = f"about {fitted.exposure.holding:.0%} of those placed a hold" if log.has_holds else "left no row"
        yield f"Lately about {_missed(fitted):.0%} of demand met an empty shelf, and {fate}. It is in the forecast."
    if (lengths := fitted.lengths) is not None:
        counts = log.counts()
        short, long = np.quantile(lengths.means, [0.05, 0.95], weights=counts, method="inverted_cdf")
        by_item = f", and by item mostly from {short:.3g} to {long:.3g}" if long > NOTABLE * short else ""
        yield f"Loans last {np.average(lengths.means, weights=counts):.3g} days on average{by_item}."
        if lengths.lost.any():
            yield (
                "Open loans that are long overdue, or of withdrawn copies, count as lost copies: neither as stock nor "
                f"as loans under way. The log has {lengths.lost.sum():,}."
            )
    if calendar.weekdays is not None:
        start = "Monday" if log.first_day is not None else "day 0"
        weights = ", ".join(f"{each:.2f}" for each in calendar.weekdays)
        yield f"Demand varies by weekday. From {start}, the weights are {weights}."


def doubts(export: Export, fitted: Estimate) -> Iterator[str]:
    log, closures = export.log, fitted.exposure.calendar.closures
    if not log.lent and not log.is_shop:
        yield "The log has no returns. Unless stock.loan_days says how long loans last, its rows are taken as sales."
    if not log.shows_stockouts:
        cause = (
            "the stock is unknown"
            if log.holdings is None
            else "the log does not show when copies came back or were restocked"
        )
        yield f"Demand is not corrected for empty shelves, because {cause}. It is too low for items that ran out."
    if log.holdings is None and log.is_shop:
        yield "stock.copies is not set, so the order is for empty shelves. Give today's stock for a true reorder list."
    elif log.holdings is None:
        guess = "the most that each item had out at once" if log.lent else "each item's expected demand"
        yield f"stock.copies is not set, so today's stock is a guess: {guess}. Give your own for a true buy list."
    if fitted.at_least.any():
        busiest = log.shelves["item"][np.argmax(fitted.at_least * log.counts())]
        yield (
            f"{fitted.at_least.sum():,} items, such as '{busiest}', were nearly always out. Their demand is unknown, "
            f"and at least their {log.noun}, so they may need more copies than planned. Dates of holds would settle it."
        )
    if closures:
        first, stop = max(closures, key=lambda closure: closure[1] - closure[0])
        yield (
            f"The log has {sum(b - a for a, b in closures):,} days without a row, the longest run from "
            f"{log.when(first)} to {log.when(stop - 1)}. They count as closures: demand is per open day."
        )
    if log.days < 371:
        yield "The log covers no more than a year, so the forecast cannot know of seasons or terms."
    if log.lent and not log.has_hours:
        yield (
            "The log has dates but no times of day. Loans of one item on one day are taken to overlap, which may ask "
            "for too many copies of items that are lent for hours."
        )
    if len(export.problems):
        yield f"{len(export.problems):,} faults in the log are listed in problems.csv; the notes have examples."
