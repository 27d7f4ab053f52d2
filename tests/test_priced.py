import pytest

import simulation
from simulation.policies.priced import planner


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
