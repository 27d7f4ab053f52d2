"""The contract that every policy keeps, and what is particular to some."""

import numpy as np
import pandas as pd
import pytest

import simulation
from simulation import PolicyError, Service
from tests.worlds import BUILT_IN, saved, table, world

MARGINS = pd.DataFrame({"item": [f"i{item:02}" for item in range(15)], "margin": np.arange(15) / 14})


def fullest_first(candidates, stock):
    return sorted(candidates, key=lambda item: -stock.shelf[item])


EVERY = BUILT_IN | {
    "own": {"name": fullest_first},
    "limited": {"name": "constrained", "pressure": "none", "limits": [{"column": "margin", "min": 0.7}]},
}
SHOPS = {
    "loans": {"copies": 2, "loan_days": 3},
    "queues": {"copies": 1, "loan_days": {"gamma": 3}, "when_out": "wait", "patience_days": 2},
    "sales": {"copies": 8},
    "top_up": {"copies": 3, "when_out": "wait", "restock": {"every_days": 4}},
    "batches": {"copies": 3, "restock": {"every_days": 3, "quantity": 1}, "releases": {"i06": 5}},
    "units": {"copies": 12, "order_size": 5, "when_out": "wait", "restock": {"every_days": 2, "lead_days": 1}},
    "reorder": {"copies": 3, "when_out": "wait", "restock": {"reorder_point": 1, "quantity": 3, "lead_days": 2}},
}


def shop(name, keys=None):
    return world(
        {
            "stock": SHOPS[name],
            "data.items": MARGINS,
            "policies": EVERY,
            "choice.repeat": name != "queues",
            **(keys or {}),
        }
    )


@pytest.mark.parametrize("name", SHOPS)
def test_stock_and_demands_are_conserved(name):
    results = simulation.run(shop(name, {"choice.model": "sample", "direct": {"share": 0.3}}))
    copies = SHOPS[name]["copies"]
    for run, events in results.events.groupby("run"):
        row, kinds = results.runs.iloc[run], events.groupby("kind")["copies"].sum()
        assert events["time"].is_monotonic_increasing and events["on_shelf"].min() >= 0
        assert row["demands"] == row["served"] + row["lost"] + row["waiting"] > 0
        assert (row["served"], row["lost"]) == (kinds["served"], kinds.get("lost", 0) + kinds.get("gave_up", 0))
        opening = events["item"].map(lambda item: 0 if item in SHOPS[name].get("releases", ()) else copies)
        change = events["on_shelf"] - events.groupby("item")["on_shelf"].shift().fillna(opening)
        delivered = events["kind"] == "delivered"
        signs = events["kind"].map({"served": -1, "returned": 1, "delivered": 1}).fillna(0)
        assert (change == signs * events["copies"]).all()
        whole = results.stock[(results.stock["policy"] == row["policy"]) & results.stock["item"].isna()]
        sold = 0 if "loan_days" in SHOPS[name] else kinds["served"]
        first, last = whole.iloc[0], whole.iloc[-1]
        assert first["on_shelf"] + change[delivered].sum() == last["on_shelf"] + last["on_loan"] + sold
        assert last["waiting"] == row["waiting"]


def test_a_function_that_hides_is_the_built_in_one():
    def hide(candidates, stock):
        assert len(candidates) == len(candidates.gains) and candidates.gains[0] == candidates.gains.max()
        return (item for item in candidates if stock.shelf[item])

    runs = simulation.run(world({"policies": {"hide": BUILT_IN["hide"], "own": hide}})).runs.drop(
        columns=["run", "policy"]
    )
    assert runs.iloc[0].equals(runs.iloc[1])


def test_a_function_is_found_beside_the_config_and_reaches_workers(tmp_path):
    (tmp_path / "mine.py").write_text("def skip(candidates, stock, count):\n    return candidates[count:]\n")
    policies = {
        "a": {"name": "mine:skip", "options": {"count": 0}},
        "b": {"name": "mine.skip", "options": {"count": 2}},
    }
    runs = simulation.run(saved(world({"policies": policies}), tmp_path), workers=2).runs
    assert runs["ndcg"][0] == 1 > runs["ndcg"][1]


