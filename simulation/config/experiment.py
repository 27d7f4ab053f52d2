"""The whole config, and the rules that span its sections."""

import math
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PrivateAttr, ValidationError, field_validator, model_validator

from simulation.config.data import Data
from simulation.config.demand import Arrivals, Choice, Direct, discounts
from simulation.config.document import Origin, with_keys
from simulation.config.evaluate import Evaluate
from simulation.config.fields import (
    NOT_BOOL,
    Day,
    Duration,
    Id,
    Number,
    PositiveCount,
    Section,
    shorthand,
    without_inputs,
)
from simulation.config.fit import Fit
from simulation.config.messages import explain
from simulation.config.plan import Plan
from simulation.config.policies import Constrained, Policy, Unnamed, Xquad
from simulation.config.recommender import Recommender
from simulation.config.stock import Stock
from simulation.config.tune import Tune
from simulation.errors import InputError

MAX_VISITS = 100_000_000
DEFAULT_POLICIES = {
    "baseline": {"name": "none"},
    "hide": {"name": "none", "hide_out_of_stock": True},
    "thesis": {"name": "constrained"},
    "stock_aware": {"name": "constrained", "pressure": "stock"},
}


def baseline_of(labels: Collection[str]) -> str:
    """The policy that the others are compared with."""
    return "baseline" if "baseline" in labels else next(iter(labels))


