"""A run as a Gymnasium environment: `gymnasium.make("simulation.gym:Shelf-v0", config=config)`."""

import math
import os
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits

from simulation.config import Config, ConfigLike, load_config
from simulation.config.export import exported
from simulation.config.fields import is_frame
from simulation.engine.setup import Setup
from simulation.errors import InputError
from simulation.policies.agent.interface import (
    COLUMNS,
    GAIN,
    IN_PLAY,
    LARGEST,
    REWARD,
    TIME_LEFT,
    BadAction,
    Interface,
    rows_of,
)
from simulation.simulator import Simulation, set_up

try:
    import gymnasium
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("The environment needs Gymnasium: pip install 'shelfsim[gym]'.") from error

__all__ = ["COLUMNS", "ShelfEnv"]

Observation = NDArray[np.float32]


class ShelfEnv(gymnasium.Env[Observation, ArrayLike], gymnasium.utils.EzPickle):
    """An episode is a run, and a step is a visit. docs/agents.md describes the observation, action and reward.

    Parameters
    ----------
    config, overrides
        As for `simulation.run`. Its policies, sweep and warm-up are ignored. The default is the generated catalogue.
    hide_out_of_stock, min_score
        As for the `agent` policy.
    """

    sim: Simulation
    """The episode's run, from the first `reset` on."""

    def __init__(
        self,
        config: ConfigLike | None = None,
        overrides: Mapping[str, Any] | None = None,
        hide_out_of_stock: bool = False,
        min_score: float | None = None,
        render_mode: None = None,
    ) -> None:
        gymnasium.utils.EzPickle.__init__(self, config, overrides, hide_out_of_stock, min_score)
        if render_mode is not None:
            # Libraries that try a mode first, such as Stable-Baselines3, go on without one after a TypeError.
            raise TypeError(f"render_mode is {render_mode!r}, but this environment draws nothing.")
        if min_score is not None and (not isinstance(min_score, Real) or math.isnan(min_score)):
            raise InputError(f"min_score is {min_score!r}, but should be a number.")
        policies = {"agent": {"name": "none", "hide_out_of_stock": hide_out_of_stock}}
        loaded = load_config({} if config is None else config, overrides)
        self._setup = _set_up(loaded.changed({"policies": policies, "sweep": {}, "tune": None}))
        self._min_score, self._running = min_score, False

        rows = rows_of(self._setup.scenario)
        low, high = np.zeros((rows, len(COLUMNS)), np.float32), np.full((rows, len(COLUMNS)), LARGEST, np.float32)
        low[:, REWARD], high[:, [IN_PLAY, GAIN, TIME_LEFT]] = -LARGEST, 1
        self.observation_space = gymnasium.spaces.Box(low, high)
        self.action_space = gymnasium.spaces.Box(-1, 1, (rows,))
        self._shape = low.shape

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """A seed gives the customers of that replication of `simulation.run`. Later episodes follow from it."""
        super().reset(seed=seed)
        replication = int(self.np_random.integers(2**62)) if seed is None else seed
        self.sim = Simulation.of(self._setup, replication, keep_lists=self._setup.scenario.config.lists)
        self._interface, self._earned, self._running = Interface(self.sim, self._min_score), 0.0, True
        return self._next_observation(), {}

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """The reward is what the objective gains until the next visit. The last step's info has the run's metrics."""
        if not self._running:
            raise gymnasium.error.ResetNeeded("No episode is under way. Call reset first.")
        if self._has_visit:  # A short run may have none at all.
            try:
                self.sim.show_written(self._interface.write_list(action))
            except BadAction as error:
                raise InputError(f"step was given an action that {error}.") from None
        observation = self._next_observation()
        before, self._earned = self._earned, self._interface.earned()
        self._running = self._has_visit
        info = {} if self._running else {"metrics": self.sim.metrics()}
        return observation, self._earned - before, not self._running, False, info

    def _next_observation(self) -> Observation:
        self._has_visit = self.sim.hold_next_visit()
        return self._interface.observe(self.sim.env.tick) if self._has_visit else np.zeros(self._shape, np.float32)


class _Made(NamedTuple):
    process: int
    config: Config
    setup: Setup


_latest: _Made | None = None


def _set_up(config: Config) -> Setup:
    """The config's world, with every day measured.

    An asynchronous vector makes one environment and then forks. The thread pools of Polars and OpenMP hang after a
    fork, so its workers cannot read files: they take over their parent's world, and keep to one thread.
    """
    global _latest
    if _latest is not None and _latest.process != os.getpid():
        if _contents(config) != _contents(_latest.config):
            raise InputError(
                "A forked process can only use the config of its parent's latest environment. "
                'Give AsyncVectorEnv context="spawn", or vary the episodes by the seed of reset.'
            )
        threadpool_limits(1)
        return _latest.setup
    setup = set_up(config, None, None)
    whole = setup.scenario.config.model_copy(update={"warmup_days": 0.0})
    _latest = _Made(os.getpid(), config, replace(setup, scenario=replace(setup.scenario, config=whole)))
    return _latest.setup


def _contents(config: Config) -> Any:
    """Gymnasium may hand each worker a copy of the config, so frames and objects are compared by what they hold."""

    def held(key: str, value: Any) -> Any:
        return [repr(value[name].to_list()) for name in value.columns] if is_frame(value) else cloudpickle.dumps(value)

    return exported(config, held)


gymnasium.register("Shelf-v0", entry_point="simulation.gym:ShelfEnv")
