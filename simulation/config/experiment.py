"""The whole config, and the rules that span its sections."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, ValidationError, field_validator, model_validator

from simulation.config.any_policy import AnyPolicy, Unnamed
from simulation.config.choice import Choice
from simulation.config.data import Data
from simulation.config.demand import Arrivals, Direct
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
from simulation.config.metrics import METRICS
from simulation.config.own import Metric, Process
from simulation.config.plan import Plan
from simulation.config.policies import NEEDS_HISTORY
from simulation.config.recommender import Recommender
from simulation.config.stock import Stock
from simulation.config.tune import Tune
from simulation.errors import InputError, suggest

MAX_VISITS = 100_000_000
MAX_REFITS = 10_000
SECOND = 1 / 86_400
OTHER_COLUMNS = "run", "policy", "replication", "bound", "bound_share", "customers", "demand"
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
    """The first so many candidates in play are relevant. The default is twice `list_length`, and at least 20."""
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
    """The length of a run, warm-up included. The default is 60, or twice a default warm-up if that is more."""
    warmup_days: Day = 0.0
    """Days at the start that the metrics leave out. The default is until loans have settled, and 0 for sales."""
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
    policies: dict[Id, AnyPolicy] = Field(default=DEFAULT_POLICIES, validate_default=True, min_length=1)
    """The policies to compare, by label. The one labelled `baseline`, or else the first, is the baseline."""
    objective: Literal["served", "value", "revenue", "margin"] = "served"
    """What policies are compared by. The default is `revenue` where items have prices, and `value` at sensitivity 0."""
    processes: list[Process] = []
    """SimPy processes of your own, which act on every run."""
    metrics: dict[Id, Metric] = {}
    """Metrics of your own, each by the name of its column."""
    bound: bool = False
    """Add an upper bound on the objective to each row."""
    checks: bool = True
    """Where policies are compared, run each one's best setting again with other customers and other demand."""
    events: bool | None = None
    """Keep the events of every run, or of none. The default is the first replication, without a sweep."""
    lists: bool = False
    """Keep every list that is shown, in every run."""
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """Dotted keys, each with a list of values. Every combination is run."""
    tune: Tune | None = None
    plan: Plan | None = None
    fit: Fit | None = None
    evaluate: Evaluate | None = None

    FROM_DATA = "days", "warmup_days", "objective"

    _origin: Origin = PrivateAttr(default_factory=Origin)
    _document: dict[str, Any] = PrivateAttr(default_factory=dict)

    @field_validator("policies", mode="before", json_schema_input_type=dict[str, AnyPolicy | str | Unnamed | None])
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

    def own_code(self, label: str | None) -> dict[str, Any]:
        """The users' own code, as import paths or objects, by dotted key.

        With a label it is what that policy's runs use, and with None what makes the candidates.
        """
        if label is None:
            return {"recommender.name": self.recommender.name} if self.recommender.is_own else {}
        code = {f"policies.{label}.{key}": each for key, each in self.policies[label].own_code().items()}
        if self.choice.is_own:
            code["choice.model"] = self.choice.model
        code |= {f"processes.{at}.name": process.name for at, process in enumerate(self.processes)}
        return code | {f"metrics.{name}.name": metric.name for name, metric in self.metrics.items()}

    @property
    def lacks_history(self) -> bool:
        return self.data.scores is not None and self.data.history is None

    @property
    def relevant_top(self) -> int:
        """How many candidates are relevant; 0 where that goes by their scores."""
        return 0 if self.relevant.min_score is not None else self.relevant.top or max(2 * self.list_length, 20)

    @property
    def folder(self) -> Path:
        """What paths and import paths are relative to."""
        return self._origin.folder

    @property
    def path(self) -> Path:
        """The config's own file, if it has one."""
        return (self.folder / Path(self._origin.name).name).resolve()

    def _conflicts(self) -> Iterator[tuple[str, str]]:
        if self.days < SECOND:
            yield "days", f"is {self.days:g}, but a run should last at least a second ({SECOND:.3g} days)"
        elif self.warmup_days > self.days - SECOND / 2:
            yield "warmup_days", f"is {self.warmup_days:g}, but should be less than days ({self.days:g})"
        yield from self.choice.conflicts(self.list_length)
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
        yield from self._retraining_conflicts()
        if self.lacks_history:
            yield from self._needing_history()
        for label, policy in self.policies.items():
            for key, problem in policy.conflicts(self):
                yield f"policies.{label}.{key}".rstrip("."), problem
        for name in self.metrics:
            if name in (*METRICS, *OTHER_COLUMNS, *self.sweep) or name.endswith(("_low", "_high")):
                yield f"metrics.{name}", "has the name of another column of the results; choose a new one"
        for key, name in self.tune.metrics() if self.tune else ():
            if name not in (*METRICS, *self.metrics) and not name.startswith("shown_"):
                yield key, f"names no metric in '{name}'. {suggest(name, [*METRICS, *self.metrics])}".rstrip(".")

    def _retraining_conflicts(self) -> Iterator[tuple[str, str]]:
        every, key = self.recommender.retrain_days, "recommender.retrain_days"
        if self.choice.drift and every is None:
            yield "choice.drift", f"needs {key}; for a recommender that is never refitted, set that above days"
        elif self.choice.drift and not self.choice.is_measured:
            yield "choice.drift", "moves tastes, which a table of appetites or a numeric sensitivity does not have"
        if every is None:
            return
        if self.data.scores is not None:
            yield key, "needs a recommender to fit, but data.scores holds only its output; give ratings or a log"
        if every < max(self.days / MAX_REFITS, SECOND):
            yield key, f"is {every:g}, which passes the limit of {MAX_REFITS:,} refits in a run, or of one a second"
        if (self.recommender.new_slots or 0) > min(self.list_length, self.candidates):
            yield "recommender.new_slots", f"is {self.recommender.new_slots}, which is more than a list holds"

    def _needing_history(self) -> Iterator[tuple[str, str]]:
        if self.arrivals.users == "activity":
            yield "arrivals.users", NEEDS_HISTORY
        if self.stock.copies.total is not None and self.stock.copies.by == "popularity":
            yield "stock.copies.by", f"{NEEDS_HISTORY}, or set it to equal"
        if self.direct and self.direct.file is None:
            yield "direct.share", NEEDS_HISTORY
