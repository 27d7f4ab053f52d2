"""Read a table into typed arrays, and account for every row."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from simulation.config.data import Data, Reading
from simulation.errors import InputError, suggest
from simulation.tables import dates
from simulation.tables.delimited import LINE
from simulation.tables.forms import FIELDS, Form
from simulation.tables.ids import Ids, tidied
from simulation.tables.layout import Layout, Wanted
from simulation.tables.numbers import CellError, as_flags, as_numbers
from simulation.tables.sources import blocks

MAX_ROWS = 500_000_000
PART = "__part__"
_TOTAL = re.compile(r"\s*(grand )?(totals?|sum):?\s*", re.IGNORECASE)


@dataclass
class Table:
    """Ids are numbers into `ids[field]`, which is sorted; times are ticks. Blanks are -1 or NaN."""

    name: str
    unit: str
    columns: dict[str, NDArray[Any]]
    lines: NDArray[np.uint32]
    ids: dict[str, NDArray[np.object_]]
    files: list[str]
    parts: NDArray[np.uint16]
    """Each row's place in `files`."""
    headers: dict[str, str]
    """The column that was taken for each field."""
    dated: bool = False
    """Whether times count from 1970, as opposed to being plain days."""
    others: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    """Every numeric column by its header, where the form keeps them."""
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self.columns[name]

    def refuse(self, wrong: NDArray[np.bool_], name: str, problem: str) -> None:
        """Raise an error about the first row that is `wrong`, if there is one."""
        if wrong.any():
            row = wrong.argmax()
            raise InputError(f"{self.place(int(row))}: {name} is {self[name][row]:g}, but {problem}.")

    def place(self, row: int) -> str:
        """The file and line of a row."""
        return f"{self.files[self.parts[row]]}, {self.unit} {self.lines[row]}"

    def keep(self, kept: NDArray[np.bool_]) -> None:
        """Drop the other rows. `ids` stays as it is."""
        self.columns = {name: column[kept] for name, column in self.columns.items()}
        self.others = {name: column[kept] for name, column in self.others.items()}
        self.lines, self.parts = self.lines[kept], self.parts[kept]


def read_table(source: Any, form: Form, key: str, data: Data, options: Reading | None = None) -> Table:
    """Read the whole of the table at config key `key`. See TableReader."""
    return TableReader(source, form, key, data, options).table()


