"""The `fit` section."""

from simulation.config.fields import Section


class Fit(Section):
    pass
