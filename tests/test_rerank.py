import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simulation
from simulation import InputError, rerank
from tests import exact
from tests.worlds import ROOT

CASES = [json.loads(line) for line in (ROOT / "tests/cases/rerank.jsonl").read_text().splitlines()]


def random_arguments(rng, count, digits):
    """Few digits make many ties."""
    arguments = {"scores": rng.uniform(1, 5, count).round(digits).tolist()}
    if rng.random() < 0.7:
        arguments |= {
            "pressure": (rng.random(count) * (rng.random(count) < 0.8)).round(digits + 1).tolist(),
            "c": rng.choice([0, 0.3, 0.6]),
            "alpha": rng.choice([0, 0.37, 0.5, 1]),
            "relevant": int(rng.integers(1, count + 2)),
        }
    if rng.random() < 0.8:
        mainstream = rng.uniform(0.1, 0.6, count).round(digits + 1).tolist()
        arguments |= {"mainstream": mainstream, "budget": round(rng.uniform(0.1, 0.45), digits + 1)}
    return arguments


def assert_is(ranking, order, weights, relaxed):
    assert (ranking.order.tolist(), ranking.relaxed) == (order, relaxed)
    assert ranking.weights == pytest.approx(weights, abs=1e-11)


@pytest.mark.parametrize("case", CASES)
def test_the_shared_cases(case):
    assert_is(rerank(**case["arguments"]), case["order"], case["weights"], case["relaxed"])


@pytest.mark.parametrize("digits", [0, 1, 5])
def test_agrees_with_exact_fractions(digits):
    rng = np.random.default_rng(digits)
    for _ in range(400):
        arguments = random_arguments(rng, int(rng.integers(1, 13)), digits)
        assert_is(rerank(**arguments), *exact.rerank(**arguments))


def test_the_objective_is_cvxpys():
    rng = np.random.default_rng(1)
    for _ in range(80):
        arguments = random_arguments(rng, rng.choice([3, 40, 100]), 4)
        weights = rerank(**arguments).weights
        assert weights.sum() == pytest.approx(1) and weights.min() >= 0
        best = simulation.reference_weights(**arguments) @ arguments["scores"]
        assert weights @ arguments["scores"] == pytest.approx(best, abs=1e-6)


@st.composite
def pressured(draw):
    count = draw(st.sampled_from([1, 2, 7, 100, 1500]))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    return rng.permutation(count).astype(float), rng.integers(0, 100, count) / 100


@given(pressured(), st.floats(0, 1))
def test_with_nothing_over_c_the_order_is_unchanged(arrays, alpha):
    scores, pressure = arrays
    assert rerank(scores, pressure, c=1, alpha=alpha).order.tolist() == np.argsort(-scores).tolist()


@given(pressured())
def test_at_alpha_0_those_under_c_lead_and_the_rest_go_by_pressure(arrays):
    scores, pressure = arrays
    expected = sorted(range(len(scores)), key=lambda i: (pressure[i] * (pressure[i] > 0.5), -scores[i]))
    assert rerank(scores, pressure, c=0.5, alpha=0).order.tolist() == expected


@given(pressured())
def test_at_alpha_1_only_the_relevant_move(arrays):
    scores, pressure = arrays
    order, own = rerank(scores, pressure, alpha=1, relevant=5).order, np.argsort(-scores)
    assert set(order[:5]) == set(own[:5]) and order[5:].tolist() == own[5:].tolist()


@settings(max_examples=30)
@given(pressured(), st.floats(0.01, 100), st.floats(-1000, 1000))
def test_rescaling_scores_changes_no_list(arrays, scale, shift):
    scores, pressure = arrays
    budget = {"mainstream": np.random.default_rng(0).random(len(scores)), "budget": 0.3}
    assert np.array_equal(
        rerank(scores, pressure, **budget).order, rerank(scores * scale + shift, pressure, **budget).order
    )


def test_no_scores_give_an_empty_ranking():
    assert rerank([], []).order.tolist() == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"pressure": [0.1]}, "one length"),
        ({"pressure": [0.1, np.nan]}, "finite"),
        ({"alpha": 2}, "alpha is 2"),
        ({"relevant": 0}, "relevant is 0"),
        ({"budget": 0.1}, "go together"),
    ],
)
def test_bad_arguments_are_named(arguments, words):
    with pytest.raises(InputError, match=words):
        rerank([1, 2], **arguments)


@pytest.mark.parametrize("scale", [1e308, 1e-310])
def test_the_size_of_the_numbers_changes_nothing(scale):
    rng = np.random.default_rng(0)
    for _ in range(100):
        scores, mainstream, budget = rng.uniform(-1, 1, 9), rng.uniform(-1, 1, 9), rng.uniform(-1, 1)
        pressure = rng.random(9) if rng.random() < 0.5 else None
        usual = rerank(scores, pressure, relevant=4, mainstream=mainstream, budget=budget)
        scaled = rerank(scores * scale, pressure, relevant=4, mainstream=mainstream * scale, budget=budget * scale)
        assert (scaled.order.tolist(), scaled.relaxed) == (usual.order.tolist(), usual.relaxed)
    assert rerank([3, 2, 1], mainstream=[-1e308, 0.5, 1e308], budget=-1e308).weights.tolist() == [1, 0, 0]
    assert rerank([3, 2, 1], mainstream=[1, 2e-308, 1e-308], budget=-np.inf).weights.sum() == 1


def test_among_many_tied_scores_the_least_mainstream_get_the_weight():
    mainstream = np.random.default_rng(0).permutation(100_000) / 100_000
    ranking = rerank(np.ones(100_000), np.zeros(100_000), alpha=1, relevant=1000, mainstream=mainstream, budget=0.1)
    assert ranking.weights @ mainstream == pytest.approx(0.1)
    assert ranking.weights[mainstream < 0.01].min() > 0.0008 and np.count_nonzero(ranking.weights) <= 2000
