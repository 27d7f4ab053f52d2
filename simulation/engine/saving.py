"""Structs and dataclasses as dicts of numbers and arrays, and back. Fields go by name, so new ones may be added."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_args

import numpy as np

from simulation.compiled import Struct

T = TypeVar("T")


def snapshot(struct: Struct, names: Sequence[str] = ()) -> dict[str, Any]:
    """A copy of the fields with these names, or else of all."""
    values = {name: getattr(struct, name) for name in names or struct.layout}
    for name, value in values.items():
        if isinstance(value, Struct):
            values[name] = snapshot(value)
        elif isinstance(value, np.ndarray):
            values[name] = value.copy()
    return values


def restore(struct: Struct, values: dict[str, Any]) -> None:
    """Put back all or part of a snapshot. An array of records is filled in place where its length is the same."""
    for name, value in values.items():
        held = getattr(struct, name)
        if isinstance(held, Struct):
            restore(held, value)
        elif isinstance(held, np.ndarray) and held.dtype.names:
            rows = held if held.shape == value.shape else np.zeros(value.shape, held.dtype)
            for field in value.dtype.names:
                rows[field] = value[field]
            setattr(struct, name, rows)
        elif np.size(held) <= np.size(value):  # Else it is scratch, of which kernels have come to need more.
            setattr(struct, name, value)


def as_fields(value: Any) -> Any:
    """As `dataclasses.asdict`, but without copying arrays."""
    if is_dataclass(value):
        return {field.name: as_fields(getattr(value, field.name)) for field in fields(value)}
    return tuple(map(as_fields, value)) if type(value) is tuple else value


def from_fields(kind: type[T], values: dict[str, Any]) -> T:
    """The reverse of `as_fields`, for fields that are annotated as a dataclass, an optional one, or a tuple of them."""
    hints, values = {field.name: field.type for field in fields(kind)}, dict(values)  # type: ignore[arg-type]
    for name, value in values.items():
        inner: Any = next((hint for hint in (hints[name], *get_args(hints[name])) if is_dataclass(hint)), None)
        if inner and isinstance(value, dict):
            values[name] = from_fields(inner, value)
        elif inner and isinstance(value, tuple):
            values[name] = tuple(from_fields(inner, each) for each in value)
    return kind(**values)
