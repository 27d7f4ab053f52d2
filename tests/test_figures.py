import numpy as np
import pytest
from scipy.stats import ttest_rel

import simulation
from simulation.report import cases
from tests.worlds import BUILT_IN, world

ALPHAS, CS = [0, 0.5, 1], [0.2, 0.6, 0.65]


def swept(replications):
    sweep = {"policies.a.alpha": ALPHAS, "policies.a.c": CS}
    policy = {"name": "constrained", "pressure": "stock"}
    return simulation.run(world({"policies": {"a": policy}, "sweep": sweep, "replications": replications}))


@pytest.mark.filterwarnings("ignore:Precision loss")
def test_a_heat_map_marks_the_cells_that_a_paired_test_cannot_tell_from_the_best():
    results = swept(4)
    for panel, metric in zip(simulation.figures.heat_map(results).axes, ("served_share", "value"), strict=False):
        cells = results.runs.pivot(index="replication", columns=results.keys, values=metric)
        best = cells[cells.mean().idxmax()]
        level = {cell for cell in cells if not ttest_rel(cells[cell], best).pvalue < 0.05}
        assert {(ALPHAS[round(x)], CS[round(y)]) for x, y in panel.lines[0].get_xydata()} == level
        assert 1 < len(level) < 9


def test_with_one_replication_a_heat_map_marks_nothing_and_says_why():
    chart = simulation.figures.heat_map(swept(1))
    assert not chart.axes[0].lines and "one replication" in chart.get_supxlabel()


def test_figures_follow_the_objective(monkeypatch):
    results = swept(2)
    monkeypatch.setattr(cases, "objective", lambda results: "served_share")
    assert cases.champions(results, results.summary)["served_share"].item() == results.summary["served_share"].max()
    assert simulation.figures.tradeoff(results).axes[1].get_xlabel() == "Served share"
    assert len(simulation.figures.sweep(results, "policies.a.c").axes) == 2
    assert "NDCG" in simulation.figures.heat_map(results).axes[1].get_title("left")


def test_the_beta_figure_shows_where_the_budget_was_relaxed():
    results = simulation.run(world({"policies": {"t": BUILT_IN["tail"]}, "sweep": {"policies.t.beta": [0.01, 100.0]}}))
    axes = simulation.figures.sweep(results, "policies.t.beta").axes
    assert axes[3].lines[0].get_xydata() == pytest.approx(np.array([[0.01, 1], [100, 0]]))
    assert [panel.lines[1].get_xdata().tolist() for panel in axes] == [[0.01]] * 4
