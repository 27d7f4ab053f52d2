"""What a verdict rests on, in a few plain sentences. `assumptions` has the whole list."""

import re
from collections.abc import Iterator

from simulation.report import cases as pick
from simulation.report import wording as say
from simulation.report.assumptions import source_of, stock_in_words
from simulation.report.verdict import Verdict

# In the note of `Appetite.describe`, which is all that results keep of it.
MEASURED = re.compile(r"Appetite was measured on ([\d,]+) takes(?:.* a mean error of ([\d.]+))?")


def basis(verdict: Verdict) -> Iterator[str]:
    results, base = verdict.results, verdict.base
    config, source = results.config, source_of(results.config["data"])
    yield f"A simulation, from {source}." if source else "A simulation of made-up customers and items, not your own."
    curve = pick.rows_of(results, results.stock, base)
    days = curve["time"].max() - pick.warmup(results, base)
    if base["visits"] and days:
        known = base.dropna()
        from_lists = known.get("recommended_demands", base["demands"]) / (base["demands"] or 1)
        requests = 100 * from_lists * known.get("orders", base["demands"]) / base["visits"]
        if base["served"] and "served_per_day" in known:  # It counts the demand that has not fired yet.
            requests *= base["served_per_day"] * days / base["served"]
        yield (
            f"There are {say.amount(base['visits'] / days)} visits a day for {days:,.4g} days, and lists bring "
            f"{requests:,.0f} requests in 100 visits. That rate is assumed."
        )
    yield _appetite(verdict)
    if not any(key.startswith("stock") for key in results.keys):
        yield stock_in_words(config["stock"])
    if not say.lends(results, base) and not pick.setting(results, "stock.restock"):
        yield "Without deliveries the run never settles: these figures hold for its length only."


def _appetite(verdict: Verdict) -> str:
    results = verdict.results
    sensitivity = pick.setting(results, "choice.sensitivity", verdict.base)
    if pick.setting(results, "choice.appetite", verdict.base):
        return "What each customer wants is as your table says."
    if pick.setting(results, "recommender.retrain_days", verdict.base) and sensitivity == "measured":
        return (
            "The recommender learns from what is served. What customers really want comes from a model; see the notes."
        )
    if pick.value_name(sensitivity) == "0":
        return "Customers take whatever is shown, however poor, which flatters policies that change the lists."
    measured = [found for found in map(MEASURED.match, results.notes) if found]
    if sensitivity != "measured" or not measured:
        return "Customers take less from a worse list. How much less is assumed, not measured."
    takes = min((found[1] for found in measured), key=lambda count: int(count.replace(",", "")))
    sentence = f"How much less people take from a worse list was measured on {takes} of their past choices."
    if errors := [float(found[2]) for found in measured if found[2]]:
        sentence += f" Tested on other people's, it was off by {max(100 * max(errors), 1):.0f} in 100 on average."
    return sentence
