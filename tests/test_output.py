"""What the commands print and draw, for awkward names and callers."""

import re

import matplotlib
import pandas as pd
import pytest

import simulation
from simulation import InputError
from tests.worlds import BUILT_IN, ROOT, saved, scored, table, world

# Clear the screen, ring, go back over the line, an 8-bit escape, and reverse the text.
NOISY = "x\x1b[2J\x07\x08\x9b\u202ey"
CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202e]")


def noisy():
    data = {name: frame.assign(item=NOISY + frame["item"]) for name, frame in scored().items()}
    stock = table("item copies", *((f"{NOISY}i{at:02}", 2) for at in range(15)), (f"{NOISY} unknown", 1))
    policies = {"baseline": "none", NOISY: BUILT_IN["balance"]}
    return world({"data": data, "policies": policies, "replications": 2, "stock.copies": {"file": stock}})


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize(
    "arguments", [["run"], ["tune", "--set", "tune.trials=2"], ["plan", "--set", "plan.budget=40"]], ids=lambda a: a[0]
)
def test_control_characters_do_not_reach_the_terminal(arguments, shelfsim, here):
    status, printed = shelfsim(arguments[0], saved(noisy(), here), *arguments[1:])
    assert status == 0 and not CONTROL.search(printed)


@pytest.mark.filterwarnings("error:Glyph")
@pytest.mark.parametrize("command", ["fit", "evaluate"])
def test_control_characters_in_a_log_do_not_reach_the_terminal(command, shelfsim, here):
    loans = pd.read_csv(ROOT / "configs/library/loans.csv", dtype=str).head(1000)
    loans = loans.assign(Patron=NOISY + loans["Patron"], Book=NOISY + loans["Book"], **{NOISY: "unused"})
    status, printed = shelfsim(command, saved({"data": {"log": loans}, "replications": 2}, here))
    assert status == 0 and not CONTROL.search(printed)


def test_control_characters_are_spelled_out_in_errors_and_in_python(shelfsim, here):
    config = noisy() | {"sweep": {"policies.other.strength": [0]}}
    status, printed = shelfsim("run", saved(config, here))
    with pytest.raises(InputError) as raised:
        simulation.run(config)
    assert status == 2
    for text in (printed, str(raised.value), repr(simulation.run(noisy()))):
        assert r"x\x1b[2J" in text and not CONTROL.search(text)


def test_the_callers_matplotlib_settings_change_no_figure(tmp_path):
    theirs = {"axes.facecolor": "black", "font.weight": "bold", "savefig.bbox": "tight", "savefig.transparent": True}
    simulation.run(world(), out=tmp_path / "plain")
    with matplotlib.rc_context(theirs):
        simulation.run(world(), out=tmp_path / "styled")
        assert {key: matplotlib.rcParams[key] for key in theirs} == theirs
    same = (tmp_path / "plain/report.html").read_bytes() == (tmp_path / "styled/report.html").read_bytes()
    assert same


DOTTED = {"baseline": "none", "v1": BUILT_IN["thesis"], "v1.5": BUILT_IN["thesis"]}


def test_a_label_with_a_dot_can_be_swept_set_and_tuned(shelfsim, here):
    sweep = {"policies.v1.5.alpha": [0, 1], "policies.v1.5.c": [0.2, 0.6]}
    config = saved(world({"policies": DOTTED, "sweep": sweep}), here)
    assert shelfsim("run", config, "--out", "out")[0] == 0
    runs = simulation.load("out").runs
    assert runs["policy"].tolist() == ["baseline", "v1"] + 4 * ["v1.5"]
    alone = simulation.run(config, {"sweep": {}, "policies.v1.5.alpha": 1, "policies.v1.5.c": 0.6}).runs
    assert alone["value"].tolist() == runs["value"][[0, 1, 5]].tolist()
    assert simulation.tune(config, {"tune.trials": 2}).title.endswith("v1.5")


@pytest.mark.parametrize(
    "keys",
    [
        {"stock.copies": 0, "tune.limits": ["mean_wait_days <= 1"]},
        {"stock.copies": 0, "tune.metric": "mean_wait_days"},
        {"policies.baseline": lambda candidates, stock: [], "tune.metric": "fill_rate"},
    ],
    ids=["limit", "metric", "baseline"],
)
def test_tune_says_in_words_that_a_metric_is_empty(keys):
    policies = {"baseline": "none", "tuned": BUILT_IN["balance"]}
    study = simulation.tune(world({"policies": policies, "tune.trials": 2} | keys))
    assert not re.search(r"\bnan\b", repr(study) + study._repr_html_(), re.IGNORECASE)
    assert "empty" in repr(study)
