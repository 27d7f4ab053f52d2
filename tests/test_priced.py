import pytest

import simulation
from simulation.config import load_config
from simulation.policies.priced import planner
from simulation.policies.priced.pricer import Opening
from simulation.scenario.building import ScenarioBuilder
from tests.worlds import table


def test_planning_work_grows_no_faster_than_the_list(monkeypatch):
    """An imagined visit costs the square of the list's length."""
    observe, visits = planner.observe, {}

    def counted(customers, rows, given, users, *rest):
        visits[len(customers.steps)] = len(users)
        return observe(customers, rows, given, users, *rest)

    monkeypatch.setattr(planner, "observe", counted)
    config = {
        "days": 2,
        "replications": 1,
        "data": {"synthetic": {"users": 20, "items": 300, "ratings_per_user": 20}},
        "candidates": 200,
        "choice": {"sensitivity": 0},
        "policies": {"priced": {}},
    }
    for length in (40, 160):
        simulation.run(config | {"list_length": length})
    assert visits[160] == pytest.approx(visits[40] / 4, abs=1)


def test_a_copy_costs_more_the_longer_its_item_is_kept():
    """Two items differ only in their loans, and a third is there to fall back on."""
    rows = [
        (user, item, score)
        for user, best in (("u", "ab"), ("v", "ba"))
        for item, score in zip(f"{best}c", (3, 2, 1), strict=True)
    ]
    config = {
        "data": {"scores": table("user item score", *rows)},
        "list_length": 1,
        "arrivals": {"per_day": 2},
        "choice": {"model": "sample", "rate": 0.5, "repeat": True, "sensitivity": 0},
        "stock": {"copies": 3, "loan_days": {"file": table("item days", ("a", 0.1), ("b", 30), ("c", 0.1))}},
    }
    plan = Opening.of(ScenarioBuilder().build(load_config(config))).plan
    last_of_a, last_of_b = plan.costs[0, plan.starts[:2] + 1]
    assert last_of_a < 0.05 and last_of_b > 0.3
