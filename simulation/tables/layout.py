"""Find a table's separator, its header and the column that holds each field."""

import csv
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from simulation.errors import InputError
from simulation.tables.forms import FIELDS, LOAN_LENGTHS, Form

SEPARATORS = ("::", "\t", ";", "|", ",", " ")


@dataclass(frozen=True)
class Wanted:
    """A form, with the column names that the config gives for it."""

    form: Form
    named: Mapping[str, str]
    """These must be found."""
    preferred: Mapping[str, str]
    """These were given for another file, and are used where present."""
    absent: frozenset[str]
    """Fields that the config says the table does not have."""
    key: str
    """The config section whose options apply, for messages."""


@dataclass(frozen=True)
class Layout:
    columns: dict[str, int]
    header: list[str] | None
    width: int
    separator: str = ","
    start: int = 0
    """How many lines precede the data."""

    def labels(self, form: Form) -> dict[str, int]:
        """The columns to read: each field, and under its header any other that the form keeps."""
        others = enumerate(self.header or ()) if form.keeps_other_columns else ()
        return self.columns | {f"column {name}": at for at, name in others if name and at != self.columns["item"]}


def simplified(name: str) -> str:
    """A column name without its case, spaces or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def split(line: str, separator: str) -> list[str]:
    if separator == "::":
        return line.rstrip("\r").split("::")
    line = line.strip() if separator == " " else line
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def match(header: Sequence[str], wanted: Wanted) -> dict[str, int]:
    """The position of each field that `header` has."""
    names = [simplified(name) for name in header]
    columns: dict[str, int] = {}
    for field in sorted(
        wanted.form.fields, key=lambda field: (field not in wanted.named, field not in wanted.preferred)
    ):
        if field in wanted.absent:
            continue
        given = wanted.named.get(field) or wanted.preferred.get(field)
        if given in header:
            columns[field] = header.index(given)
        elif given and given.isdecimal() and field in wanted.named and 0 < int(given) <= len(header):
            columns[field] = int(given) - 1
        else:
            usual = [] if field in wanted.named else wanted.form.usual_names(field)
            options = [simplified(given), *usual] if given else usual
            found = [names.index(option) for option in options if option in names]
            if free := [position for position in found if position not in columns.values()]:
                columns[field] = free[0]
    return columns


def layout_of_header(header: list[str], wanted: Wanted, place: str, **text: str | int) -> Layout:
    """The layout under a known header, or an error that lists what it has."""
    columns = match(header, wanted)
    if missing := _missing(columns, wanted):
        field = missing[0]
        what = f"column named '{wanted.named[field]}'" if field in wanted.named else f"{field} column"
        raise InputError(
            f"{place}: found no {what} among {', '.join(map(repr, header[:30]))[:600]}. This table needs "
            f"{', '.join(wanted.form.required)}. Name the column with {wanted.key}.columns: {{{field}: NAME}}."
        )
    for field, position in columns.items():
        if header.count(header[position]) > 1 and not wanted.named.get(field, "").isdecimal():
            raise InputError(
                f"{place}: two columns are named '{header[position]}'. "
                f"Choose one by its number with {wanted.key}.columns: {{{field}: {position + 1}}}."
            )
    return Layout(columns, header, len(header), **text)  # type: ignore[arg-type]


def layout_of_text(lines: Sequence[str], wanted: Wanted, name: str) -> Layout:
    """The layout of a text that starts with `lines`. A title or blank lines may precede the table."""
    splits = {separator: [split(line, separator) for line in lines] for separator in SEPARATORS}
    separator, width = _separator(splits)
    if wanted.form is LOAN_LENGTHS and all(re.fullmatch(r"[^,;\t|]*|\d+,\d+", line) for line in lines):
        separator, width = ";", 1  # In a single column of numbers, a comma is a decimal mark.
    rows = splits[separator]
    filled = [number for number, row in enumerate(rows) if any(row) and not lines[number].startswith("sep=")]
    if not filled:
        raise InputError(f"{name}, line 1: the file is empty. It needs {', '.join(wanted.form.required)}.")

    for number in filled:
        row = rows[number]
        if _is_header(row, wanted) and len(row) >= min(width, 2):
            return layout_of_header(row, wanted, f"{name}, line {number + 1}", separator=separator, start=number + 1)

    # A title saved from a spreadsheet is padded with separators, so count the cells that are in use.
    least = min(width, max(2, len(wanted.form.required)))
    first = next((n for n in filled if len(rows[n]) == width and sum(map(bool, rows[n])) >= least), filled[0])
    row, place = rows[first], f"{name}, line {first + 1}"
    columns = _positions(row, wanted)
    if columns is None:
        return layout_of_header(row, wanted, place, separator=separator, start=first + 1)
    # A short first row is a damaged row and not a title, unless it is all in one cell.
    start = next(n for n in filled if n == first or sum(map(bool, rows[n])) > 1)
    return Layout(columns, None, width, separator, start)


def _missing(columns: Mapping[str, int], wanted: Wanted) -> list[str]:
    needed = [f for f in wanted.form.fields if f in wanted.form.required or f in wanted.named]
    return [f for f in needed if f not in columns and (f in wanted.named or f not in wanted.form.may_be_absent)]


def _is_header(row: Sequence[str], wanted: Wanted) -> bool:
    columns = match(row, wanted)
    by_name = any(not wanted.named.get(field, "").isdecimal() for field in columns)
    is_data = any(re.fullmatch(r"[\d.]+", row[position]) for position in columns.values())
    return by_name and not is_data and not _missing(columns, wanted)


def _separator(splits: Mapping[str, list[list[str]]]) -> tuple[str, int]:
    """The separator that gives the most lines one width, and that width."""
    best, most = (",", 1), 0.0
    lines = sum(any(row) for row in splits[","])
    for separator, rows in splits.items():
        widths = Counter(len(row) for row in rows if any(row) and len(row) > 1)
        width, count = max(widths.items(), key=lambda pair: pair[::-1], default=(1, 0))
        # Spaces and commas also stand inside cells, so they must do clearly better to win.
        if separator == " " and (most or count < lines):
            continue
        if count > 1.5 * most and (count >= lines / 4 or count > 1):
            best, most = (separator, width), count
    return best


def _positions(row: Sequence[str], wanted: Wanted) -> dict[str, int] | None:
    """The columns of a table without a header, or None if `row` does not look like its data."""
    form = wanted.form
    fields = (form.required + form.optional[: form.positional])[: len(row)]
    columns = {field: position for position, field in enumerate(fields)}
    if fields[2:3] == ("time",) and len(row) > 3 and len(row[2]) <= 3 and re.fullmatch(r"\d{9,}", row[3]):
        columns = {"user": 0, "item": 1, "time": 3}  # MovieLens: a rating stands before the time.
    if fields[2:] == ("rating",) and "rating" in form.optional and not re.fullmatch(r"[\d.,]{1,4}", row[2]):
        del columns["rating"]
    numbered = {f: int(n) - 1 for f, n in wanted.named.items() if n.isdecimal() and 0 < int(n) <= len(row)}
    columns = {f: at for f, at in columns.items() if at not in numbered.values()} | numbered
    if _missing(columns, wanted) or any(field in columns and field not in numbered for field in wanted.named):
        return None
    if any(field not in numbered for field in match(row, wanted)):
        return None
    measured = [row[at] for field, at in columns.items() if FIELDS[field].kind not in ("id", "text")]
    if measured:
        return columns if all(re.match(r"\W*\d", cell) for cell in measured[:1]) else None
    return columns if numbered or any(re.search(r"\d", row[at]) for at in columns.values()) else None
