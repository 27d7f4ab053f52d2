"""The `tune` section."""

import re
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, model_validator

from simulation.config.fields import Id, Number, PositiveCount, Section


class Requirement(NamedTuple):
    metric: str
    sign: int
    """1 for at least, and -1 for at most."""
    level: float

    @classmethod
    def parse(cls, text: str) -> Self:
        found = re.fullmatch(r"\s*(\S+?)\s*(>=?|<=?|≥|≤)\s*(-?(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?)\s*(%?)\s*", text)
        if not found:
            raise ValueError("should be like 'served_share >= 0.95'")
        metric, sign, level, percent = found.groups()
        return cls(metric, 1 if sign[0] in ">≥" else -1, float(level) / (100 if percent else 1))

    def shortfall(self, value: float) -> float:
        """Above 0 where it is not met. An empty metric meets nothing."""
        return self.sign * (self.level - value) if value == value else 1.0


def _a_requirement(text: str) -> str:
    Requirement.parse(text)
    return text


class Tune(Section):
    policy: Id | None = None
    """The label of the policy. The default is the one that `search` names, or the first with settings."""
    search: dict[str, tuple[Number, Number]] = {}
    """Dotted keys, each with `[low, high]`. The default is the sweep's ranges, or the policy's own settings."""
    metric: str | None = None
    """What to improve. The default is the objective."""
    direction: Literal["maximise", "minimise"] | None = None
    """The default is whichever is better for the metric."""
    limits: list[Annotated[str, AfterValidator(_a_requirement)]] = []
    """Conditions such as `served_share >= 0.95`."""
    trials: Annotated[PositiveCount, Field(le=10_000)] = 28
    """Settings to try, each for `replications` runs."""

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        for key, (low, high) in self.search.items():
            if low >= high:
                raise ValueError(f"searches {key} from {low:g} to {high:g}; write [low, high]")
        return self

    def metrics(self) -> list[tuple[str, str]]:
        """Each metric that it names, after the dotted key that does."""
        limited = [(f"tune.limits.{at}", Requirement.parse(text).metric) for at, text in enumerate(self.limits)]
        return limited if self.metric is None else [("tune.metric", self.metric), *limited]
