"""The kinds of value that config keys take."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, ValidationInfo, WithJsonSchema

MAX_DAYS = 36_500
MAX_COPIES = 1_000_000_000


class Section(BaseModel):
    """A mapping in the config. A field's docstring is its help in editors and in the reference."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    def given(self, *keys: str) -> list[str]:
        """Those of `keys` that hold a value."""
        return [key for key in keys if getattr(self, key) is not None]

    def require_one(self, *keys: str, optional: bool = False) -> None:
        """Refuse a section that gives several of `keys`, or none of them unless that is `optional`."""
        found = self.given(*keys)
        if len(found) > 1:
            raise ValueError(f"gives {' and '.join(found)}; keep one of them")
        if not found and not optional:
            raise ValueError(f"needs one of {', '.join(keys)}")


def _refuse_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def _as_id(value: Any) -> Any:
    if isinstance(value, bool | float):
        raise ValueError("should be an id; put it in quotes to keep its spelling")
    return str(value) if isinstance(value, int) else value


def is_frame(value: Any) -> bool:
    """Whether this is a pandas or Polars frame, without importing either."""
    return hasattr(value, "columns") and hasattr(value, "dtypes")


def without_inputs(value: Any) -> Any:
    """A copy of a section in which a word stands for each frame and function, but for a policy's options."""
    if isinstance(value, Section):
        copy = value.model_copy()
        vars(copy).update({key: without_inputs(field) for key, field in value if key != "options"})
        return copy
    if isinstance(value, dict):
        return {key: without_inputs(entry) for key, entry in value.items()}
    return "detached" if is_frame(value) or callable(value) else value


def _as_source(value: Any, info: ValidationInfo) -> Any:
    if is_frame(value):
        return value
    if not isinstance(value, str | Path):
        raise ValueError("should be the path of a file, or a DataFrame")
    path = ((info.context or {}).get("folder", Path()) / Path(value).expanduser()).resolve()
    if not path.is_file():
        cause = "is a folder" if path.is_dir() else "does not exist"
        raise ValueError(f"{path} {cause}. Paths are relative to the config file")
    return path


def shorthand(key: str, accepts: Any, files: bool = False) -> BeforeValidator:
    """Let a plain value stand for `{key: value}`. With `files`, a path or a frame stands for `{file: ...}`.

    `accepts` is the type that editors should offer.
    """

    def expand(value: Any) -> Any:
        if files and (is_frame(value) or (isinstance(value, str | Path) and Path(value).suffix[1:].isalpha())):
            return {"file": value}
        return value if value is None or isinstance(value, dict | Section) else {key: value}

    return BeforeValidator(expand, json_schema_input_type=accepts)


NOT_BOOL = BeforeValidator(_refuse_bool)
Number = Annotated[float, NOT_BOOL]
Positive = Annotated[float, Field(gt=0), NOT_BOOL]
NonNegative = Annotated[float, Field(ge=0), NOT_BOOL]
Share = Annotated[float, Field(ge=0, le=1), NOT_BOOL]
Day = Annotated[float, Field(ge=0, le=MAX_DAYS), NOT_BOOL]
Duration = Annotated[float, Field(gt=0, le=MAX_DAYS), NOT_BOOL]
Count = Annotated[int, Field(ge=0, le=MAX_COPIES), NOT_BOOL]
PositiveCount = Annotated[int, Field(ge=1, le=MAX_COPIES), NOT_BOOL]
Id = Annotated[str, BeforeValidator(_as_id, json_schema_input_type=str | int)]
# An absolute Path, or a pandas or Polars frame.
Source = Annotated[Any, PlainValidator(_as_source), WithJsonSchema({"type": "string"})]
