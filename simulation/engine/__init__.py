"""One run: a shop's state, the SimPy processes that move it, and what is measured."""

from simulation.engine.outcome import Outcome
from simulation.engine.prepared import Prepared, prepare
from simulation.engine.run import simulate

__all__ = ["Outcome", "Prepared", "prepare", "simulate"]
