"""`Service`: the simulator's lists, and what a live shop needs beside them."""

import gc
import logging
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from simulation import InputError, PolicyError, RunError, Service, Simulation
from simulation.policies.priced.planner import Planner
from simulation.service import service as service_module
from simulation.service import users as users_module
from tests.test_policies import EVERY, SHOPS, shop
from tests.worlds import scored, table, world

MEASURED = {"choice.sensitivity": "measured", "choice.model": "sample"}
SCORES = {
    user: dict(zip(rows["item"], rows["score"], strict=True)) for user, rows in scored()["scores"].groupby("user")
}


def script_of(config):
    """A run's events and visits in order. A visit is a user, a time and the list shown."""
    sim, script = Simulation(config, overrides={"lists": True}), []
    sim.add_observer(script.append)
    while visit := sim.next_visit():
        script.append((visit.user, visit.time, []))
    visits = [step for step in script if len(step) == 3]
    for row in sim.lists().itertuples():
        visits[row.visit][2].append(row.item)
    return script


def follow(service, script, path=None, restarts=0, own_scores=False):
    """Check each list of a script, with restarts at random moments."""
    stops = set(np.random.default_rng(1).integers(len(script), size=restarts).tolist())
    for at, step in enumerate(script):
        if at in stops:
            service.save(path)
            service = Service.load(path)
        if len(step) == 3:
            user, time, shown = step
            assert service.rank(user, time, scores=SCORES[user] if own_scores else None) == shown, (at, time)
        else:
            service.record(step.kind, step.item, step.user, step.time, step.copies)
    return service


def only(label, name="loans", keys=None):
    return shop(name, {"policies": {label: EVERY[label]}, **(keys or {})})


@pytest.mark.parametrize("name", SHOPS)
@pytest.mark.parametrize("label", EVERY)
def test_it_shows_the_simulators_lists_across_restarts(label, name, tmp_path):
    config = only(label, name, {"days": 10})
    script = script_of(config)
    assert sum(len(step) == 3 for step in script) > 90 and len(script) > 150
    follow(Service(config, background=False), script, tmp_path / "state", restarts=2)


YEARS = {
    "loans": {"stock": {"copies": 2, "loan_days": 7}, "arrivals.surges": [{"start_day": 99, "days": 60, "factor": 3}]},
    "sales": {"stock": {"copies": 150}, "direct": {"share": 0.2}, "arrivals.weekdays": [1, 1, 1, 1, 2, 3, 0]},
    "batches": {"stock": {"copies": 4, "restock": {"every_days": 7, "quantity": 2}}},
    "once": {"stock": {"copies": 1, "loan_days": 40}, "choice.repeat": False, "choice.rate": 0.05},
}


@pytest.mark.parametrize("name", YEARS)
@pytest.mark.parametrize("label", ["priced", "dual"])
def test_it_follows_a_year_with_scores_in_each_request(label, name, tmp_path):
    config = only(label, keys={"days": 365, "arrivals.per_day": 8, **MEASURED, **YEARS[name]})
    follow(Service(config, background=False), script_of(config), tmp_path / "state", restarts=6, own_scores=True)


def test_it_follows_replayed_visits_and_loans_that_were_out_at_the_start(tmp_path):
    rng = np.random.default_rng(0)
    visits = pd.DataFrame({"time": np.sort(rng.random(400) * 20), "user": [f"u{u}" for u in rng.integers(0, 9, 400)]})
    out = table("item days", *((f"i{item:02}", item / 6) for item in range(15)))
    config = only("priced", keys={"arrivals": {"file": visits}, "stock.on_loan": {"file": out}})
    follow(Service(config, background=False), script_of(config), tmp_path / "state", restarts=4)