def tampers(candidates, stock):
    stock.shelf[candidates[0]] = 9


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda candidates, stock: [candidates[0]] * 2, "twice"),
        (lambda candidates, stock: ["nothing"], "'nothing', which is not among its candidates"),
        (lambda candidates, stock: [0, 1], "listed 0"),
        (lambda candidates, stock: list(stock.shelf), "not among its candidates"),
        (lambda candidates, stock: None, "returned None"),
        (lambda candidates, stock: 1 / 0, "ZeroDivisionError"),
        (tampers, "TypeError"),
    ],
)
def test_a_bad_list_names_the_policy_and_the_visit(function, words):
    with pytest.raises(
        PolicyError, match=rf"Policy 'mine' at visit \d+ \(user 'u\d+', day [\d.]+\) .*{words}"
    ) as caught:
        simulation.run(world({"candidates": 4, "policies": {"baseline": {"name": "none"}, "mine": function}}))
    assert caught.value.results.runs["policy"].tolist() == ["baseline"]


def test_a_limit_worked_on_paper():
    # Margins 0, 0.5, 1 and gains 1, 0.9, 0. A floor of 0.75 mixes b and c, at a dual of 1.8; a then scores least.
    data = {
        "scores": table("user item score", ("u", "a", 1), ("u", "b", 0.9), ("u", "c", 0)),
        "items": table("item margin", ("a", 0), ("b", 0.5), ("c", 1)),
    }

    def listed(floor):
        policy = {"name": "constrained", "pressure": "none", "limits": [{"column": "margin", "min": floor}]}
        return "".join(Service({"data": data, "policies": {"p": policy}}).rank("u"))

    assert [listed(floor) for floor in (0, 0.25, 0.75, 2)] == ["abc", "bac", "cba", "cba"]


def test_limits_report_what_the_lists_achieved():
    limited = {"name": "constrained", "beta": 1.2, "limits": [{"column": "margin", "min": 0.8}]}
    impossible = {"name": "constrained", "pressure": "none", "limits": [{"column": "margin", "max": -1}]}
    runs = simulation.run(shop("loans", {"days": 5, "policies": {"a": "none", "b": limited, "c": impossible}})).runs
    assert runs["shown_margin"][2] < runs["shown_margin"][0] < runs["shown_margin"][1]
    assert runs["relaxed_share"][2] == 1


def test_priced_does_not_look_ahead():
    rng = np.random.default_rng(0)
    visits = pd.DataFrame(
        {"time": np.sort(rng.uniform(0, 20, 600)), "user": [f"u{u}" for u in rng.integers(0, 12, 600)]}
    )
    whole, cut = (
        simulation.run(world({"arrivals": {"file": each}, "policies": {"priced": {}}})).events.query("time < 10")
        for each in (visits, visits.query("time < 10"))
    )
    assert whole.equals(cut)


@pytest.mark.parametrize("stock", [{"copies": 6, "loan_days": {"exponential": 5}}, {"copies": 60}])
@pytest.mark.parametrize("objective", ["value", "served"])
def test_priced_beats_hiding_and_the_rivals(stock, objective):
    keys = {
        "objective": objective,
        "days": 200 if "loan_days" in stock else 60,
        "replications": 12,
        "choice": {"model": "sample", "repeat": True},
        "stock": stock,
        "candidates": 40,
    }
    policies = {"priced": {}, "hide": BUILT_IN["hide"], "balance": {}, "dual": {}, "relative": {}}
    results = simulation.run({**keys, "data": {"synthetic": {"users": 400, "items": 200}}, "policies": policies})
    assert (results.comparison[f"{objective}_high"] < 0).all()


@pytest.mark.parametrize("top", [2, 5])
def test_shuffle_shows_each_of_the_top_evenly_and_leaves_the_rest(top):
    scores = table("user item score", *[("u", f"i{rank}", -rank) for rank in range(8)])
    keys = {"data": {"scores": scores}, "days": 500, "lists": True, "policies": {"shuffle": {"top": top}}}
    lists = simulation.run(world(keys)).lists
    shares = pd.crosstab(lists["position"], lists["item"], normalize="index").to_numpy()
    expected = [[0.5, 0.5, 0], [0.5, 0.5, 0], [0, 0, 1]] if top == 2 else np.full((3, 5), 0.2)
    assert shares == pytest.approx(np.array(expected), abs=0.025)


def test_no_lists_leaves_the_direct_demand_as_it_is():
    policies = {"baseline": "none", "no_lists": {}}
    own, none = simulation.run(world({"direct": {"share": 0.5}, "policies": policies})).runs.itertuples()
    assert none.demands == own.direct_demands > 0 and (none.visits, none.coverage) == (own.visits, 0)
    assert none.direct_fill_rate > own.direct_fill_rate
