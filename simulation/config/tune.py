"""The `tune` section."""

from simulation.config.fields import Section


class Tune(Section):
    pass