@pytest.mark.parametrize("label", EVERY)
def test_lists_are_full_distinct_and_repeatable(label):
    config = shop("loans")
    before = config["data"]["scores"].copy()
    service, candidates = Service(config, label), set(SCORES["u0"])
    service.update(shelf={"i06": 0, "i07": 1}, probability={"i02": 0.9})
    hides = label in ("hide", "both", "myopic", "balance", "dual", "relative", "priced")
    for user in ("u0", "u5", "stranger", None):
        shown = service.rank(user, exclude=["i01", "unheard of"], shown=False)
        assert len(set(shown)) == 3 and set(shown) <= candidates - {"i01"} - ({"i06"} if hides else set())
        assert service.rank(user, exclude=["i01"], shown=False) == shown
    assert service.rank("u0", exclude=candidates) == service.rank("u0", scores={}) == []
    assert config["data"]["scores"].equals(before)


def test_a_retrained_config_is_served_from_its_whole_history(tmp_path):
    config = world({"data": {"synthetic": {"users": 40, "items": 60, "ratings_per_user": 12}}, **MEASURED})
    service = Service(
        config, "hide", {"recommender.retrain_days": 5, "recommender.history_share": 0.5, "choice.drift": 0.1}
    )
    service.save(tmp_path / "state")
    assert Service.load(tmp_path / "state").rank("3") == Service(config, "hide").rank("3")


def test_whole_floats_are_ids():
    service = Service({"data": {"scores": table("user item score", (7, 1, 2), (7, 2, 1))}, "policies": {"none": {}}})
    assert service.rank(7.0, exclude=[np.float64(1)]) == service.rank(7, exclude=[1]) == ["2"]
    for scores in ({1: 1, 2: 2}, {1.0: 1, 2.0: 2}, {"1": 1, 2.0: 2}, pd.Series([1, 2], [1.0, 2.0], np.float32)):
        assert service.rank(7, scores=scores) == ["2", "1"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.rank("u0", time=-1), "time is -1"),
        (lambda s: s.rank("u0", time=1.7e9), "days from the start"),
        (lambda s: s.rank("u0", time=float("nan")), "time is nan"),
        (lambda s: s.rank("u0", time="noon"), "time is 'noon'"),
        (lambda s: s.rank("u0", exclude="i01"), "list of item ids"),
        (lambda s: s.rank("u0", scores=["i01"]), "should map item ids"),
        (lambda s: s.rank("u0", scores={"i01": float("nan")}), "scores of 'i01' is nan"),
        (lambda s: s.rank("u0", scores={"i01": 1, "i02": "3"}), "scores of 'i02' is '3'"),
        (lambda s: s.update(shelf={"new": 1, "i01": -1}), "shelf of 'i01' is -1, but should be a whole number"),
        (lambda s: s.update(shelf={"i01": 1}, waiting={"i01": 0.5}), "waiting of 'i01' is 0.5"),
        (lambda s: s.update(shelf={"i01": None}), "shelf of 'i01' is None"),
        (lambda s: s.update(shelf={None: 1}), "id is None"),
        (lambda s: s.update(probability={"i01": 2}), "from 0 to 1"),
        (lambda s: s.record("sold", "i01"), "no event"),
        (lambda s: s.record("served", "new", time=9), "shelf of 'new' has 0"),
        (lambda s: s.record("withdrawn", "i01", copies=3), "shelf of 'i01' has 2"),
        (lambda s: s.record("delivered", "i01", copies="3"), "copies is '3'"),
        (lambda s: s.record("gave_up", "i01"), "Nobody is waiting"),
    ],
)
def test_a_refusal_changes_nothing(call, message):
    service = Service(world(), "hide")
    with pytest.raises(InputError, match=message):
        call(service)
    assert dict(service.stock.shelf) == dict.fromkeys(SCORES["u0"], 2) and service.time == 0


# Strangers, new items and scores


def test_a_stranger_gets_the_most_popular_items_that_are_in_stock():
    counts = scored()["history"]["item"].value_counts()
    service = Service(world(), "hide")
    first = service.rank("stranger")
    assert counts[first].tolist() == counts.tolist()[:3]
    service.update(shelf={first[0]: 0})
    assert service.rank()[:2] == first[1:]


