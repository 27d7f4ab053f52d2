"""A recommender that is fitted again in a run."""

import hashlib
from itertools import combinations

import numpy as np
import pytest

import simulation
from simulation import InputError, Simulation
from simulation.config.data import Synthetic
from simulation.config.document import with_keys
from simulation.data.dataset import Candidates
from simulation.data.synthetic import causes, generate
from simulation.recommenders.learner import with_new_items
from tests.worlds import BUILT_IN, scored, table

SIZE = {"users": 120, "items": 80, "ratings_per_user": 15}


def generated(keys=None):
    config = {
        "data": {"synthetic": SIZE},
        "recommender": {"retrain_days": 5},
        "days": 24,
        "warmup_days": 0,
        "replications": 1,
        "candidates": 20,
        "list_length": 4,
        "arrivals": {"per_day": 60},
        "choice": {"model": "sample", "rate": 0.5},
        "stock": {"copies": 3, "loan_days": 4},
        "policies": {"none": {}},
    }
    return with_keys(config, keys or {})


def shop(keys):
    """Three items by falling popularity. Each day `u` comes, and takes whichever shown item has an appetite of 1."""
    log = table("user item", *[("v", "a")] * 3, *[("v", "b")] * 2, ("u", "c"))
    config = {
        "data": {"log": log},
        "recommender": {"name": "popular", "retrain_days": 3},
        "days": 6,
        "lists": True,
        "exclude_history": False,
        "list_length": 2,
        "arrivals": {"file": table("time user", *((day + 0.5, "u") for day in range(6)))},
        "choice": {"model": "sample", "repeat": True, "positions": "flat", "rate": 2},
        "choice.appetite": table("user item appetite", ("u", "b", 1)),
        "stock": {"copies": 100},
        "policies": {"none": {}},
    }
    sim = Simulation(with_keys({}, config | keys))
    sim.run()
    return sim.lists().groupby("visit")["item"].sum().tolist()


def test_it_learns_from_what_was_served_and_not_from_what_was_lost_or_waits():
    assert shop({}) == ["ab"] * 3 + ["ba"] * 3
    assert shop({"stock.copies": 0}) == shop({"stock.copies": 0, "stock.when_out": "wait"}) == ["ab"] * 6


def test_a_take_that_may_not_repeat_makes_room_at_the_next_fit():
    assert shop({"choice.repeat": False, "candidates": 2}) == ["ab", "a", "a", "ac", "ac", "ac"]


@pytest.mark.parametrize(
    ("appetite", "slots", "lists"), [(1, 1, "ab an an an na na"), (0, 1, "ab an an an ab ab"), (1, 0, "ab " * 6)]
)
def test_a_release_gets_a_trial_and_stays_only_if_it_is_taken(appetite, slots, lists):
    keys = {
        "data.log": table("user item", ("v", "a"), ("v", "a"), ("u", "b"), ("v", "b"), ("u", "c")),
        "stock": {"copies": {"file": table("item copies", *((item, 9) for item in "abcn"))}, "releases": {"n": 1}},
        "choice.appetite": table("user item appetite", ("u", "n", appetite)),
        "recommender.retrain_days": 2,
        "recommender.new_slots": slots,
    }
    assert shop(keys) == lists.split()


def test_the_history_of_a_release_is_hidden_from_the_recommender():
    assert shop({"stock.releases": {"a": 0}, "recommender.new_slots": 0}) == ["bc"] * 6


def test_new_items_are_spaced_out_in_lists_of_any_length():
    old = Candidates(np.array([0, 6, 6, 7]), np.arange(7, dtype=np.int32), np.linspace(1, 0.4, 7), 0, 1)
    new = with_new_items(old, np.array([8, 9]), 2, 4, 6, np.random.default_rng(0))
    assert new.offsets.tolist() == [0, 6, 6, 9] and new.items.clip(max=8).tolist() == [0, 8, 1, 8, 2, 3, 6, 8, 8]
    assert new.items[1] != new.items[3] and new.gains == pytest.approx([1, 0.9, 0.9, 0.8, 0.8, 0.7, 0.4, 0.4, 0.4])


def test_generated_ratings_are_as_released():
    ratings = generate(Synthetic(), 1)[0].to_numpy().astype("<i8")
    assert hashlib.sha256(ratings.tobytes()).hexdigest()[:16] == "e9077f60285ae714"


def test_appetites_are_the_generators_under_any_recommender_and_after_any_fit():
    truth, ratios = causes(Synthetic(**SIZE), 1), []
    wanted = truth.appeal * np.exp(truth.tastes @ truth.traits.T)
    for name in ("svd", "random"):
        sim = Simulation(generated({"recommender.name": name}))
        for day in (0, 16):
            sim.run(until=day)
            listed = sim.next_visit().candidates
            ratios += list(listed.appetites / wanted[int(listed.user) - 1, np.array(listed[:], int) - 1])
    assert ratios == pytest.approx([ratios[0]] * len(ratios), rel=1e-5)


@pytest.mark.parametrize("kind", ["synthetic", "ratings", "log"])
def test_the_default_recommenders_first_lists_draw_the_rate_and_random_ones_less(kind):
    ratings = generate(Synthetic(**SIZE), 1)[0]
    data = {kind: {"synthetic": SIZE, "ratings": ratings, "log": ratings.drop("rating")}[kind]}
    keys = {"data": data, "recommender.retrain_days": 99, "arrivals.per_day": 800, "choice.repeat": True}
    usual, random = (simulation.run(generated(keys | more)).runs for more in ({}, {"recommender.name": "random"}))
    assert usual["demands"][0] / usual["visits"][0] == pytest.approx(0.5, rel=0.03)
    assert random["demands"][0] < 0.9 * usual["demands"][0]
    sim = Simulation(generated({"data": data}))
    seen = len(sim.scenario.market.learner.history.items) / len(ratings)
    assert seen == pytest.approx(1 if kind == "synthetic" else 0.5, abs=0.05)
    sim.run()
    assert not sim.events().query("kind == 'served'").duplicated(["user", "item"]).any()


