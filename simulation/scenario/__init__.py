"""A config with its files read and its recommender fitted: all that a run needs."""

from simulation.scenario.scenario import Scenario

__all__ = ["Scenario"]