def test_without_a_history_a_stranger_gets_the_most_recommended():
    scores = table("user item score", ("a", "x", 5), ("a", "y", 4), ("b", "z", 5), ("b", "y", 4), ("b", "x", 1))
    assert Service({"data": {"scores": scores}, "policies": {"none": {}}}).rank("c") == ["y", "x", "z"]


def test_with_branches_a_stranger_sees_the_shelves_of_one(tmp_path):
    rows = [(item, branch, copies) for item in SCORES["u0"] for branch, copies in (("North", 1), ("South", 3))]
    service = Service(world({"stock.copies": table("item branch copies", *rows)}), "hide")
    service.save(tmp_path / "state")
    pooled = Service(world(), "hide").rank()
    assert Service.load(tmp_path / "state").rank() == service.rank() == [f"{item} @ South" for item in pooled]


def test_each_stranger_is_remembered_apart(tmp_path):
    service = Service(world({"choice.repeat": False, "stock.copies": 9}), "hide")
    first, second, third = service.rank("ann")
    service.record("served", first, "ann")
    service.record("served", second, "bob")
    service.record("served", third, None)
    service.save(tmp_path / "state")
    for each in (service, Service.load(tmp_path / "state")):
        assert each.rank("ann")[:2] == [second, third] and each.rank("bob")[:2] == [first, third]
        assert each.rank("cy") == each.rank(None) == [first, second, third]


@pytest.mark.parametrize("label", EVERY)
def test_a_new_item_joins_the_catalogue(label, tmp_path):
    service = Service(only(label, keys=MEASURED), background=False)
    added = [f"new{number}" for number in range(40)]
    assert service.update(shelf={"i01": 0, **dict.fromkeys(added, 2)}) == added
    service.record("delivered", "newer", copies=2)
    service.record("served", "newer", "u0")
    assert [service.stock.shelf[item] for item in ("i01", "new0", "newer")] == [0, 2, 1]
    assert service.stock.copies["new0"] == service.stock.copies["newer"] == 2
    scores = {"newer": 1.0, "new39": 2.0, "new0": 0.5}
    service.save(tmp_path / "state")
    shown = service.rank("u1", scores=scores)
    assert set(shown) == set(scores) and Service.load(tmp_path / "state").rank("u1", scores=scores) == shown


def test_an_item_that_the_stock_has_never_had_counts_as_out():
    scores = {"unheard of": 9, "i03": 1}
    hiding, plain = Service(world(), "hide"), Service(world(), "baseline")
    assert hiding.rank("u0", scores=scores) == ["i03"] and "unheard of" not in hiding.stock.shelf
    assert plain.rank("u0", scores=scores) == ["unheard of", "i03"]


@pytest.mark.parametrize("keys", [MEASURED, {"choice.sensitivity": 3}, {"choice.model": "logit", "choice.rate": 0.4}])
def test_scores_become_the_gains_and_appetites_that_the_table_would_give(keys):
    seen = []

    class Looks:
        def rank(self, candidates, stock):
            return list(candidates)

    config = world({"policies": {"own": Looks}, "candidates": 9, **keys})
    service = Service(config)
    service._shop.in_play, in_play = (lambda *given: seen.append(in_play(*given)) or seen[-1]), service._shop.in_play
    assert service.rank("u3") == service.rank("stranger", scores=SCORES["u3"])
    known, own = seen
    assert (known.user, own.user) == ("u3", "stranger") and list(known) == list(own) and len(own) == 9
    assert own.gains == pytest.approx(known.gains) and own.appetites == pytest.approx(known.appetites, rel=1e-5)
    service.rank("u3", scores={"i01": 1e308, "i02": -1e308, "i03": 0})
    assert seen[-1].gains.tolist() == [1, 0.5, 0]


def test_a_policy_of_ones_own_sees_what_is_recorded():
    class Avoids:
        def __init__(self):
            self.lost = {}

        def observe(self, event):
            self.lost[event.item] = event.user

        def rank(self, candidates, stock):
            return [item for item in candidates if self.lost.get(item) != candidates.user]

    service = Service(world({"policies": {"mine": Avoids}}))
    for user in ("u0", "stranger"):
        first, second, _ = service.rank(user)
        service.record("lost", first, user)
        assert service.rank(user)[0] == second


