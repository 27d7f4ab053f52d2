"""Which policy `tune` works on, and over which keys and ranges."""

from dataclasses import dataclass
from typing import Self

from simulation.config import Config
from simulation.config.sweep import policy_of
from simulation.config.tune import Tune
from simulation.errors import InputError, suggest


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    whole: bool

    @property
    def logarithmic(self) -> bool:
        return self.low > 0 and self.high >= 100 * self.low

    def rounded(self, value: float) -> float:
        """To as many digits as are worth writing in a config."""
        digits = 3 if self.high - self.low > self.high / 10 else 8
        return round(value) if self.whole else min(max(float(f"{value:.{digits}g}"), self.low), self.high)


@dataclass(frozen=True)
class SearchSpace:
    label: str
    ranges: dict[str, Range]

    @classmethod
    def of(cls, config: Config) -> Self:
        options = config.tune or Tune()
        spans = options.search or _swept_spans(config)
        for key in spans:
            if key.startswith("policies.") and policy_of(key, config.policies) is None:
                raise config.error(
                    "tune.search", f"names no policy in {key}. {suggest(key.split('.')[1], config.policies)}"
                )
        named = [label for key in spans if (label := policy_of(key, config.policies))]
        tunable = [label for label in config.policies if _own_spans(config, label)]
        label = options.policy or next(iter(named or (not spans and tunable) or config.policies))
        if label not in config.policies:
            raise config.error("tune.policy", f"is '{label}', which is no policy. {suggest(label, config.policies)}")
        own = {key: span for key, span in spans.items() if policy_of(key, config.policies) in (None, label)}
        if options.search and len(own) < len(spans):
            raise config.error("tune.search", f"has settings of other policies than '{label}'. Tune one at a time.")
        spans = own or _own_spans(config, label)
        if not spans:
            raise config.error("tune.search", f"is needed, as '{label}' has no settings. Give keys with [low, high].")
        for key in spans:
            if key in ("seed", "replications"):
                raise config.error("tune.search", f"has {key}, which only changes the random draws. Remove it.")
        return cls(label, {key: _checked_range(config, key, *span) for key, span in spans.items()})


def _swept_spans(config: Config) -> dict[str, tuple[float, float]]:
    """Of the policies' own settings only: the rest of a sweep is about the world, which is not ours to choose."""
    numbers = {
        key: [value for value in values if type(value) in (int, float) and value != float("inf")]
        for key, values in config.sweep.items()
        if key.startswith("policies.")
    }
    return {key: (min(values), max(values)) for key, values in numbers.items() if len(values) > 1}


def _own_spans(config: Config, label: str) -> dict[str, tuple[float, float]]:
    spans = config.policies[label].tuning_ranges()
    return {f"policies.{label}.{name}": span for name, span in spans.items()}


def _checked_range(config: Config, key: str, low: float, high: float) -> Range:
    """Both ends must make a valid config. A key that refuses a fraction is searched in whole numbers."""
    for end in (low, high):
        config.changed({key: end})
    try:
        config.changed({key: low + min((high - low) / 2, 0.5)})
    except InputError:
        return Range(low, high, whole=True)
    return Range(low, high, whole=False)
