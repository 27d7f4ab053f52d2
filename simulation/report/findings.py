"""What the results say, in plain words."""

from collections.abc import Iterator

import pandas as pd

from simulation.config.metrics import changes_gains
from simulation.report import cases as pick
from simulation.results.results import Results
from simulation.results.statistics import Estimate, estimate

# The warm-up has settled if what is out or waited for is then within this share of its later level.
SETTLED = 0.1


def findings(results: Results) -> list[str]:
    """The main finding first."""
    cases = pick.main_world(results)
    if cases["value"].isna().all():
        return ["No visit fell after the warm-up, so there is nothing to compare."]
    return [*_verdict(results, cases), *_across_worlds(results), *_settling(results, cases)]


def difference(results: Results, case: pd.Series, other: pd.Series, metric: str = "value") -> Estimate:
    """One case less another, paired by replication."""
    first, second = (
        pick.rows_of(results, results.runs, each).set_index("replication")[metric] for each in (case, other)
    )
    return estimate(first - second)


def _verdict(results: Results, cases: pd.DataFrame) -> Iterator[str]:
    ranked = pick.ranked(results, pick.champions(results, cases))
    best, name = ranked.iloc[0], pick.case_name(results, ranked.iloc[0])
    world = pick.settings_name(best, pick.shared_keys(results))
    lead = f"With {world}, " if world else ""
    served = f"serves {best['served_share']:.1%} of the demand that full lists would draw"
    bases = cases[cases["policy"] == results.baseline]
    if not len(bases) or bases.index[0] == best.name:
        yield f"{lead}{name} {served}" + (", and has the highest value." if len(cases) > 1 else ".")
    else:
        base = bases.iloc[0]
        yield (
            f"{lead}{name} {served}, against {base['served_share']:.1%} for {pick.case_name(results, base)}. "
            f"It has the highest value: {_gain(difference(results, best, base), base['value'])} on the baseline."
        )
    if len(cases) > 1 and pd.isna(best["value_low"]):
        yield "With one replication there are no intervals, so any difference may be chance. Raise replications."
        return
    close = [
        pick.case_name(results, case)
        for _, case in ranked.iloc[1:].iterrows()
        if not difference(results, best, case).is_clear
    ]
    if close:
        yield f"It cannot be told apart from {_listed(close)}: the 95% interval of the difference in value includes 0."
    elif len(ranked) > 2:
        second = ranked.iloc[1]
        gain = _gain(difference(results, best, second), second["value"])
        yield f"It is clearly ahead of the next policy, {pick.case_name(results, second)}: {gain}."
    if (cases["policy"] == best["policy"]).sum() > 1:
        yield (
            "Its setting is the best of several on these same customers, which flatters it; shelfsim tune checks on"
            " fresh ones."
        )
    if pd.notna(best.get("bound_share")):
        yield f"It reaches {best['bound_share']:.1%} of an upper bound that no policy can pass in expectation."


def _gain(gain: Estimate, base: float) -> str:
    scale, form = (base, "+.1%") if base else (1, "+.3g")
    form = "+.2%" if base and abs(gain.mean) < 0.01 * base else form
    interval = f" (95% interval {gain.low / scale:{form}} to {gain.high / scale:{form}})" if pd.notna(gain.low) else ""
    return f"{gain.mean / scale:{form}}{interval}"


def _across_worlds(results: Results) -> Iterator[str]:
    """Whether the winner depends on each swept key that is no policy's own."""
    shared, main = pick.shared_keys(results), pick.main_world(results).iloc[0]
    for key in shared if results.summary["policy"].nunique() > 1 else ():
        cases = pick.matching(results.summary, main, [other for other in shared if other != key])
        worlds = [pick.champions(results, world) for _, world in cases.groupby(key, sort=False, dropna=False)]
        winners = [pick.ranked(results, world).iloc[0] for world in worlds]
        if len({winner["policy"] for winner in winners}) == 1:
            yield f"The winner does not depend on {key}: {winners[0]['policy']} leads at every value tried."
            continue
        where: dict[str, list[str]] = {}
        for winner in winners:
            where.setdefault(winner["policy"], []).append(pick.value_name(winner[key]))
        told = "; ".join(f"{policy} leads at {_listed(values)}" for policy, values in where.items())
        beaten = {
            case["policy"]
            for world, winner in zip(worlds, winners, strict=True)
            for _, case in world.iterrows()
            if difference(results, winner, case).is_clear
        }
        if safe := [policy for policy in where if policy not in beaten]:
            yield f"The winner may depend on {key} ({told}), but {safe[0]} is nowhere clearly behind."
        else:
            yield f"The winner depends on {key}: {told}."
    if apart := [key for key in shared if changes_gains(key)]:
        yield f"Do not compare value across {_listed(apart)}: gains are scaled to each candidate table."


def _settling(results: Results, cases: pd.DataFrame) -> Iterator[str]:
    if pick.setting(results, "stock.loan_days") is None and not any("loan_days" in key for key in results.keys):
        if pick.setting(results, "stock.restock") is None:
            yield "Copies are sold and not replaced, so the run never settles: these figures hold for its length only."
        return
    restless = []
    for _, case in pick.champions(results, cases).iterrows():
        stock = pick.rows_of(results, results.stock, case)
        whole = stock[stock["item"].isna() & (stock["time"] >= (pick.setting(results, "warmup_days", case) or 0))]
        for level in (whole["on_loan"], whole["waiting"]):
            later = level.iloc[len(level) // 2 :]
            # Steps between readings measure the noise without counting a steady climb as noise.
            noise = min(later.std(), later.diff().std() * len(later) ** 0.5 / 2)
            if abs(level.iloc[0] - later.mean()) > max(SETTLED * later.mean(), 3 * noise):
                restless.append(case["policy"])
    if restless:
        yield (
            f"The run has not settled by the end of the warm-up under {_listed(list(dict.fromkeys(restless)))}: "
            "loans or waiting lists were still far from their later level. Raise warmup_days to about four loans; "
            "a waiting list that keeps growing never settles."
        )


def _listed(words: list[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
