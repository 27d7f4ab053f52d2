"""A resolved config, as the assumptions that a reader should check."""

from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

CONSTRAINED = (
    "Three things to know about constrained. When few relevant items are under c, a high α keeps pressured items in "
    "the list, empty shelves included. The long-tail budget binds the weights, and not the items shown. And β adds to "
    "the stock caps, which can leave it no room (see relaxed_share); for the long tail alone, set pressure: none."
)
CHOICE_MODELS = {
    "accumulate": (
        "Demand is evened out (choice.model: accumulate), which flatters thin stock; sample is as bursty as real "
        "customers."
    ),
    "sample": "Each item shown is asked for by chance, whatever else is (choice.model: sample), so demand is bursty.",
    "logit": "A customer takes at most one item, and the items shown compete for that (choice.model: logit).",
    "cascade": "A customer reads down the list, and takes at most one item (choice.model: cascade).",
}
POSITIONS = {
    "log2": "Attention falls down the list: the third position gets half as much as the first.",
    "flat": "Every position in a list gets the same attention.",
}


def assumptions(config: dict[str, Any]) -> Iterator[str]:
    data, arrivals, choice, stock = (config[name] for name in ("data", "arrivals", "choice", "stock"))
    source = source_of(data) or "a generated catalogue"
    model = "" if "scores" in data else f" by {config['recommender'].get('name', 'als' if 'log' in data else 'svd')}"
    yield (
        f"Each user has up to {config['candidates']} candidates, taken from {source}{model}; {config['list_length']}"
        " are shown."
    )
    yield (
        f"{_length(config)} Each"
        f" policy has {config['replications']} replications from seed {config['seed']}, and all face the same"
        " customers."
    )
    visits = (
        f"are replayed from {_name(arrivals['file'])}"
        if "file" in arrivals
        else f"come at random, {arrivals['per_day']:,.6g} a day"
        if "per_day" in arrivals
        else "come at random, as often as the log has takes for"
    )
    extras = [
        words
        for key, words in (("weekdays", " They vary by weekday."), ("surges", " There are surges."))
        if key in arrivals
    ]
    yield f"Visits {visits}.{''.join(extras)}"
    retrains = "retrain_days" in config["recommender"] or "recommender.retrain_days" in config.get("sweep", {})
    yield from _choosing(choice)
    if retrains:
        yield _retraining(config)
    if direct := config.get("direct"):
        amount = f"{direct['share']:.0%} of all demand" if "share" in direct else f"as in {_name(direct['file'])}"
        yield f"Customers also ask for items themselves: {amount}."
    yield stock_in_words(stock)
    if processes := config.get("processes"):
        yield f"Your own processes act on every run: {', '.join(_name(each['name']) for each in processes)}."
    if any(policy["name"] == "constrained" for policy in config["policies"].values()):
        yield CONSTRAINED
    if "sweep" in config:
        yield f"The sweep varies {', '.join(config['sweep'])}."


def _retraining(config: dict[str, Any]) -> str:
    swept, drift = "recommender.retrain_days" in config.get("sweep", {}), config["choice"].get("drift")
    often = "as the sweep says" if swept else f"every {config['recommender']['retrain_days']:g} days"
    tastes = f" Each take moves its user's taste {drift:.0%} of the way toward the item." if drift else ""
    return (
        f"The recommender is fitted again {often}, and sees only what was served. The notes say where true appetites "
        f"come from.{tastes}"
    )


def source_of(data: dict[str, Any]) -> str | None:
    """None for a generated catalogue."""
    for key in ("ratings", "scores", "log"):
        if key in data:
            return f"the {key} in {_name(data[key])}"
    return f"MovieLens {data['movielens']}" if "movielens" in data else None


def stock_in_words(stock: dict[str, Any]) -> str:
    return f"{_copies(stock['copies'])} {_loans(stock)} {_when_out(stock)}"


def _choosing(choice: dict[str, Any]) -> Iterator[str]:
    model, sensitivity, rate = choice["model"], choice["sensitivity"], f"{choice['rate']:.3g} demands a visit"
    yield CHOICE_MODELS.get(model, f"Customers choose by your own model, {_name(model)}.")
    if "appetite" in choice:
        yield f"Customers want items as {_name(choice['appetite']['file'])} says, which sets how much a list draws."
    elif sensitivity == "measured":
        yield (
            f"The default recommender's own list draws {rate}, and a worse item draws less (choice.sensitivity: "
            "measured). The notes say how much less."
        )
    elif sensitivity:
        yield f"A list of best items draws {rate}, and a worse item draws less (choice.sensitivity: {sensitivity:g})."
    else:
        yield f"Any full list draws {rate}, however poor it is (choice.sensitivity: 0), which flatters re-ranking."
    positions = choice.get("positions", "log2")
    if isinstance(positions, list):
        yield f"Positions get attention in the proportions {', '.join(f'{weight:g}' for weight in positions[:20])}."
    else:
        yield POSITIONS[positions]
    if chance := choice.get("substitution"):
        yield f"After an empty shelf, {chance:.0%} of customers try another item on their list."


def _length(config: dict[str, Any]) -> str:
    """A default that differs from one sweep point to the next is not in the config."""
    if "days" in config and config.get("warmup_days") == 0:
        return f"A run lasts {config['days']:g} days."
    if "days" in config and "warmup_days" in config:
        return f"A run lasts {config['days']:g} days, of which the first {config['warmup_days']:g} are not measured."
    return "Each run is measured once its loans have settled."


def _name(path: str | list[str]) -> str:
    """Without its folders, which mean nothing to a reader elsewhere. Windows paths split at either slash."""
    if isinstance(path, list):
        return f"{_name(path[0])} and {len(path) - 1} more"
    return PureWindowsPath(path).name


def _copies(copies: dict[str, Any]) -> str:
    if "file" in copies:
        return f"Copies are as in {_name(copies['file'])}."
    if "each" in copies:
        return f"Each item has {copies['each']:,} copies."
    return f"{copies['total']:,} copies are spread {'by popularity' if copies['by'] == 'popularity' else 'equally'}."


def _loans(stock: dict[str, Any]) -> str:
    loans = stock.get("loan_days")
    if loans is None:
        return f"They are sold, and {'restocked' if 'restock' in stock else 'not replaced'}."
    if "file" in loans:
        return f"Loans last as those in {_name(loans['file'])}."
    if "fixed" in loans:
        return f"Loans last {loans['fixed']:g} days."
    return f"Loans last {loans.get('exponential') or loans['gamma']['mean']:g} days on average."


def _when_out(stock: dict[str, Any]) -> str:
    if stock["when_out"] == "lost":
        return "Demand at an empty shelf is lost."
    return "Demand at an empty shelf waits" + (
        f" up to {stock['patience_days']:g} days." if "patience_days" in stock else "."
    )
