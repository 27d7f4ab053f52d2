"""The kinds of value that config keys take."""

import glob
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, ValidationInfo, WithJsonSchema

MAX_DAYS = 36_500
MAX_COPIES = 1_000_000_000


class Section(BaseModel):
    """A mapping in the config. A field's docstring is its help in editors and in the reference."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    FROM_DATA: ClassVar[tuple[str, ...]] = ()
    """Keys whose default is settled once the data is read, by `scenario.defaults`."""

    def leaves_open(self, key: str) -> bool:
        return key in self.FROM_DATA and key not in self.model_fields_set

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
    if isinstance(value, list):
        return [without_inputs(entry) for entry in value]
    return value if isinstance(value, str | int | float | tuple | Path | None) else "detached"


def files_named(name: str | Path, folder: Path) -> list[Path]:
    """The file of this name, or else those that match it as a pattern, in order."""
    path = Path(name).expanduser()
    if (folder / path).is_file():
        return [(folder / path).resolve()]
    # Excel keeps a lock file such as ~$loans.xlsx beside a workbook that is open.
    matches = (folder / match for match in sorted(glob.glob(str(path), root_dir=folder)))  # noqa: PTH207
    return [match.resolve() for match in matches if match.is_file() and not match.name.startswith("~$")]


def anchored(name: str, folder: Path) -> str:
    """A path or pattern that names the same files from any folder."""
    path = Path(name).expanduser()
    return str((folder / path).resolve() if (folder / path).is_file() else glob.escape(str(folder.resolve())) / path)


def _as_source(value: Any, info: ValidationInfo) -> Any:
    if is_frame(value):
        return value
    names = value if isinstance(value, list | tuple) else [value]
    if not names or not all(isinstance(name, str | Path) for name in names):
        raise ValueError("should be the path of a file, a pattern such as loans-*.csv, a list of those, or a DataFrame")
    folder = (info.context or {}).get("folder", Path())
    files: dict[Path, None] = {}
    for name in names:
        if not (found := files_named(name, folder)):
            path = (folder / Path(name).expanduser()).resolve()
            if path.is_dir():
                raise ValueError(f"{path} is a folder. For the files in it, write {Path(name) / '*.csv'}")
            cause = "matches no file" if "*" in str(name) else "does not exist"
            raise ValueError(f"{path} {cause}. Paths are relative to the config file")
        files |= dict.fromkeys(found)
    return tuple(files) if len(files) > 1 else next(iter(files))


def _is_source(value: Any) -> bool:
    if isinstance(value, str | Path):
        return Path(value).suffix[1:].isalpha() or "*" in str(value)
    return is_frame(value) or isinstance(value, list | tuple)


def shorthand(key: str, accepts: Any, files: bool = False) -> BeforeValidator:
    """Let a plain value stand for `{key: value}`. With `files`, paths or a frame stand for `{file: ...}`.

    `accepts` is the type that editors should offer.
    """

    def expand(value: Any) -> Any:
        if files and _is_source(value):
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
# The name or number of a column, or "" where the config says null: that there is none.
Column = Annotated[
    str, BeforeValidator(lambda value: "" if value is None else _as_id(value), json_schema_input_type=str | int | None)
]
# An absolute Path, a tuple of several, or a pandas or Polars frame.
Source = Annotated[
    Any, PlainValidator(_as_source), WithJsonSchema({"type": ["string", "array"], "items": {"type": "string"}})
]
