"""The settings of each policy."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Discriminator, Field, PlainValidator, Tag, WithJsonSchema, model_validator

from simulation.config.fields import NOT_BOOL, NonNegative, Number, Positive, Section, Share
from simulation.errors import suggest


class BasePolicy(Section):
    hide_out_of_stock: bool = False
    """Drop items with an empty shelf before ranking."""


class Unchanged(BasePolicy):
    name: Literal["none"]


class Limit(Section):
    column: str
    """A numeric column of the item table."""
    min: Number | None = None
    """The least weighted mean of that column."""
    max: Number | None = None
    """The greatest weighted mean of that column."""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if not self.given("min", "max"):
            raise ValueError("needs min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("has min above max")
        return self


class Constrained(BasePolicy):
    name: Literal["constrained"]
    pressure: Literal["probability", "stock", "none"] = "probability"
    """What the stock constraint sees."""
    alpha: Share = 0.5
    """α: at 0 any candidate may move up, at 1 only the relevant ones."""
    c: NonNegative = 0.5
    """The pressure above which an item is held back."""
    beta: Annotated[float, Field(gt=0, allow_inf_nan=True), NOT_BOOL] | None = None
    """β: the long-tail budget, as a multiple of the user's own mainstream score."""
    limits: list[Limit] = []
    """Further linear limits on the weights."""


class Balance(BasePolicy):
    name: Literal["balance"]
    strength: Share = 0.1
    """How much a low shelf discounts a gain. 1 is the published rule."""


class Dual(BasePolicy):
    name: Literal["dual"]
    step: NonNegative = 0.01
    """How far a price rises with each demand."""
    target: Positive = 0.8
    """The share of supply that demand is steered to."""


class Relative(BasePolicy):
    name: Literal["relative"]
    strength: NonNegative = 0.3
    """How much of an item's mean gain over all users is subtracted."""


class Xquad(BasePolicy):
    name: Literal["xquad"]
    weight: Share = 0.3
    """The weight of matching the user's mix of head and tail."""


class Priced(BasePolicy):
    name: Literal["priced"]


def _as_function(value: Any) -> Any:
    if callable(value) or (isinstance(value, str) and (":" in value or "." in value)):
        return value
    raise ValueError(f"is not a policy. {suggest(str(value), BUILT_IN)} Name a function of your own as module:function")


class Custom(BasePolicy):
    name: Annotated[Any, PlainValidator(_as_function), WithJsonSchema({"type": "string", "pattern": "[.:]"})]
    """A function of your own, or its import path as `module:function`."""
    options: dict[str, Any] = {}
    """Keyword arguments for that function."""


BUILT_IN: dict[str, type[BasePolicy]] = {
    get_args(kind.model_fields["name"].annotation)[0]: kind
    for kind in (Unchanged, Constrained, Balance, Dual, Relative, Xquad, Priced)
}


def _kind(policy: Any) -> str:
    name = policy.get("name") if isinstance(policy, dict) else getattr(policy, "name", None)
    return f"<{name}>" if isinstance(name, str) and name in BUILT_IN else "<custom>"


Policy = Annotated[
    Annotated[Unchanged, Tag("<none>")]
    | Annotated[Constrained, Tag("<constrained>")]
    | Annotated[Balance, Tag("<balance>")]
    | Annotated[Dual, Tag("<dual>")]
    | Annotated[Relative, Tag("<relative>")]
    | Annotated[Xquad, Tag("<xquad>")]
    | Annotated[Priced, Tag("<priced>")]
    | Annotated[Custom, Tag("<custom>")],
    Discriminator(_kind),
]

# For editors: a policy that takes its name from its label.
Unnamed = Annotated[dict[str, Any], WithJsonSchema({"type": "object", "not": {"required": ["name"]}})]
