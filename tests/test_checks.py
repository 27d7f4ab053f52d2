"""The verdict is run again with other customers and other demand."""

import pytest
from pandas.testing import assert_frame_equal

import simulation
from simulation.experiment.checkpoints import Checkpoints
from simulation.policies.shuffle import Shuffle
from simulation.report.verdict import Verdict
from tests.worlds import BUILT_IN, one_item, saved, table, world

ALL_FOUR = [("measured", "even"), ("measured", "bursty"), ("thesis", "even"), ("thesis", "bursty")]


def checked(keys=None):
    return world({"checks": True, "replications": 4, "choice.sensitivity": "measured", **(keys or {})})


def skipping(keys):
    """`skip` avoids the best item's empty shelf, which pays only while customers take the second almost as readily."""
    config = {
        "data": {"scores": table("user item score", ("u", "a", 1), ("u", "b", 0.9), ("u", "c", 0))},
        "stock": {"copies": {"file": table("item copies", ("a", 1), ("b", 50))}, "loan_days": 3},
        "policies": {"baseline": "none", "skip": lambda candidates, stock: candidates[1:]},
        "choice.sensitivity": 40,
        "days": 400,
    }
    return one_item(config | keys)


def variants(results, policy="baseline"):
    rows = results.checks[results.checks["policy"] == policy]
    return list(rows[["customers", "demand"]].drop_duplicates().itertuples(index=False, name=None))


def test_a_check_is_the_best_setting_run_under_its_variant_with_the_same_objective():
    policies = {"baseline": "none", "myopic": {}, "stock": BUILT_IN["stock"]}
    config = checked({"policies": policies, "sweep": {"policies.stock.c": [0.1, 0.9]}})
    results = simulation.run(config)
    assert variants(results) == ALL_FOUR and len(results.checks) == 3 * 4 * 4
    assert_frame_equal(results.runs, simulation.run(config, {"checks": False}).runs, check_exact=True)
    best = results.summary.query("policy == 'stock'").nlargest(1, "served_per_day")["policies.stock.c"].item()
    keys = {"choice.sensitivity": 0, "choice.model": "sample", "objective": "served"}
    alone = simulation.run(config, keys | {"sweep": {}, "policies.stock.c": best, "checks": False}).runs
    rows = results.checks.query("customers == 'thesis' and demand == 'bursty'").reset_index(drop=True)
    assert_frame_equal(rows[results.metrics], alone[results.metrics], check_exact=True)


@pytest.mark.parametrize("keys", [{"checks": False}, {"policies": {"only": "none"}}])
def test_there_are_none_when_turned_off_or_with_nothing_to_compare(keys, tmp_path):
    assert simulation.run(checked(keys), out=tmp_path).checks is None
    assert simulation.load(tmp_path).checks is None and not (tmp_path / "checks.csv").exists()


def test_a_choice_model_without_an_even_form_varies_the_customers_alone():
    results = simulation.run(checked({"choice.model": "logit", "choice.sensitivity": 2}))
    assert variants(results) == [("stated", "stated"), ("measured", "stated"), ("thesis", "stated")]


def test_a_long_run_gets_one_look_unless_the_winner_is_in_doubt():
    results = simulation.run(skipping({"days": 8000, "replications": 4, "choice.sensitivity": 5}))
    counts = results.checks.query("policy == 'skip'").groupby(["customers", "demand"]).size().unstack()
    assert counts.loc["thesis"].tolist() == counts.loc["measured"].tolist() == [1, 1]
    doubted = simulation.run(skipping({"days": 8000, "replications": 4}))
    assert doubted.checks.query("customers == 'thesis'")["replication"].nunique() == 4


def test_the_headline_gives_the_range():
    results = simulation.run(checked({"days": 100}))
    means = results.checks.pivot_table("served_per_day", ["customers", "demand"], "policy")
    gains = means["hide"] / means["baseline"] - 1
    assert next(Verdict(results).decision()).endswith(f"the gain is {gains.min():+.0%} to {gains.max():+.0%}.")


def test_the_headline_says_when_the_winner_depends_on_the_customers():
    first, second = Verdict(simulation.run(skipping({}))).decision()
    assert first.startswith("The best policy depends on how customers behave. As assumed here it is baseline")
    assert "whatever is shown" in second and "skip is ahead" in second


def test_a_policy_that_refuses_a_variant_is_left_out_of_it(monkeypatch):
    def conflicts(self, config):
        return [("", "needs even demand")] if config.choice.model == "sample" else []

    monkeypatch.setattr(Shuffle, "conflicts", conflicts)
    results = simulation.run(checked({"policies.fussy": "shuffle"}))
    assert variants(results) == ALL_FOUR and variants(results, "fussy") == ALL_FOUR[::2]
    assert sum("fussy was not checked" in note and "needs even demand" in note for note in results.notes) == 2
    assert "fussy could not be run in every case" in " ".join(Verdict(results).sureness())


def test_a_check_that_ones_own_code_fails_does_not_fail_the_command(tmp_path):
    def measure(sim):
        assert sim.scenario.config.choice.model == "accumulate"
        return 1

    results = simulation.run(checked({"metrics": {"mine": measure}}), out=tmp_path)
    assert variants(results) == ALL_FOUR[::2] and "was not checked" in results.notes[-1]


def test_checks_carry_on_after_ctrl_c_and_are_the_same_on_workers(shelfsim, here, monkeypatch):
    config, add = saved(checked(), here), Checkpoints.add

    def interrupted(self, name, record):
        if len(self.records) == 8 + 5:
            raise KeyboardInterrupt
        add(self, name, record)

    with monkeypatch.context() as patched:
        patched.setattr(Checkpoints, "add", interrupted)
        assert shelfsim("run", config, "--out", "out")[0] == 130
    assert "5 of 24 checks are done" in shelfsim("run", config, "--out", "out", "--workers", 2)[1]
    assert_frame_equal(simulation.load("out").checks, simulation.run(config).checks, check_exact=True)
