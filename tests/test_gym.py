"""The Gymnasium environment, and an agent as a policy."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import simulation
from simulation import InputError, PolicyError, Simulation
from tests.worlds import ROOT, one_item, saved, table, world

gymnasium = pytest.importorskip("gymnasium")
from simulation.gym import COLUMNS  # noqa: E402

ID = "simulation.gym:Shelf-v0"
PRICES = table("item price cost", *((f"i{item:02}", item + 1, 4) for item in range(15)))
BUSY = {"stock.when_out": "wait", "direct": {"share": 0.3}, "choice.model": "sample", "data.items": PRICES}


def by_shelf(observation):
    return observation[:, COLUMNS.index("on_shelf")] + observation[:, COLUMNS.index("gain")]


def play(env, act, seed=None):
    observation, rewards, ended = env.reset(seed=seed)[0], [], False
    while not ended:
        observation, reward, ended, _, info = env.step(act(observation))
        assert observation in env.observation_space
        rewards.append(reward)
    return rewards, info


@pytest.mark.filterwarnings("error")
def test_the_checker_passes_without_a_warning():
    from gymnasium.utils.env_checker import check_env

    check_env(gymnasium.make(ID, config=world(BUSY)).unwrapped)


@pytest.mark.parametrize("objective", ["served", "value", "revenue", "margin"])
@pytest.mark.parametrize("keys", [{}, {"stock": {"copies": 20, "order_size": 3}}])
def test_rewards_sum_to_the_objective_of_the_same_agent_in_a_run(objective, keys):
    policies = {"mine": {"name": "agent", "act": by_shelf}}
    config = world(BUSY | keys | {"objective": objective, "replications": 3, "policies": policies})
    rewards, info = play(gymnasium.make(ID, config=config), by_shelf, seed=2)
    row = simulation.run(config).runs.iloc[2, 3:]
    assert sum(rewards) == pytest.approx(row[objective] * (row["visits"] if objective == "value" else 1))
    assert len(rewards) == row["visits"] and info["metrics"] == pytest.approx(row.to_dict(), nan_ok=True)


@pytest.mark.parametrize("label", ["baseline", "hide"])
def test_equal_scores_give_the_recommenders_own_run_and_the_warm_up_is_rewarded(label):
    config = world({"warmup_days": 5, "objective": "served", "choice.repeat": False})
    env, sim = gymnasium.make(ID, config=config, hide_out_of_stock=label == "hide"), Simulation(config, label)
    rewards, _ = play(env, lambda observation: np.zeros(15), seed=0)
    sim.run()
    assert env.unwrapped.sim.events().equals(sim.events())
    assert sum(rewards) == (sim.events()["kind"] == "served").sum() > sim.metrics()["served"]


def test_a_visit_worked_on_paper():
    scores = table("user item score", ("u", "a", 5), ("u", "b", 3), ("u", "c", 1))
    keys = {"data.scores": scores, "arrivals": {"file": table("time user", (1, "u"), (2, "u"))}, "days": 4}
    keys |= {"choice": {"model": "sample", "rate": 1, "sensitivity": 0}, "stock": {"copies": 2, "loan_days": 9}}
    env = gymnasium.make(ID, config=one_item(keys | {"choice.repeat": False}), min_score=0).unwrapped
    first = env.reset()[0]
    assert first[1].tolist() == [1, 0.5, 1, 0.5, 2, 0, 0, 0, 2, 0.75, 1]
    second, reward, ended, *_ = env.step([1e-30, 2e-30, -1])
    assert (reward, ended, second[:, 0].tolist(), second[:, -1].tolist()) == (0.5, False, [1, 1, 0], [0, 2, 0])
    assert env.step([0, -1, 9])[1:4] == (0, True, False)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([0, 0, 0])


def test_a_seed_fixes_the_episodes_that_follow_and_they_differ():
    env = gymnasium.make(ID, config=world())
    first, again = ([play(each, by_shelf, seed)[0] for seed in (7, None, None)] for each in (env, clone(env)))
    assert first == again and first[0] != first[1] != first[2]


def clone(env):
    return pickle.loads(pickle.dumps(env.unwrapped))


def test_a_run_without_a_visit_ends_at_its_first_step():
    assert play(gymnasium.make(ID, config=world({"days": 0.001})), by_shelf, 0)[0] == [0]


@pytest.mark.parametrize(
    ("action", "words"),
    [(np.zeros(3), r"shape \(3,\), but should be 15"), (np.full(15, np.nan), "NaN"), (None, "is None"), (1, "shape")],
)
def test_a_bad_action_is_refused_and_can_be_made_again(action, words):
    env = gymnasium.make(ID, config=world()).unwrapped
    env.reset(seed=0)
    with pytest.raises(InputError, match=words):
        env.step(action)
    env.step(np.zeros(15))
    assert env.sim.metrics()["visits"] == 1
    with pytest.raises(PolicyError, match=rf"Policy 'agent' at visit 1 .*{words}.*test_gym.py, line"):
        simulation.run(world({"policies": {"agent": {"act": lambda observation: action}}}))


def test_wrappers_and_a_vector_that_resets_itself():
    wrappers = gymnasium.wrappers
    vector = gymnasium.make_vec(
        ID, 2, config=world({"days": 2}), wrappers=[wrappers.FlattenObservation, wrappers.NormalizeObservation]
    )
    vector, returns = wrappers.vector.RecordEpisodeStatistics(vector), {}
    vector.reset(seed=3)
    for _ in range(100):
        *_, ended, _, info = vector.step(np.zeros((2, 15)))
        for at in np.flatnonzero(ended):
            returns.setdefault(at, []).append(info["episode"]["r"][at])
    alone = gymnasium.make(ID, config=world({"days": 2}))
    for at in (0, 1):
        expected = [sum(play(alone, lambda observation: np.zeros(15), seed)[0]) for seed in (3 + at, None)]
        assert returns[at][:2] == pytest.approx(expected)


VECTORS = """
import gymnasium, numpy as np, polars, pytest, simulation
from tests.worlds import scored, world
ID = "simulation.gym:Shelf-v0"
generated = {"data": {"synthetic": {"users": 200, "items": 150}}, "days": 2, "recommender": {"name": "als"}}
generated["recommender"]["retrain_days"] = 0.7
for config in (generated, world(), world({"data.scores": polars.from_pandas(scored()["scores"])})):
    totals = []
    for mode in ("sync", "async"):
        envs = gymnasium.make_vec(ID, 2, mode, config=config)
        envs.reset(seed=1)
        totals.append(sum(envs.step(np.zeros(envs.action_space.shape))[1] for _ in range(1500)).tolist())
        envs.close()
    assert totals[0] == totals[1] and min(totals[0]) > 0
makers = [lambda data=scored(seed): gymnasium.make(ID, config=world({"data": data})) for seed in (0, 1)]
with pytest.raises((simulation.InputError, EOFError, ConnectionError)):
    gymnasium.vector.AsyncVectorEnv(makers, context="fork")
"""


@pytest.mark.slow
def test_worker_processes_give_what_one_process_does():
    subprocess.run([sys.executable, "-c", VECTORS], check=True, timeout=300, cwd=ROOT)


def test_an_agent_by_import_path_runs_on_workers_and_from_the_stored_config(tmp_path):
    (tmp_path / "mine.py").write_text("def act(observation, column):\n    return observation[:, column]\n")
    path = saved(world({"policies.hide": {"name": "agent", "act": "mine:act", "options": {"column": 4}}}), tmp_path)
    runs = simulation.run(path, out=tmp_path / "out", workers=2).runs
    assert runs.equals(simulation.run(tmp_path / "out/config.yaml").runs)
    assert runs["fill_rate"][1] > runs["fill_rate"][0]
