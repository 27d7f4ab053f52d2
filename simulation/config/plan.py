"""The `plan` section."""

from simulation.config.fields import Section


class Plan(Section):
    pass
