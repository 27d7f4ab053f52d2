import json
import subprocess
import sys

import pytest

from simulation.config import load_config
from simulation.config.sweep import cases_of
from tests.worlds import ROOT

BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12)
)
HUGE_SWEEP = (
    f"sweep:\n  seed: {list(range(2000))}\n  days: {list(range(1, 2000))}\n  candidates: {list(range(1, 2000))}\n"
)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("days: 5\nwarmup_day: 1", ["line 2", "unknown key warmup_day", "Did you mean 'warmup_days'"]),
        ("days: 5\ndays: 6", ["line 2", 'duplicate key "days"']),
        (
            "policies:\n  a:\n    name: constrained\n    alpha: 1.5",
            ["line 4", "policies.a.alpha is 1.5", "less than or equal to 1"],
        ),
        ("policies: {a: {name: pricey, step: 1}}", ["'pricey'", "Did you mean 'priced'"]),
        ("policies: {a: {name: none, alpha: 1}}", ["unknown key policies.a.alpha"]),
        ("policies: {a: nowhere.f}", ["policies.a.name is 'nowhere.f'", "cannot be imported"]),
        ("days: true", ["days is True", "should be a number"]),
        ("days: .nan", ["days is nan"]),
        ("days: 5\nwarmup_days: 5", ["line 2", "less than days (5)"]),
        ("choice: {rate: 5}", ["choice.rate is 5", "at most 4.543"]),
        ("data: {ratings: gone.csv}", ["data.ratings is 'gone.csv'", "does not exist"]),
        ("data: {scores: bad.yaml, log: bad.yaml}", ["gives scores and log"]),
        ("data: {scores: bad.yaml}\nstock: {copies: {total: 9}}", ["stock.copies.by needs each user's history"]),
        ("stock: {patience_days: 3}", ["needs when_out: wait"]),
        ("stock: {releases: {nothing: 3}}", ["'nothing', which is not in the catalogue"]),
        ("sweep: {policies.thesis.alpha: [0, 2]}", ["fails at policies.thesis.alpha=2"]),
        ("sweep: {policies.thessis.alpha: [0]}", ["Did you mean 'thesis'"]),
        ("sweep: {days: [3, 3]}", ["a value twice"]),
        ("days: [", ["line 1", "not valid YAML"]),
        ("", ["holds keys and values"]),
        ("days: &a [*a]", ["nesting passes the limit"]),
        ("arrivals: {per_day: 1e9}", ["limit of 100,000,000 visits"]),
    ],
)
def test_a_mistake_exits_2_and_says_what_would_work(shelfsim, here, text, words):
    (here / "bad.yaml").write_text(text)
    status, printed = shelfsim("run", "bad.yaml")
    assert status == 2 and "Traceback" not in printed
    assert all(part in printed for part in ["bad.yaml", *words]), printed
    assert not (here / "results").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
@pytest.mark.parametrize(
    "text", [BOMB, "days: " + "[" * 100_000, "#" * 2_000_000, HUGE_SWEEP], ids=["aliases", "nesting", "size", "sweep"]
)
def test_past_a_limit_it_refuses_within_a_memory_cap(tmp_path, text):
    (tmp_path / "big.yaml").write_text(text)
    capped = "import resource; resource.setrlimit(resource.RLIMIT_AS, (2**28, 2**28)); import simulation.__main__"
    done = subprocess.run(
        [sys.executable, "-c", capped, "run", "big.yaml"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2 and ("limit of" in done.stderr or "at most" in done.stderr), done.stderr


def test_checking_a_config_imports_nothing_heavy():
    check = (
        "import sys, simulation.cli, simulation.config.sweep; simulation.config.load_config({}); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pandas", "numba", "polars"} & set(modules)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_it_is_yaml_1_2_and_ids_keep_their_spelling(tmp_path, encoding):
    (tmp_path / "c.yaml").write_text(
        "choice: {rate: 1e-3}\ndays: 010\ndata: {exclude_items: [007, 7, no, Léon]}", encoding
    )
    config = load_config(tmp_path / "c.yaml")
    assert (config.choice.rate, config.days, config.data.exclude_items) == (0.001, 10, ["007", "7", "no", "Léon"])


def test_overrides_reach_defaults_and_shorthands():
    config = load_config({"stock": {"copies": 3}}, {"policies.thesis.alpha": 0.1, "stock.copies.total": 9})
    assert (config.policies["thesis"].alpha, config.stock.copies.total, len(config.policies)) == (0.1, 9, 4)
    assert load_config({"policies": {"dual": None}}, {"policies.dual.step": 0.5}).policies["dual"].step == 0.5


def test_a_path_is_short_for_a_file():
    path = ROOT / "configs/library/stock.csv"
    assert load_config({"stock": {"copies": str(path)}}).stock.copies.file == path.resolve()


def test_a_policy_runs_only_over_the_keys_that_affect_it():
    sweep = {"policies.thesis.alpha": [0, 0.5, 1], "relevant.top": [5, 10], "choice.rate": [0.1, 0.2]}
    labels = [case.label for case in cases_of(load_config({"sweep": sweep}))]
    assert {label: labels.count(label) for label in labels} == {
        "baseline": 2,
        "hide": 2,
        "thesis": 12,
        "stock_aware": 4,
    }


def test_the_schema_accepts_the_shipped_configs_and_no_typo(shelfsim):
    import jsonschema

    from simulation.config.yaml import parse_yaml

    validator = jsonschema.Draft202012Validator(json.loads(shelfsim("schema")[1]))
    for path in (ROOT / "configs").rglob("*.yaml"):
        validator.validate(parse_yaml(path.read_text("utf-8"), path.name)[0])
    validator.validate({"policies": {"mine": "my.policy", "priced": {}}, "stock": {"copies": 3, "loan_days": 7}})
    assert not validator.is_valid({"stock": {"copys": 3}})
    assert not validator.is_valid({"policies": {"a": {"name": "dual", "alpha": 1}}})