def test_a_policys_mistake_fails_that_request_alone():
    service = Service(world({"policies": {"mine": lambda candidates, stock: [candidates[1]]}}))
    before = service.rank("u0")
    with pytest.raises(PolicyError, match="IndexError"):
        service.rank("stranger", exclude=before, scores={"i01": 1})
    assert service.rank("u0") == before


# Time and threads


def test_a_late_time_counts_as_the_latest():
    service = Service(world(), "hide")
    service.rank("u0", time=3)
    service.record("served", "i01", "u0", time=2)
    service.rank("u0")
    assert (service.time, service.stock.shelf["i01"]) == (3, 1)


def test_without_days_it_follows_the_clock(monkeypatch, tmp_path):
    start = datetime(2030, 1, 1)
    monkeypatch.setattr(service_module, "wall_clock", start.timestamp)
    service = Service(world(), "hide")
    service.rank("u0", time=start + timedelta(hours=6))
    assert service.time == 0.25
    service.save(tmp_path / "state")
    monkeypatch.setattr(service_module, "wall_clock", (start + timedelta(days=2, seconds=59)).timestamp)
    service = Service.load(tmp_path / "state")
    service.rank("u0")
    assert service.time == 2


@pytest.mark.parametrize("label", ["priced", "dual", "own"])
def test_threads_share_one_service(label, tmp_path):
    service = Service(only(label, "sales", {"stock.copies": 5000, "days": 2}))

    def request(number):
        user, time = f"u{number % 20}", number / 100 + number % 7 / 50
        shown = service.rank(user, time, scores=SCORES["u1"] if number % 3 else None)
        service.record("served", shown[0], user, time)
        service.update(shelf={f"new{number % 50}": 1}, time=time)
        if not number % 100:
            service.save(tmp_path / "state")
        return len(shown)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(request, range(600))) == [3] * 600
    assert sum(service.stock.shelf.values()) == 15 * 5000 - 600 + 50
    assert Service.load(tmp_path / "state").rank("u0")


# Planning ahead


def trade(service, first_day, days, per_day=12, scores=None, loan_days=None):
    """Users come in turn and take the first item shown at every other visit. Returns the lists."""
    lists, loans = [], []
    for visit in range(first_day * per_day, (first_day + days) * per_day):
        user, time = f"u{visit % 11}", visit / per_day
        while loans and loans[0][2] <= time:
            service.record("returned", *loans.pop(0))
        lists.append(service.rank(user, time, scores=scores and scores[user]))
        if visit % 2 and lists[-1]:
            service.record("served", lists[-1][0], user, time)
            loans += [(lists[-1][0], user, time + loan_days)] if loan_days else []
    return lists


def contested(keys=None):
    """Ann likes x a little more than y, and Bob likes only x. With few copies of x, she should be shown y."""
    scores = table("user item score", ("ann", "x", 1), ("ann", "y", 0.9), ("bob", "x", 1), ("bob", "y", 0))
    base = {
        "data": {"scores": scores},
        "list_length": 1,
        "days": 30,
        "arrivals.per_day": 10,
        "policies": {"priced": {}},
    }
    return world(base | {"choice.model": "sample", "choice.rate": 0.5, "stock": {"copies": 1000}, **(keys or {})})


def visit_for(service, first_day, days, **given):
    for tenth in range(10 * first_day, 10 * (first_day + days)):
        service.rank(("ann", "bob")[tenth % 2], tenth / 10, **given)


def holds_x_back(service):
    lists = service.rank("ann", shown=False), service.rank("bob", shown=False)
    assert lists[1] == ["x"]
    return lists[0] == ["y"]


SCARCE = {"stock.copies": table("item copies", ("x", 20), ("y", 1000))}


