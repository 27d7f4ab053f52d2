"""Users' own policies, choice models, processes and metrics."""

import sys
import threading
from collections import Counter

import pytest

import simulation
from simulation import InputError, PolicyError, Simulation
from tests.worlds import saved, world

LEARNERS = """
from collections import Counter

class Learner:
    def __init__(self, weight=1):
        self.lost, self.weight = Counter(), weight

    def rank(self, candidates, stock):
        return sorted(candidates, key=lambda item: self.weight * self.lost[item])

    def observe(self, event):
        self.lost[event.item] += event.kind == "lost"

SHOWN = Counter()

def by_global(candidates, stock):
    best = sorted(candidates, key=SHOWN.__getitem__)[:3]
    SHOWN.update(best)
    return best

class ByClass:
    shown = Counter()

    def rank(self, candidates, stock):
        best = sorted(candidates, key=ByClass.shown.__getitem__)[:3]
        ByClass.shown.update(best)
        return best

instance = Learner()
"""


def closure():
    shown = Counter()

    def least_shown(candidates, stock):
        best = sorted(candidates, key=shown.__getitem__)[:3]
        shown.update(best)
        return best

    return least_shown


class Rotating:
    def __init__(self, lock=None):
        self.turn, self.lock = 0, lock

    def __call__(self, candidates, stock):
        self.turn += 1
        return candidates[self.turn % 7 :]


def metrics_of(runs):
    return runs.drop(columns=["run", "stock.copies"], errors="ignore").reset_index(drop=True)


def test_a_policy_that_learns_gives_the_same_rows_at_any_worker_count_and_in_any_sweep(tmp_path):
    (tmp_path / "mine.py").write_text(LEARNERS)
    names = {name: f"mine:{name}" for name in ("Learner", "by_global", "ByClass", "instance")}
    path = saved(world({"policies": names, "replications": 3}), tmp_path)
    objects = {"policies.closure": closure(), "policies.object": Rotating(), "policies.class": Rotating}
    alone = metrics_of(simulation.run(path, objects).runs)
    assert metrics_of(simulation.run(path, objects, workers=2).runs).equals(alone)
    swept = simulation.run(path, objects | {"sweep": {"stock.copies": [1, 2]}}).runs
    assert metrics_of(swept[swept["stock.copies"] == 2]).equals(alone)
    for label in alone["policy"].unique():
        sim = Simulation(path, label, replication=2, overrides=objects)
        sim.run()
        assert sim.metrics()["value"] == alone.set_index(["policy", "replication"])["value"][label, 2]


def test_what_cannot_be_copied_is_shared():
    lock = threading.Lock()
    given = Rotating(lock)
    sim = Simulation(world({"policies": {"mine": given}}))
    sim.run()
    assert sim.policy.lock is lock and sim.policy.turn > given.turn == 0


def test_a_policy_observes_every_event_before_its_next_list():
    class Watcher:
        def __init__(self):
            self.events, self.shelf = [], {}

        def observe(self, event):
            self.events.append(tuple(event))
            self.shelf[event.item] = event.on_shelf

        def rank(self, candidates, stock):
            assert all(stock.shelf[item] == count for item, count in self.shelf.items())
            return candidates

    stock = {"copies": 1, "loan_days": 3, "restock": {"every_days": 7, "quantity": 1}}
    config = world({"policies": {"mine": Watcher}, "stock": stock, "direct": {"share": 0.3}})
    sim = Simulation(config)
    sim.run()
    logged = sim.events().astype({"user": object})
    assert sim.policy.events == list(logged.where(logged.notna(), None).itertuples(index=False, name=None))
    assert set(logged["kind"]) == {"served", "lost", "returned", "delivered"}
    assert simulation.run(config, {"events": False}).runs["served"][0] == sim.metrics()["served"]


EXTRAS = """
def lorry(sim, copies=1):
    while True:
        yield sim.wait(days=5)
        sim.deliver("i06", copies)

def first_in_stock(shown, stock):
    return next((item for item in shown if stock.shelf[item]), None)

def deliveries(sim):
    return sim.events()["kind"].eq("delivered").sum()

class Delivered:
    def __init__(self):
        self.copies = 0

    def observe(self, event):
        self.copies += event.copies * (event.kind == "delivered")

    def measure(self, sim):
        return self.copies / sim.metrics()["visits"] * sim.metrics()["visits"]
"""


