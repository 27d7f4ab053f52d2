import numpy as np
import pandas as pd
import pytest

import simulation
from simulation import InputError
from simulation.config import load_config
from simulation.config.data import Synthetic
from simulation.config.recommender import DEFAULTS, Recommender
from simulation.data.loading import load_dataset
from simulation.data.synthetic import generate
from simulation.recommenders import blocks, candidates_from, fit_model
from tests.worlds import table

RATINGS = generate(Synthetic(users=500, items=150), seed=3)[0].to_pandas()


def fitted(name, ratings=RATINGS):
    dataset = load_dataset(load_config({"data": {"ratings": ratings}}))
    return dataset, fit_model(Recommender(name=name), dataset.history, len(dataset.items), seed=1)


@pytest.mark.parametrize("name", DEFAULTS)
def test_candidates_are_the_best_outside_the_history(name, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_CELLS", 150 * 125)
    dataset, model = fitted(name)
    history = dataset.history
    candidates = candidates_from(model, history, len(dataset.items), 100, exclude_history=True)
    scores = np.concatenate([model(start, start + 125) for start in range(0, 500, 125)])
    for user in range(0, 500, 7):
        had = set(history.items[history.offsets[user] : history.offsets[user + 1]])
        expected = [item for item in np.argsort(-scores[user], kind="stable") if item not in had][:100]
        assert candidates.items[candidates.offsets[user] : candidates.offsets[user + 1]].tolist() == expected
    assert np.array_equal(fitted(name)[1](0, 125), scores[:125])


@pytest.mark.parametrize("name", ["svd", "user_knn", "item_knn"])
def test_an_item_with_a_few_top_ratings_does_not_lead_every_list(name):
    dataset, model = fitted(
        name, pd.concat([RATINGS, table("user item rating", (1, 999, 5), (2, 999, 5), (3, 999, 5))])
    )
    assert (dataset.items[model(0, 500).argmax(axis=1)] == "999").mean() < 0.05


@pytest.mark.parametrize("name", ["svd", "item_knn"])
def test_the_rating_scale_changes_no_ranking(name):
    plain, stretched = (
        fitted(name, ratings)[1](0, 50) for ratings in (RATINGS, RATINGS.eval("rating = rating * 25 - 25"))
    )
    assert stretched == pytest.approx(plain * 25 - 25, abs=1e-2)


def test_evaluate_ranks_models_above_chance(tmp_path):
    study = simulation.evaluate(
        {"data": {"ratings": RATINGS}, "candidates": 40, "evaluate": {"popular": 15}}, out=tmp_path
    )
    scores = study.tables["evaluation"].fillna({"beta": 9}).set_index(["recommender", "beta"])
    assert scores["rmse"].max() < 0.93 * RATINGS["rating"].std()
    assert scores.loc[("popular", 9), "ndcg"] > 2 * scores.loc[("random", 9), "ndcg"]
    assert scores.loc[("svd", 0.6), "tail_share"] != scores.loc[("svd", 9), "tail_share"]
    first = (
        study.tables["popularity_by_rank"].query("rank == 1 and popular_by == 'mean'").set_index("recommender")["share"]
    )
    assert first["svd"] > 1.5 * first["random"]
    assert {"figure_4_6.png", "figure_4_7.png", "evaluation.csv"} <= {path.name for path in tmp_path.iterdir()}


def test_evaluate_scores_a_perfect_recommender_as_perfect():
    # Everyone has had everything, so all that is outside a user's training history is held out.
    log = pd.DataFrame([(user, item) for user in range(30) for item in range(12)], columns=["user", "item"])
    study = simulation.evaluate({"data": {"log": log}, "evaluate": {"betas": []}})
    assert study.tables["evaluation"]["ndcg"].tolist() == pytest.approx([1, 1, 1])


def test_a_model_of_ratings_refuses_a_log():
    with pytest.raises(InputError, match="a log has no ratings"):
        simulation.run({"data": {"log": RATINGS[["user", "item"]]}, "recommender": "svd"})
