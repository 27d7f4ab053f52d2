"""Turn pydantic's findings into messages that name the line, the key, the value and the cure."""

import reprlib
from collections.abc import Iterator, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from simulation.config.any_policy import TAGS
from simulation.config.document import Origin
from simulation.errors import suggest

MOST_SHOWN = 10


def explain(error: ValidationError, root: type[BaseModel], origin: Origin) -> str:
    """One line for each mistake."""
    findings = error.errors()
    # A misspelt policy name makes all its settings unknown; only the name is worth reporting.
    misnamed = {found["loc"][:-1] for found in findings if found["loc"][-2:] == ("<own>", "name")}
    lines = []
    for found in findings:
        path, value = found["loc"], found["input"]
        key = ".".join(str(part) for part in path if part not in TAGS and part != "[key]")
        cause = found["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
        if found["type"] in ("extra_forbidden", "invalid_key"):
            if path[:-1] in misnamed:
                continue
            text = f"unknown key {key}. {suggest(str(path[-1]), _section(root, path[:-1]).model_fields)}"
        elif found["type"] == "missing":
            text = f"{key} is missing."
        elif found["type"] in ("model_type", "model_attributes_type"):
            keys = ", ".join(_section(root, path).model_fields)
            text = f"{key} is {_shown(value)}, but should be a mapping with keys from: {keys}."
        elif found["type"] == "value_error" and isinstance(value, dict):
            text = f"{key} {cause}."
        else:
            cause = cause if found["type"] == "value_error" else cause[0].lower() + cause[1:]
            text = f"{key} is {_shown(value)}, but {cause}."
        lines.append(f"{origin.locate(key)}: {text}")
    more = [f"... and {len(lines) - MOST_SHOWN} more."] if len(lines) > MOST_SHOWN else []
    return "\n".join(lines[:MOST_SHOWN] + more)


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return repr(value[:200])
    return "empty" if value is None else reprlib.repr(value)


def _section(root: type[BaseModel], path: Sequence[Any]) -> type[BaseModel]:
    """The model that validates the mapping at `path`."""
    model = root
    for part in path:
        if part in TAGS:
            model = TAGS[part]
        elif part in model.model_fields:
            model = next(sections_in(model.model_fields[part].annotation), model)
    return model


def sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The models that a type mentions."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)