class Relevant(Section):
    top: PositiveCount | None = None
    """The first so many candidates in play are relevant. The default is 20."""
    min_score: Number | None = None
    """Candidates that score at least this are relevant."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        self.require_one("top", "min_score", optional=True)
        return self


class Config(Section):
    """A shelfsim experiment."""

    seed: Annotated[int, Field(ge=0), NOT_BOOL] = 1
    """The root of every random stream."""
    days: Duration = 60.0
    """The length of a run, warm-up included."""
    warmup_days: Day = 0.0
    """Days at the start that the metrics leave out."""
    replications: Annotated[int, Field(ge=1, le=100_000), NOT_BOOL] = 5
    """Runs of each policy and sweep point, each with other customers."""
    data: Data = Field(default_factory=Data)
    recommender: Annotated[Recommender, shorthand("name", Recommender | str)] = Field(default_factory=Recommender)
    candidates: Annotated[int, Field(ge=1, le=100_000), NOT_BOOL] = 100
    """How many of each user's best-scored items a policy may choose from."""
    exclude_history: bool = True
    """Leave what a user has already had out of their candidates."""
    relevant: Relevant = Field(default_factory=Relevant)
    list_length: Annotated[int, Field(ge=1, le=1000), NOT_BOOL] = 10
    """K: how many items are shown."""
    arrivals: Arrivals = Field(default_factory=Arrivals)
    choice: Choice = Field(default_factory=Choice)
    direct: Direct | None = None
    """Customers who ask for an item themselves."""
    stock: Stock = Field(default_factory=Stock)
    policies: dict[Id, Policy] = Field(default=DEFAULT_POLICIES, validate_default=True, min_length=1)
    """The policies to compare, by label. The one labelled `baseline`, or else the first, is the baseline."""
    bound: bool = False
    """Add an upper bound on `value` to each row."""
    events: bool | None = None
    """Keep the events of every run, or of none. The default is the first replication, without a sweep."""
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """Dotted keys, each with a list of values. Every combination is run."""
    tune: Tune | None = None
    plan: Plan | None = None
    fit: Fit | None = None
    evaluate: Evaluate | None = None

    _origin: Origin = PrivateAttr(default_factory=Origin)
    _document: dict[str, Any] = PrivateAttr(default_factory=dict)

    @field_validator("policies", mode="before", json_schema_input_type=dict[str, Policy | str | Unnamed | None])
    @classmethod
    def _name_policies(cls, policies: Any) -> Any:
        """Let `mine: function` and `priced: {}` stand for mappings with a name."""
        if not isinstance(policies, dict):
            return policies
        return {
            label: {"name": label, **(policy or {})} if isinstance(policy, dict | None) else {"name": policy}
            for label, policy in policies.items()
        }

    @classmethod
    def parse(cls, document: Mapping[str, Any], origin: Origin) -> Self:
        """Validate plain mappings and lists, or raise an InputError that lists each mistake."""
        try:
            config = cls.model_validate(document, context={"folder": origin.folder})
        except ValidationError as error:
            raise InputError(explain(error, cls, origin)) from None
        config._origin, config._document = origin, dict(document)
        if conflicts := [f"{origin.locate(key)}: {key} {problem}." for key, problem in config._conflicts()]:
            raise InputError("\n".join(conflicts))
        return config

    def changed(self, keys: Mapping[str, Any]) -> Self:
        """A validated copy with each dotted key set to its value."""
        policies = self._name_policies(self._document.get("policies", DEFAULT_POLICIES))
        return self.parse(with_keys({**self._document, "policies": policies}, keys), self._origin)

    def with_defaults(self, keys: Mapping[str, Any]) -> Self:
        """`changed`, but only in the keys that the user did not give."""
        return self.changed({key: value for key, value in keys.items() if not self.states(key)})

    def states(self, key: str) -> bool:
        """Whether the user gave this dotted key, as opposed to leaving it to its default."""
        node: Any = self._document
        for part in key.split("."):
            node = node.get(part) if isinstance(node, dict) else None
        return node is not None

    def error(self, key: str, problem: str) -> InputError:
        """An error about a dotted key, for mistakes that only show once the data is read."""
        return InputError(f"{self._origin.locate(key)}: {key} {problem}")

    def detached(self) -> Self:
        """A copy that is light to send to a worker, which never reads input: no frames and no functions."""
        copy = without_inputs(self)
        copy._document, copy._origin = {}, Origin(self._origin.name, self.folder)
        return copy

    @property
    def folder(self) -> Path:
        """What paths and import paths are relative to."""
        return self._origin.folder

    @property
    def path(self) -> Path:
        """The config's own file, if it has one."""
        return (self.folder / Path(self._origin.name).name).resolve()

    def _conflicts(self) -> Iterator[tuple[str, str]]:
        if self.warmup_days >= self.days:
            yield "warmup_days", f"is {self.warmup_days:g}, but should be less than days ({self.days:g})"
        most = 1 / discounts(self.list_length)[0]
        if self.choice.rate > most:
            yield (
                "choice.rate",
                (
                    f"is {self.choice.rate:g}, which gives the first position a probability above 1; "
                    f"with list_length {self.list_length} it can be at most {math.floor(most * 1000) / 1000:g}"
                ),
            )
        if (self.arrivals.per_day or 0) * self.days > MAX_VISITS:
            yield (
                "arrivals.per_day",
                (
                    f"is {self.arrivals.per_day:g}, which over {self.days:g} days passes the limit of "
                    f"{MAX_VISITS:,} visits in a run; lower either"
                ),
            )
        if self.data.scores is not None and self.recommender.name is not None:
            yield "recommender", "is set, but data.scores already holds a recommender's output; remove one"
        if self.data.scores is not None and self.data.history is None:
            for key in self._needing_history():
                other = ", or set it to equal" if key == "stock.copies.by" else ""
                yield key, f"needs each user's history, which scores alone lack; add data.history{other}"

    def _needing_history(self) -> Iterator[str]:
        if self.arrivals.users == "activity":
            yield "arrivals.users"
        if self.stock.copies.total is not None and self.stock.copies.by == "popularity":
            yield "stock.copies.by"
        if self.direct and self.direct.file is None:
            yield "direct.share"
        for label, policy in self.policies.items():
            if isinstance(policy, Xquad):
                yield f"policies.{label}"
            # An item table may give the mainstream scores; that is checked once it is read.
            if isinstance(policy, Constrained) and policy.beta is not None and self.data.items is None:
                yield f"policies.{label}.beta"
