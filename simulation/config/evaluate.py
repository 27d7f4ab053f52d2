"""The `evaluate` section."""

from simulation.config.fields import Section


class Evaluate(Section):
    pass
