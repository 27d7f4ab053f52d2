"""The validated experiment. Nothing here imports NumPy, so a mistake is reported at once."""

from simulation.config.experiment import Config
from simulation.config.loading import ConfigLike, load_config

__all__ = ["Config", "ConfigLike", "load_config"]