def test_processes_choice_models_and_metrics_go_through_sweeps_workers_and_the_stored_config(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(EXTRAS)
    keys = {
        "replications": 2,
        "processes": [{"name": "mine:lorry", "options": {"copies": 1}}],
        "choice.model": "mine:first_in_stock",
        "metrics": {"lorries": "mine:deliveries", "brought": "mine:Delivered"},
        "sweep": {"processes.0.options.copies": [1, 4]},
    }
    results = simulation.run(saved(world(keys), tmp_path), out=tmp_path / "out", workers=2)
    summary = results.summary.query("policy == 'hide'")
    assert summary["lorries"].tolist() == [3, 3] and summary["brought_high"].tolist() == pytest.approx([3, 12])
    assert (results.runs["fill_rate"] == 1).all() and (results.runs["served"] <= results.runs["visits"]).all()
    assert "lorries" in (tmp_path / "out/report.html").read_text("utf-8")
    assert simulation.run(tmp_path / "out/config.yaml").runs.equals(results.runs)
    (tmp_path / "mine.py").write_text(EXTRAS.replace("days=5", "days=9"))
    with pytest.raises(InputError, match="processes"):
        simulation.run(tmp_path / "experiment.yaml", out=tmp_path / "out")


def test_tune_follows_a_metric_of_ones_own():
    keys = {
        "policies": {"balance": {}},
        "replications": 2,
        "metrics": {"spread": lambda sim: -sim.metrics()["gini"]},
        "tune": {"metric": "spread", "trials": 4},
    }
    assert "spread" in simulation.tune(world(keys)).tables["trials"]
    with pytest.raises(InputError, match="Did you mean 'spread'"):
        simulation.tune(world(keys | {"tune.metric": "spred"}))


MISTAKES = """import sys
def crashes(sim):
    yield sim.wait(days=2)
    sim.deliver("nothing", 1)
def never_yields(sim):
    sim.deliver("i01", 1)
def yields_a_number(sim):
    yield 3
def exits(*arguments):
    sys.exit()
def gives_text(*arguments):
    return "nothing"
class Unborn:
    def __init__(self):
        raise KeyError("no")
class Deaf:
    def rank(self, candidates, stock):
        return candidates
    def observe(self, event):
        event.price
def parent(sim):
    yield sim.env.process(crashes(sim))
"""


@pytest.mark.parametrize(
    ("key", "name", "words", "line"),
    [
        ("processes", "crashes", "Process 'crashes' on day 2 raised InputError: 'nothing' is not in the", 4),
        ("processes", "parent", "Process 'parent' on day 2", 22),
        ("processes", "never_yields", "Process 'never_yields' at its start ended without a yield", 5),
        ("processes", "yields_a_number", "(?s)yielded no event.*yields_a_number", 8),
        ("policies.hide", "exits", "Policy 'hide' at visit 1 .* raised SystemExit", 10),
        ("policies.hide", "gives_text", "Policy 'hide' at visit 1 .* returned 'nothing'", 11),
        ("policies.hide", "Unborn", "Policy 'hide' at its start raised KeyError", 15),
        ("policies.hide", "Deaf", "Policy 'hide' on a served event .* raised AttributeError", 20),
        ("choice.model", "exits", "Choice model 'exits' at visit 1 .* raised SystemExit", 10),
        ("choice.model", "gives_text", "Choice model 'gives_text' at visit 1 .* chose 'nothing'", 11),
        ("metrics.mine", "exits", "Metric 'mine' on day 20 raised SystemExit", 10),
        ("metrics.mine", "gives_text", "Metric 'mine' on day 20 returned 'nothing', but should return a number", 11),
    ],
)
def test_a_mistake_fails_the_run_with_its_name_and_line(tmp_path, key, name, words, line):
    (tmp_path / "mine.py").write_text(MISTAKES)
    path = saved(world({key: [f"mine:{name}"] if key == "processes" else f"mine:{name}"}), tmp_path)
    with pytest.raises(PolicyError, match=words) as caught:
        simulation.run(path)
    assert "mine.py" in str(caught.value) and f"line {line}" in str(caught.value)
    assert "mine" not in sys.modules


def test_a_mistake_on_a_worker_has_its_file_too(tmp_path):
    (tmp_path / "mine.py").write_text(MISTAKES)
    with pytest.raises(PolicyError, match=r"mine\.py, line 4"):
        simulation.run(saved(world({"processes": ["mine:crashes"]}), tmp_path), workers=2)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"choice.model": "sampel"}, "Did you mean 'sample'"),
        ({"choice.options": {"a": 1}}, "for a model of your own"),
        ({"processes": ["lorry"]}, "is not a process"),
        ({"processes": ["nowhere:lorry"]}, r"processes\.0\.name is 'nowhere:lorry', which cannot be imported"),
        ({"metrics": {"served": len}}, "the name of another column"),
    ],
)
def test_mistakes_in_naming_code_come_before_any_run(keys, words):
    with pytest.raises(InputError, match=words):
        simulation.run(world(keys))
