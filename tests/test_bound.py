import cvxpy as cp
import numpy as np
import pytest

import simulation
from simulation.config import load_config
from simulation.policies.priced import allocation
from simulation.policies.priced.bound import bound
from simulation.scenario.building import ScenarioBuilder
from tests.worlds import BUILT_IN, table, world

BOUNDED = {"bound": True, "choice.model": "sample", "days": 150, "warmup_days": 20}


def test_a_case_worked_on_paper():
    # Ten visits a day draw 5 demands. a (gain 1) can make 4 loans in 2 days, so b (gain 0.5) gets the other 3.
    config = {
        "data": {"scores": table("user item score", ("u", "a", 2), ("u", "b", 1), ("u", "c", 0))},
        "list_length": 1,
        "arrivals": {"per_day": 10},
        "choice": {"model": "sample", "rate": 0.5, "repeat": True},
        "stock": {"copies": {"file": table("item copies", ("a", 4), ("b", 100))}, "loan_days": 2},
        "warmup_days": 10,
        "bound": True,
    }
    runs = simulation.run(config).runs
    assert runs["bound"].tolist() == pytest.approx([(2 * 1 + 3 * 0.5) / 10] * len(runs))
    assert runs["bound_share"].tolist() == pytest.approx((runs["value"] / 0.35).tolist())
    # One direct demand a day for b is served too, with gain 1.
    runs = simulation.run(config | {"direct": {"file": table("item per_day", ("b", 1))}}).runs
    assert runs["bound"][0] == pytest.approx(0.45)


@pytest.mark.parametrize("seed", range(3))
def test_both_solvers_agree_with_cvxpy(seed, monkeypatch):
    scenario = ScenarioBuilder().build(load_config(world(BOUNDED | {"direct": {"share": 0.2}}, seed)))
    gains, items = (
        np.reshape(each, (12, 15)) for each in (scenario.market.candidates.gains, scenario.market.candidates.items)
    )
    shown = [cp.Variable((15, 3), nonneg=True) for _ in range(12)]
    asked = cp.Variable(15, nonneg=True)
    demands = [x @ scenario.steps / 12 for x in shown]
    limits = [each for x in shown for each in (x.sum(axis=0) <= 1, x.sum(axis=1) <= 1)]
    limits += [asked + sum(d[np.argsort(own)] for d, own in zip(demands, items, strict=True)) <= 2 / 3 / 12]
    value = asked.sum() + sum(d @ own for d, own in zip(demands, gains, strict=True))
    best = cp.Problem(cp.Maximize(value), [*limits, asked <= scenario.direct_demand / 12]).solve(cp.HIGHS)
    assert bound(scenario).value == pytest.approx(best, rel=1e-7)
    monkeypatch.setattr(allocation, "SMALL", 0)
    assert best * (1 - 1e-9) <= bound(scenario).value <= best * 1.003


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"stock": {"copies": 8, "loan_days": {"exponential": 2}}, "arrivals.users": "activity"},
        {"stock.when_out": "wait", "direct": {"share": 0.5}},
        {"stock": {"copies": 50}, "warmup_days": 0},
        {"stock": {"copies": 5, "restock": {"every_days": 10}}, "warmup_days": 0, "choice.repeat": False},
    ],
)
def test_no_policy_passes_the_bound(keys):
    summary = simulation.run(world(BOUNDED | {"replications": 6, "policies": BUILT_IN} | keys, len(str(keys)))).summary
    assert (summary["value_low"] <= summary["bound"]).all()


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"choice.model": "accumulate"}, "sample"),
        ({"choice.sensitivity": 1}, "sensitivity"),
        ({"arrivals.weekdays": [1, 2, 1, 1, 1, 1, 1]}, "steady"),
        ({"stock": {"restock": {"reorder_point": 1}}}, "known in advance"),
        ({"stock": {"copies": 3}}, "warmup_days: 0"),
        ({"warmup_days": 0, "days": 5}, "long run"),
    ],
)
def test_where_its_assumptions_fail_there_is_no_number(keys, words):
    results = simulation.run(world(BOUNDED | keys))
    assert results.runs[["bound", "bound_share"]].isna().all(axis=None)
    assert any(note.startswith("No bound") and words in note for note in results.notes)
