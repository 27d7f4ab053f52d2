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
    """A dataclass or a named tuple as a dict, and likewise those within it. Arrays are not copied."""
    if names := _fields_of(type(value)):
        return {name: as_fields(getattr(value, name)) for name in names}
    return tuple(map(as_fields, value)) if type(value) is tuple else value


def from_fields(kind: type[T], values: dict[str, Any]) -> T:
    """The reverse of `as_fields`. An inner one must be annotated by its class, perhaps as optional or in a tuple."""
    hints, values = _fields_of(kind), dict(values)
    for name, value in values.items():
        inner = next(filter(_fields_of, (hints[name], *get_args(hints[name]))), None)
        if inner and isinstance(value, dict):
            values[name] = from_fields(inner, value)
        elif inner and isinstance(value, tuple):
            values[name] = tuple(from_fields(inner, each) for each in value)
    return kind(**values)


def _fields_of(kind: Any) -> dict[str, Any]:
    """The annotation of each field of a dataclass or a named tuple. Any other class has none."""
    if is_dataclass(kind):
        return {field.name: field.type for field in fields(kind)}
    return kind.__annotations__ if hasattr(kind, "_fields") else {}