def test_ratings_given_in_a_run_are_distributed_as_the_generators():
    market = Simulation(generated({"data.synthetic": {}})).scenario.market
    history = market.learner.history
    again = market.learner.opinions.ratings(history.users(), history.items, history, np.random.default_rng(0))
    assert (again.mean(), again.std()) == pytest.approx((history.ratings.mean(), history.ratings.std()), abs=0.01)
    assert np.corrcoef(again, history.ratings)[0, 1] > 0.55


def test_drift_raises_the_appetite_for_what_was_taken_and_leaves_the_next_run_alone():
    keys = {"recommender.retrain_days": 99, "choice.repeat": True, "stock.copies": 999, "choice.drift": 0.3}
    config = generated(keys | {"replications": 2})
    drifting, fixed = simulation.run(config).runs, simulation.run(config, {"choice.drift": 0}).runs
    assert (drifting["served"] > 1.2 * fixed["served"]).all()
    sim = Simulation(config, replication=1)
    sim.run()
    assert sim.metrics()["served"] == drifting["served"][1]
    before, after = (each.market.truth.factors.tastes for each in (sim.setup.scenario, sim.scenario))
    assert np.linalg.norm(after, axis=1) == pytest.approx(np.linalg.norm(before, axis=1), rel=1e-4)


def test_the_measures_are_those_of_the_events():
    results = simulation.run(generated({"direct": {"share": 0.2}}))
    served, run = results.events.query("kind == 'served'"), results.runs.iloc[0]
    pairs = combinations(served.groupby("user")["item"].agg(set), 2)
    assert run["likeness"] == pytest.approx(np.mean([len(a & b) / len(a | b) for a, b in pairs]))
    counts = served["item"].value_counts().to_numpy()
    counts = np.pad(counts, (0, len(Simulation(generated()).items) - len(counts)))
    assert run["concentration"] == pytest.approx(np.abs(counts[:, None] - counts).mean() / (2 * counts.mean()))
    curves = results.stock.dropna(subset="served_per_day")
    assert (2 * curves["served_per_day"]).tolist() == pytest.approx(served.groupby(served["time"] // 2).size().tolist())
    assert curves["likeness"].iloc[-1] == pytest.approx(run["likeness"])


@pytest.mark.parametrize("label", BUILT_IN)
def test_every_policy_follows_the_refits_alike_when_stepped(label):
    keys = {"policies": {label: BUILT_IN[label]}, "stock.releases": {"7": 3}, "days": 12}
    whole, stepped = (Simulation(generated(keys)) for _ in range(2))
    whole.run()
    while stepped.next_visit():
        stepped.show()
    assert whole.events().equals(stepped.events()) and whole.metrics()["served"] > 50


def test_a_run_goes_on_when_everyone_has_had_everything():
    keys = {"data.synthetic": {"users": 5, "items": 6}, "stock.copies": 50, "choice.rate": 2}
    sim = Simulation(generated(keys | {"policies": {"priced": {}}, "recommender.retrain_days": 12}))
    sim.run()
    assert sim.metrics()["served"] == len(sim.setup.scenario.market.candidates.items)


def test_retraining_makes_users_alike_where_stock_is_ample():
    keys = {"recommender": {"name": "als", "factors": 8}, "stock.copies": 999, "replications": 3, "days": 40}
    runs = simulation.run(generated(keys | {"sweep": {"recommender.retrain_days": [4, 99]}})).runs
    often, once = (each["likeness"].to_numpy() for _, each in runs.groupby("recommender.retrain_days"))
    assert (often > once).all()


def test_workers_change_nothing_and_the_curves_are_stored(tmp_path):
    keys = {"recommender.name": "als", "replications": 2, "bound": True, "choice.drift": 0.1}
    config = generated(keys | {"sweep": {"recommender.retrain_days": [5, 99]}})
    here = simulation.run(config)
    simulation.run(config, out=tmp_path, workers=2)
    stored = simulation.load(tmp_path)
    assert here.runs.equals(stored.runs) and here.stock.equals(stored.stock)
    assert here.runs["bound"].isna().all() and any("No bound" in note and "retrain" in note for note in here.notes)
    assert [len(panel.lines) for panel in simulation.figures.feedback(stored).axes] == [2, 2, 2]
    assert (tmp_path / "feedback.png").exists() and "fitted again" in (tmp_path / "report.html").read_text("utf-8")


def test_a_run_without_retraining_has_none_of_it():
    config = generated({"recommender": {}})
    results, market = simulation.run(config), Simulation(config).scenario.market
    assert market.learner is market.truth is None and "likeness" not in {*results.runs, *results.stock}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"data": scored()}, "data.scores holds only its output"),
        ({"recommender.retrain_days": 0.001}, "limit of 10,000 refits"),
        ({"recommender": {"new_slots": 1}}, "needs retrain_days"),
        ({"recommender.new_slots": 5}, "more than a list holds"),
        ({"recommender.history_share": 1e-9}, "none of the history"),
        ({"recommender": {}, "choice.drift": 0.1}, "needs recommender.retrain_days"),
        ({"choice.sensitivity": 0, "choice.drift": 0.1}, "moves tastes"),
        ({"stock.copies": {"file": table("item branch copies", (1, "N", 1), (1, "S", 1))}}, "needs one stock"),
    ],
)
def test_what_cannot_be_is_refused(keys, words):
    with pytest.raises(InputError, match=words):
        simulation.run(generated(keys))