@pytest.mark.parametrize("restock", [None, {"every_days": 45, "quantity": 1}])
def test_priced_looks_ahead_after_the_configs_days(restock):
    service = Service(contested(SCARCE | {"stock.restock": restock}), background=False)
    assert holds_x_back(service)
    visit_for(service, 0, 30)
    assert not holds_x_back(service)  # The season is ending, with copies to spare.
    for day in range(30, 130):
        visit_for(service, day, 1)
        assert holds_x_back(service) or restock, day
    assert restock is None or service.rank("ann", 136) == ["y"]


@pytest.mark.parametrize("name", SHOPS)
def test_every_kind_of_stock_is_planned_for_with_new_items_and_strangers(name, tmp_path):
    service = Service(only("priced", name, {"days": 6, **MEASURED}), background=False)
    service.update(shelf={"new": 1, "i06": 2}, time=7)
    for visit in range(220):
        assert len(service.rank(f"s{visit}", 7 + visit / 300, scores=SCORES["u2"] | {"new": 9})) == 3
    service.save(tmp_path / "state")
    for each in (service, Service.load(tmp_path / "state")):
        assert each._shop.ranker.memory.current[-1] > 0
        assert len(each.rank("u0", 8)) == 3


def test_without_a_season_priced_never_sells_off():
    service = Service(contested(SCARCE), season=False, background=False)
    for day in range(70):
        visit_for(service, day, 1)
        assert holds_x_back(service), day


@pytest.mark.parametrize(
    ("keys", "change"), [({}, {"shelf": {"x": 20}}), ({"stock.loan_days": 9}, {"shelf": {"x": 5}, "copies": {"x": 5}})]
)
def test_priced_plans_for_the_stock_that_it_is_told_of(keys, change):
    service = Service(contested(keys))
    assert not holds_x_back(service)
    service.update(**change)
    service.wait()
    assert holds_x_back(service)
    service.record("delivered", "x", copies=900, time=1)
    service.wait()
    assert not holds_x_back(service)


def test_priced_puts_a_cost_on_a_few_copies_that_nobody_foresaw():
    service = Service(contested({"stock.copies": table("item copies", ("x", 0), ("y", 1000))}), background=False)
    service.rank("bob", 0)
    service.update(shelf={"x": 3}, time=1)
    assert holds_x_back(service)


def test_priced_plans_for_the_traffic_that_comes():
    service = Service(contested(SCARCE | {"arrivals.per_day": 0.1}), background=False)
    assert not holds_x_back(service)
    visit_for(service, 0, 40)
    assert holds_x_back(service)


def test_priced_learns_who_wants_a_new_item_from_requests():
    service = Service(contested(), background=False)
    service.update(shelf={"z": 20})
    scores = [{"z": 1, "y": 0.9}, {"z": 1, "y": 0}]
    assert service.rank("cy", scores=scores[0]) == ["z"]
    for visit in range(210):
        service.rank(f"stranger {visit}", visit / 20, scores=scores[visit % 2])
    assert [service.rank("cy", scores=each) for each in scores] == [["y"], ["z"]]


def test_restarts_change_no_list_after_the_configs_days(tmp_path):
    config, lists = only("priced", keys={"days": 6, **MEASURED}), []
    scores = {user: SCORES[f"u{(at + 1) % 12}"] | {"new": at / 6} for at, user in enumerate(SCORES)}
    for restarts in (False, True):
        service, shown = Service(config, background=False), []
        service.update(shelf={"new": 2})
        for day in range(0, 24, 4):
            shown += trade(service, day, 4, scores=scores, loan_days=1)
            if restarts:
                service.save(tmp_path / "state")
                service = Service.load(tmp_path / "state")
        lists.append(shown)
    assert lists[0] == lists[1] and any("new" in shown for shown in lists[0])


@pytest.fixture
def held_planner(monkeypatch):
    """Returns an event for which plans in the background wait."""
    go, opening = threading.Event(), Planner.opening

    def held(*arguments):
        assert threading.current_thread() is threading.main_thread() or go.wait(60)
        return opening(*arguments)

    monkeypatch.setattr(Planner, "opening", held)
    yield go
    go.set()