class TableReader:
    """Reads one file or frame in blocks, so that memory holds typed columns and not text.

    `options` are those of the file's own section; those in `data` fill in the rest.
    """

    def __init__(self, source: Any, form: Form, key: str, data: Data, options: Reading | None = None) -> None:
        own = options or Reading()
        section = key.rpartition(".")[0]
        for name in {**data.columns, **own.columns}:
            if name not in FIELDS:
                raise InputError(f"{section}.columns names '{name}', which is unknown. {suggest(name, FIELDS)}")
        named = {name: column for name, column in own.columns.items() if column and name in form.fields}
        given = data.columns | own.columns
        preferred = {name: column for name, column in given.items() if column}
        self._sources = source if isinstance(source, tuple) else (source,)
        self._form, self._excluded = form, data.exclude_items
        self._wanted = Wanted(form, named, preferred, frozenset(given.keys() - preferred.keys()), section)
        self._options = own.model_copy(
            update={
                name: getattr(own, name) or getattr(data, name) for name in ("encoding", "dates", "decimal", "sheet")
            }
        )
        self.ids = {name: Ids(name) for name in form.fields if FIELDS[name].kind == "id"}
        self._headers: dict[str, str] = {}
        self._skipped: Counter[str] = Counter()
        self._separator = ","
        self._kept = 0
        self._files = [str(one) if isinstance(one, Path) else f"the frame at {key}" for one in self._sources]
        first, *more = self._sources
        self.name = f"{first} and {len(more)} more" if more else self._files[0]
        self._unit = "line" if isinstance(first, Path) and first.suffix != ".parquet" else "row"

    def blocks(self) -> Iterator[pl.DataFrame]:
        """Typed frames of the usable rows. Ids are categorical and times are still as written."""
        for part, source in enumerate(self._sources):
            for layout, frame in blocks(source, self._wanted, self._options, self._files[part]):
                self._separator = layout.separator
                self._headers |= {
                    f: layout.header[at] if layout.header else str(at + 1) for f, at in layout.columns.items()
                }
                frame = self._typed(
                    self._without_furniture(frame.with_columns(pl.lit(part, pl.UInt16).alias(PART)), layout)
                )
                self._kept += len(frame)
                if self._kept > MAX_ROWS:
                    raise InputError(f"{self.name}: it passes the limit of {MAX_ROWS:,} rows.")
                yield frame
        if not self._kept:
            why = "; ".join(f"{count:,} {reason}" for reason, count in self._skipped.items())
            raise InputError(
                f"{self.name}, {self._unit} 1: it has no usable rows of {', '.join(self._form.required)}"
                + (f" ({why})." if why else ".")
            )

    def notes(self) -> list[str]:
        """What was skipped so far, and why."""
        name = Path(self.name).name
        return [f"{name}: skipped {count:,} row{'s' * (count > 1)} {why}." for why, count in self._skipped.items()]

    def table(self) -> Table:
        frame = pl.concat(list(self.blocks()), how="diagonal_relaxed")
        table = Table(
            self.name,
            self._unit,
            {},
            frame[LINE].to_numpy(),
            {},
            self._files,
            frame[PART].to_numpy(),
            self._headers,
            notes=self.notes(),
        )
        times = [frame[name] for name in frame.columns if name in FIELDS and FIELDS[name].kind == "time"]
        order = self._options.dates or dates.date_order(times)
        for cells in sorted(frame.drop(LINE, PART), key=lambda cells: cells.name != "time"):
            name = cells.name
            if name not in FIELDS:
                if (numbers := self._if_numeric(cells)) is not None:
                    table.others[name.removeprefix("column ")] = numbers
            elif FIELDS[name].kind == "id":
                codes = cells.to_physical()
                used = (
                    codes.drop_nulls().unique().to_numpy() if self._skipped or self.ids[name].has_spare_codes else None
                )
                table.ids[name], places = self.ids[name].numbering(used)
                table.columns[name] = pl.Series(places).gather(codes).fill_null(-1).to_numpy()
            elif FIELDS[name].kind == "time":
                table.columns[name] = self._times(frame, name, order, table).to_numpy()
            else:
                table.columns[name] = (cells.fill_null(False) if FIELDS[name].kind == "flag" else cells).to_numpy()
        if "user" in self._form.may_be_absent and "user" not in table.columns:
            table.columns["user"], table.ids["user"] = np.full(len(table), -1, np.int32), np.empty(0, object)
        return table

    def _typed(self, frame: pl.DataFrame) -> pl.DataFrame:
        fields = [name for name in self._form.fields if name in frame.columns]
        coded = frame.select(self.ids[name].coded(frame.schema[name]) for name in fields if name in self.ids)
        for name in fields:
            kind = FIELDS[name].kind
            if kind == "id":
                frame = frame.with_columns(self.ids[name].tidy(coded[name]))
            elif kind == "text":
                frame = frame.with_columns(tidied(frame[name]))
            elif kind == "time":
                if frame[name].dtype == pl.String and frame[name].str.contains(r"^\s*$").any():
                    frame = frame.with_columns(tidied(frame[name]))
            elif kind == "flag":
                frame = frame.with_columns(self._converted(frame, name, as_flags))
            else:
                frame = frame.with_columns(self._converted(frame, name, partial(self._numbers, kind=kind)))
        needed = [name for name in fields if name in self._form.required or name in self._form.needed_if_there]
        if any(frame[name].has_nulls() for name in needed):
            frame = frame.filter(
                pl.any_horizontal(pl.col(fields).exclude("renewal").is_not_null())
            )  # Blank lines are not rows.
            for name in needed:
                if name == "time" and "requested" in fields:  # A hold that was never filled.
                    frame = self._skip(frame, pl.col(name).is_null() & pl.col("requested").is_null(), "with no time")
                elif name not in self._form.may_be_blank:
                    frame = self._skip(frame, pl.col(name).is_null(), f"with no {name}")
        if "quantity" in fields:
            frame = self._skip(frame, pl.col("quantity") <= 0, "with a quantity of 0 or less").drop("quantity")
        if self._excluded and "item" in fields:
            frame = self._skip(frame, pl.col("item").cast(pl.String).is_in(self._excluded), "of excluded items")
        return frame

    def _without_furniture(self, frame: pl.DataFrame, layout: Layout) -> pl.DataFrame:
        """Drop a header that stands again where exports were joined, and a last row of totals."""
        texts = [name for name in layout.columns if frame[name].dtype == pl.String and name != "title"]
        if not texts:
            return frame
        if layout.header and (frame[texts[0]] == layout.header[layout.columns[texts[0]]]).any():
            repeated = pl.all_horizontal(pl.col(name) == layout.header[layout.columns[name]] for name in texts)
            frame = self._skip(frame, repeated, "repeating the header")
        filled = [row for row in frame.tail(5).select(LINE, *texts).rows() if any(row[1:])]
        if filled and any(cell and _TOTAL.fullmatch(cell) for cell in filled[-1][1:]):
            frame = self._skip(frame, pl.col(LINE) == filled[-1][0], "of totals")
        return frame

    def _skip(self, frame: pl.DataFrame, unusable: pl.Expr, why: str) -> pl.DataFrame:
        kept = frame.remove(unusable)
        if len(kept) < len(frame):
            self._skipped[why] += len(frame) - len(kept)
        return kept

    def _numbers(self, cells: pl.Series, kind: str = "number") -> pl.Series:
        # Only a quantity's sign counts, so 1,200 may be read either way.
        separator = ";" if cells.name == "quantity" else self._separator
        numbers = as_numbers(
            cells, whole=kind == "whole", decimal=self._options.decimal, separator=separator, key=self._wanted.key
        )
        if kind == "amount" and (numbers < 0).any():
            raise CellError(numbers < 0, "should be 0 or more")
        return numbers

    def _if_numeric(self, cells: pl.Series) -> NDArray[np.float64] | None:
        try:
            numbers = self._numbers(cells)
        except (CellError, pl.exceptions.PolarsError):
            return None
        return numbers.to_numpy() if numbers.count() else None

    def _times(self, frame: pl.DataFrame, name: str, order: str | None, table: Table) -> pl.Series:
        def convert(cells: pl.Series) -> pl.Series:
            if dates.is_numeric(cells):
                ticks, dated = dates.number_ticks(self._numbers(cells))
            else:
                ticks, dated = dates.date_ticks(cells, order, self._wanted.key), True
            if name == "time" and ticks.has_nulls() and "requested" not in frame.columns:
                raise CellError(ticks.is_null(), "should be a date or a number of days")
            if name in ("time", "acquired"):
                table.dated = dated
            elif dated != table.dated and ticks.count():
                raise CellError(ticks.is_not_null(), "should be written like the time column")
            return ticks

        return self._converted(frame, name, convert)

    def _converted(self, frame: pl.DataFrame, name: str, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
        try:
            return convert(frame[name]).alias(name)
        except CellError as error:
            place = f"{self._files[frame[PART][error.row]]}, {self._unit} {frame[LINE][error.row]}"
            raise InputError(f"{place}: {name} is {str(frame[name][error.row])[:80]!r}, but {error}.") from None
