"""A plan in plain words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from simulation.studies.plan.choosing import Choice, in_proportion
from simulation.studies.plan.situation import Situation


def decision(situation: Situation, choice: Choice, measured: pd.DataFrame) -> str:
    """What to buy or hold, what it costs, and what it brings."""
    copies, today, (before, after) = choice.copies, situation.today, (row for _, row in measured.iterrows())
    bought, spare = np.maximum(copies - today, 0), np.maximum(today - copies, 0)
    items = situation.shelves["item"]
    purchase = f"{_copies(bought.sum())} of {_items(items[bought > 0].nunique())}"
    if situation.unit == "money":
        purchase += f", for an outlay of {bought @ situation.costs:,.2f}"
    if situation.options.buys_only and not bought.any():
        return f"Buy nothing. Today's {_copies(today.sum())} serve {before['served_share']:.1%} of demand at once."
    if situation.options.buys_only:
        told = f"Buy {purchase}."
    else:
        told = f"Hold {_copies(copies.sum())} of {_items(items[copies > 0].nunique())}. That means buying {purchase}"
        told += (
            f"; {spare.sum():,} of today's are not needed, and no refund is counted for them." if spare.any() else "."
        )
    told += f" The share of demand served at once goes from {before['served_share']:.1%} to {after['served_share']:.1%}"
    if pd.notna(after.get("served_share_low")):
        told += f" (95% interval {after['served_share_low']:.1%} to {min(after['served_share_high'], 1):.1%})"
    if situation.people_wait:
        told += f", and the mean wait from {situation.mean_wait(today):.1f} to {situation.mean_wait(copies):.1f} days"
    return f"{told}."


def advice(situation: Situation, choice: Choice, weeds: pd.DataFrame | None) -> Iterator[str]:
    options, today, copies, noun = situation.options, situation.today, choice.copies, situation.noun
    if options.buys_only:
        further = choice.stop - today
        gain = situation.year * (situation.margins.served(choice.stop) - situation.margins.served(today)).sum()
        cost = f" ({further @ situation.costs:,.2f})" if situation.unit == "money" else ""
        usual = " of average cost" if situation.unit == "money" else ""
        limit = f"a copy{usual} adds under {options.worthwhile:g} {noun} a year (plan.worthwhile)"
        if further.any():
            yield f"Stop at {_copies(further.sum())}{cost}, for {gain:,.0f} more {noun} a year: past that, {limit}."
        else:
            yield f"No purchase is worthwhile: at best, {limit}."
        if not situation.stock_is_known and not options.keep:
            yield "For the copies to hold whatever you own today, set plan.served_share."
        elif options.is_spending and options.spend is None:
            yield "For the best use of a given sum, set plan.spend."
    if (
        options.spend is not None
        and (left := options.spend - (copies - today) @ situation.costs) > situation.costs.max()
    ):
        yield f"{left:,.10g} of plan.spend is left, as no further copy would be used."
    if (copies > choice.order.floor).any():
        share = situation.fill_rate(in_proportion(situation, choice.order.floor, copies))
        yield (
            f"Spread in proportion to demand, the same {'sum' if situation.unit == 'money' else 'copies'} would fill "
            f"{share:.1%} by formula, where the plan fills {situation.fill_rate(copies):.1%}."
        )
    if weeds is not None and len(weeds):
        yield f"{_copies(weeds['idle'].sum())} of {_items(weeds['item'].nunique())} stand idle; weed.csv lists them."


def branches(situation: Situation, moves: pd.DataFrame, pooled: float) -> Iterator[str]:
    served = situation.margins.served(situation.today).sum()
    yield (
        f"Each of the {situation.shelves['branch'].nunique()} branches has its own shelves and demand. Today's stock "
        f"fills {situation.fill_rate(situation.today):.1%}; if any branch's copy could serve anyone at once, it would "
        f"fill {pooled:.1%}."
    )
    if len(moves):
        moved = float(situation.share_of(served + moves["gain_a_year"].sum() / situation.year))
        yield (
            f"Moving {_copies(moves['copies'].sum())} between branches, and buying none, would fill {moved:.1%}. "
            "moves.csv lists them; the buy list takes it that none is moved."
        )


def _copies(count: int) -> str:
    return f"{count:,} {'copy' if count == 1 else 'copies'}"


def _items(count: int) -> str:
    return f"{count:,} {'item' if count == 1 else 'items'}"