def test_requests_and_saves_go_on_while_priced_plans(held_planner, tmp_path):
    service = Service(contested())
    service.update(shelf={"x": 20})
    visit_for(service, 0, 2)
    service.record("served", "x", "bob")
    service.update(shelf={"z": 1})
    service.save(tmp_path / "state")
    assert not holds_x_back(service)
    held_planner.set()
    for each in (service, Service.load(tmp_path / "state")):
        each.wait()
        assert holds_x_back(each) and each.stock.shelf["x"] == 19


def test_a_plan_that_fails_is_logged_and_tried_again(monkeypatch, caplog):
    service = Service(contested())
    service.update(shelf={"x": 20})
    with monkeypatch.context() as patch, caplog.at_level(logging.ERROR):
        patch.setattr(Planner, "opening", lambda *_: 1 / 0)
        patch.setattr("simulation.service.background.RETRY_SECONDS", 0)
        with pytest.raises(RunError, match="Planning failed"):
            service.wait()
    assert "ZeroDivisionError" in caplog.text
    service.wait()
    assert holds_x_back(service)


# Loans and memory


def test_a_fuller_shelf_ends_loans_whose_return_was_not_recorded():
    service = Service(world({"stock.copies": 3}), "hide")
    for user in ("u0", "u1", "u2"):
        service.record("served", "i01", user)
    service.update(shelf={"i01": 1})
    assert service.stock.on_loan["i01"] == 2
    service.record("returned", "i01")
    assert (service.stock.shelf["i01"], service.stock.on_loan["i01"]) == (2, 1)
    service.update(shelf={"i01": 0})  # Two loans that were not recorded.
    service.record("returned", "i01", "u9")
    assert (service.stock.shelf["i01"], service.stock.on_loan["i01"]) == (1, 1)


def test_goods_that_are_sold_and_brought_back_were_never_on_loan():
    service = Service(world({"stock": {"copies": 5}}), "hide")
    service.record("served", "i01", "u0", copies=3)
    service.record("returned", "i01", "u0", copies=2)
    assert (service.stock.shelf["i01"], service.stock.on_loan["i01"]) == (4, 0)


def test_only_the_latest_strangers_and_items_are_remembered(monkeypatch):
    monkeypatch.setattr(users_module, "MOST_STRANGERS", 5)
    monkeypatch.setattr(users_module, "MOST_HAD", 20)
    service, items = Service(world({"choice.repeat": False, "candidates": 15}), "baseline"), list(map(str, range(60)))
    for item in items:
        service.record("queued", item, "u0")
    for stranger in range(300):
        service.record("queued", "i01", f"s{stranger}")
    assert [item for item in items if not service.rank("u0", scores={item: 1})] == items[-20:]
    assert [at for at in range(300) if not service.rank(f"s{at}", scores={"i01": 1})] == list(range(295, 300))


@pytest.mark.parametrize("label", ["priced", "own"])
def test_memory_does_not_grow_with_age(label, monkeypatch, tmp_path):
    monkeypatch.setattr(users_module, "MOST_STRANGERS", 50)
    monkeypatch.setattr("simulation.service.requests.SLOTS", 5000)
    service = Service(only(label, keys={"days": 90, "choice.repeat": False, "stock.copies": 4}), background=False)

    def live(first, visits):
        """Everyone is new, and no return is ever recorded."""
        for visit in range(first, first + visits):
            shown = service.rank(f"s{visit}", visit / 50, scores=SCORES["u1"] if visit % 2 else None)
            service.record("served", shown[0], f"s{visit}")
            service.record("queued", shown[1], "u0")
            service.update(shelf={shown[0]: 4}, waiting={shown[1]: 0})
        service.save(tmp_path / "state")
        gc.collect()
        getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()  # These fill slowly, to a fixed size.
        return tracemalloc.get_traced_memory()[0], (tmp_path / "state").stat().st_size

    live(0, 4600)
    tracemalloc.start()
    try:
        young, old = live(4600, 500), live(5100, 3000)
    finally:
        tracemalloc.stop()
    # Four bytes a visit would be more than this.
    assert old[0] - young[0] < 10_000 and old[1] - young[1] < 10_000
