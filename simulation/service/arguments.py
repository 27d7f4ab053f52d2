"""Check and clean the ids and numbers that a service is given."""

import sys
from array import array
from numbers import Real
from typing import Any, cast

import numpy as np
import pandas as pd

from simulation.compiled import Floats
from simulation.config.fields import MAX_COPIES, is_frame
from simulation.engine.shop import as_id
from simulation.errors import InputError


def _is_missing(value: Any) -> bool:
    return value is None or value is pd.NA or value != value or value == ""


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and abs(cast(float, value)) <= sys.float_info.max


def user_id(user: Any) -> str | None:
    return None if _is_missing(user) else as_id(user)


def item_id(item: Any) -> str:
    if _is_missing(item):
        raise InputError(f"An item's id is {item!r}, but should be text or a number.")
    return as_id(item)


def numbers_in(given: Any, name: str) -> Floats:
    """The values of a mapping or a pandas Series, which must be finite."""
    if not hasattr(given, "keys") or is_frame(given):
        raise InputError(f"{name} is {given!r:.80}, but should map item ids to numbers.")
    values = list(given.values() if callable(given.values) else given.values)
    try:
        numbers = np.frombuffer(array("d", values))
        if np.isfinite(numbers).all():
            return numbers
    except (TypeError, OverflowError):
        pass
    item, value = next((item, value) for item, value in given.items() if not _is_finite(value))
    raise InputError(f"{name} of '{item}' is {value!r:.80}, but should be a finite number.")


def counts_in(given: Any, name: str) -> tuple[list[str], Floats]:
    """The ids and values of one argument of `update`. Of an id that comes twice, the last stands."""
    values = numbers_in(given, name)
    by_id = dict(zip(map(item_id, given.keys()), values.tolist(), strict=True))
    ids, values = list(by_id), np.fromiter(by_id.values(), np.float64)
    wrong = (values < 0) | (values > 1 if name == "probability" else (values > MAX_COPIES) | (values % 1 > 0))
    if wrong.any():
        allowed = "from 0 to 1" if name == "probability" else f"a whole number from 0 to {MAX_COPIES:,}"
        raise InputError(f"{name} of '{ids[wrong.argmax()]}' is {values[wrong.argmax()]:g}, but should be {allowed}.")
    return ids, values
