"""The `choice` section, and what every choice model has in common. Each is a subclass, in `simulation/choice`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import WithJsonSchema, model_validator

from simulation.config.fields import NonNegative, Positive, Section
from simulation.config.own import IMPORT_PATH, code_or
from simulation.config.registry import CHOICE_MODELS, OWN_CHOICE_MODEL, built_in

if TYPE_CHECKING:
    from simulation.engine import Chooser, Shop


class ChoiceModel:
    def start(self, shop: Shop) -> Chooser:
        """The model at work in one run."""
        raise NotImplementedError


_MODEL_SCHEMA = WithJsonSchema({"anyOf": [{"enum": list(CHOICE_MODELS)}, IMPORT_PATH.json_schema]})


class Choice(Section):
    model: Annotated[Any, code_or(CHOICE_MODELS, "choice model", "choose"), _MODEL_SCHEMA] = "accumulate"
    """How exposure becomes demand: a built-in model, or your own. `plan` and `fit` default to `sample`."""
    options: dict[str, Any] = {}
    """Keyword arguments for your own model."""
    rate: Positive = 0.3
    """Expected demands from one full list."""
    repeat: bool = False
    """Whether a user may be offered an item again after getting it."""
    sensitivity: NonNegative = 0.0
    """γ: how fast demand falls as an item's gain drops below the user's best."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.options and not self.is_own:
            raise ValueError(f"has options, which are for a model of your own; {self.model} takes none")
        return self

    @property
    def is_own(self) -> bool:
        return not isinstance(self.model, str) or self.model not in CHOICE_MODELS

    @property
    def kind(self) -> ChoiceModel:
        return built_in(OWN_CHOICE_MODEL if self.is_own else CHOICE_MODELS[self.model])()


def discounts(list_length: int) -> list[float]:
    """The discount of each position in a list (Eq. 4.15), scaled to sum to 1."""
    raw = [1 / math.log2(position + 1) for position in range(1, list_length + 1)]
    total = sum(raw)
    return [discount / total for discount in raw]
