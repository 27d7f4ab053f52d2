"""A user's own recommender."""

import numpy as np
import pytest
from implicit.bpr import BayesianPersonalizedRanking
from implicit.nearest_neighbours import CosineRecommender

import simulation
from simulation import InputError, PolicyError, Simulation
from tests.test_retraining import generated
from tests.worlds import saved

SOURCE = """import numpy as np
class Popular:
    def fit(self, user_items):
        assert not hasattr(self, "counts")
        self.counts = user_items.getnnz(axis=0)
    def scores(self, users):
        return np.tile(self.counts, (len(users), 1))
"""


class Popular:
    def fit(self, user_items):
        assert not hasattr(self, "counts")
        self.counts = user_items.getnnz(axis=0)
        user_items.data[:] = 0

    def recommend(self, users, user_items, N):
        best = np.argsort(-self.counts, kind="stable")[:N]
        return np.tile(best, (len(users), 1)), np.tile(self.counts[best], (len(users), 1))


@pytest.mark.parametrize("every", [None, 5])
@pytest.mark.parametrize("own", [Popular, Popular(), lambda: Popular()])
def test_a_class_an_object_or_a_maker_gives_the_run_of_the_same_built_in_model(own, every):
    ours, theirs = (
        simulation.run(generated({"recommender": {"name": name, "retrain_days": every}})) for name in ("popular", own)
    )
    assert ours.events.equals(theirs.events) and ours.runs.equals(theirs.runs)


def test_by_import_path_on_workers_and_an_edit_is_noticed(tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)
    path = saved(generated({"recommender.name": "mine:Popular", "replications": 2}), tmp_path)
    runs = simulation.run(path, out=tmp_path / "out", workers=2).runs
    assert runs.equals(simulation.run(path, {"recommender.name": "popular"}).runs)
    assert runs.equals(simulation.run(tmp_path / "out/config.yaml").runs)
    (tmp_path / "mine.py").write_text(SOURCE.replace("= user_items", "= -user_items"))
    with pytest.raises(InputError, match="overwrite"):
        simulation.run(path, out=tmp_path / "out")


@pytest.mark.parametrize(
    "recommender",
    [
        {"name": "implicit.als:AlternatingLeastSquares", "options": {"factors": 4}},
        {"name": "implicit.lmf:LogisticMatrixFactorization"},
        {"name": BayesianPersonalizedRanking(factors=4, iterations=10)},
        {"name": CosineRecommender(K=3)},
    ],
)
@pytest.mark.filterwarnings("ignore:Method expects CSR")  # CosineRecommender's own conversion
def test_implicits_models_work_as_they_are_and_repeatably(recommender, capfd):
    config = generated({"recommender": recommender | {"retrain_days": 10}})
    first, again = Simulation(config), Simulation(config)
    market = first.scenario.market
    had = set(zip(market.learner.history.users(), market.learner.history.items, strict=True))
    offered = list(zip(market.candidates.users(), market.candidates.items, strict=True))
    assert len(set(offered) - had) == len(offered) and market.candidates.lowest > -1e6
    first.run(), again.run()
    assert first.events().equals(again.events()) and first.metrics()["served"] > 50 and capfd.readouterr().err == ""


def test_a_model_that_asks_for_the_items_ids_gets_them():
    class ById:
        def fit(self, user_items, item_ids):
            self.row = np.array(item_ids, float)

        def scores(self, users):
            return np.tile(self.row, (len(users), 1))

    sim = Simulation(generated({"recommender": {"name": ById}, "exclude_history": False}))
    assert sim.next_visit().candidates[:3] == sorted(sim.items, key=int)[:-4:-1]


def test_evaluate_measures_it_beside_the_built_in_ones():
    config = generated({"recommender": {"name": Popular}, "evaluate": {"recommenders": ["popular"], "min_ratings": 5}})
    rows = simulation.evaluate(config).tables["evaluation"].set_index("recommender")
    assert np.array_equal(rows.loc["Popular"], rows.loc["popular"], equal_nan=True)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("getnnz", "nothing", r"in fit raised AttributeError.*mine.py, line 5"),
        ("self.counts, (", "self.count, (", r"in scores raised AttributeError.*mine.py, line 7"),
        ("len(users), 1", "1, 1", r"in scores returned the shape \(1, 79\).*mine.py, line 6"),
        ("tile(self.counts", "tile(self.counts * np.nan", "NaN"),
        ("return np.tile", "np.tile", "in scores returned the shape"),
        ("def scores", "def predict", "either recommend or scores"),
        ("scores(self, users)", "recommend(self, users, rows, N)", "should return two tables"),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, words, tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE.replace(old, new))
    with pytest.raises(PolicyError, match=f"Recommender 'Popular' .*{words}"):
        simulation.run(saved(generated({"recommender": "mine:Popular"}), tmp_path))


def test_a_mistake_in_a_refit_names_the_day():
    class Tired(Popular):
        def fit(self, user_items):
            assert user_items.nnz <= first
            super().fit(user_items)

    first = len(Simulation(generated()).scenario.market.learner.history.items)
    with pytest.raises(PolicyError, match=r"On day 5: Recommender 'Tired' in fit raised AssertionError"):
        simulation.run(generated({"recommender.name": Tired}))


@pytest.mark.parametrize(
    ("recommender", "words"),
    [
        ("svdd", "svd"),
        ("nowhere:Model", "cannot be imported"),
        ({"name": Popular, "factors": 3}, "under options"),
        ({"options": {"factors": 3}}, "model of your own"),
    ],
)
def test_a_wrong_config_is_refused(recommender, words):
    with pytest.raises(InputError, match=words):
        simulation.run(generated({"recommender": recommender}))
