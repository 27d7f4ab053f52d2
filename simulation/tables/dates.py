"""Times as people write them: days, Unix times, or dates in the usual spellings."""

import warnings
from collections.abc import Iterable

import polars as pl

from simulation.clock import TICKS_PER_DAY
from simulation.tables.numbers import CellError, trimmed

_YEAR_LAST = r"^(\d{1,2})[./-] ?(\d{1,2})[./-] ?(\d{4}|\d{2})(\D.*)?$"
_SPREADSHEET_1970 = 25_569
_FORMATS = (
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%d",
    "%Y-%m-%d %H:%M",
    "%Y-%m-%dT%H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%Y-%m-%d %I:%M:%S %p",
    "%Y-%m-%d %I:%M %p",
)


def is_numeric(cells: pl.Series) -> bool:
    """Whether a column of times holds numbers rather than dates, going by most of its first cells."""
    if cells.dtype != pl.String:
        return cells.dtype.is_numeric()
    first = trimmed(cells.drop_nulls().head(1000)).drop_nulls()
    return 2 * first.str.contains(r"^[+-]?(?:\d[\d,]*\.?\d*|\d[\d.]*,\d*|\.\d+)(?:[eE][+-]?\d+)?$").sum() > len(first)


def number_ticks(numbers: pl.Series) -> tuple[pl.Series, bool]:
    """Ticks from days, a spreadsheet's date numbers, Unix times or 20240131; and whether they count from 1970."""
    typical = float(numbers.median() or 0)  # type: ignore[arg-type]
    if 19_000_101 <= typical <= 21_001_231:
        return date_ticks(numbers.cast(pl.Int64).cast(pl.String), None), True
    if float(numbers.min() or 0) >= 20_000 and typical < 80_000:  # type: ignore[arg-type]
        return ((numbers - _SPREADSHEET_1970) * 86_400_000).round() * 1000, True
    for least, ticks in ((1e17, 1e-3), (1e14, 1), (1e11, 1e3), (1e8, 1e6)):
        if typical >= least:
            return (numbers * ticks).round(), True
    return (numbers * TICKS_PER_DAY).round(), False


def date_order(columns: Iterable[pl.Series]) -> str | None:
    """`day_first` or `month_first`, where some date shows which."""
    for cells in columns:
        if cells.dtype == pl.String:
            parts = _year_last(cells.filter(cells.str.contains(r"^\s*\d{1,2}[./-]")).unique())
            first, second = ((parts[part].cast(pl.Int32) > 12).sum() for part in "12")
            if first or second:
                return "day_first" if first >= second else "month_first"
    return None


def date_ticks(cells: pl.Series, order: str | None, key: str = "data") -> pl.Series:
    """Ticks since 1970, null where blank. Times with a zone become UTC."""
    if cells.dtype.is_temporal():
        return cells.dt.epoch("us").cast(pl.Float64)
    cells = cells.cast(pl.String)
    ticks = _formatted(cells, _FORMATS[:1])
    left = cells.filter(ticks.is_null() & cells.is_not_null()).unique(maintain_order=True)
    if len(left):
        try:
            others = _spelled(trimmed(left), order, key)
        except CellError as error:
            raise CellError(cells == left[error.row], str(error)) from None
        ticks = ticks.fill_null(cells.replace_strict(left, others, default=None, return_dtype=pl.Int64))
    return ticks.cast(pl.Float64)


def _year_last(cells: pl.Series) -> pl.DataFrame:
    return cells.str.strip_chars().str.extract_groups(_YEAR_LAST).struct.unnest()


def _formatted(cells: pl.Series, formats: Iterable[str]) -> pl.Series:
    text = pl.first()
    parsed = (text.str.to_datetime(form, strict=False, time_unit="us").dt.epoch("us") for form in formats)
    # %Y would also take the 01 of 01-02-03 for a year.
    return cells.to_frame().select(pl.when(text.str.contains(r"^\d{4}")).then(pl.coalesce(parsed))).to_series()


def _spelled(cells: pl.Series, order: str | None, key: str) -> pl.Series:
    parts = _year_last(cells)
    if order is None and (unclear := parts["1"].cast(pl.Int32) != parts["2"].cast(pl.Int32)).any():
        raise CellError(unclear, f"can be read two ways. Set {key}.dates to day_first or month_first")
    day, month = ("1", "2") if order == "day_first" else ("2", "1")
    year = pl.col("3").cast(pl.Int32)
    year = year + pl.when(year < 69).then(2000).when(year < 100).then(1900).otherwise(0)
    iso = parts.select(pl.format("{}-{}-{}{}", year, month, day, pl.col("4").fill_null(""))).to_series()
    iso = iso.fill_null(cells).str.replace(r"^(\d{4})[./](\d{1,2})[./](\d{1,2})", "$1-$2-$3")
    ticks = _formatted(iso, _FORMATS)

    # What is left must name a whole date: pandas would complete "May" or "10:30" by itself.
    whole = iso.str.contains(r"^\d{4}-(?:0?\d|1[0-2])-\d|^\d{8}|[A-Za-z]{3}.*\d\D+\d|\d\W*[A-Za-z]{3,}\W*\d")
    rest = (ticks.is_null() & whole).arg_true()
    if len(rest):
        import pandas as pd

        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(iso.gather(rest).to_list(), format="mixed", errors="coerce", utc=True)
        ticks = ticks.scatter(rest, pl.Series(dates).dt.epoch("us"))
    if (wrong := ticks.is_null() & cells.is_not_null()).any():
        raise CellError(wrong, "should be a date like the others, such as 2024-01-31 09:30")
    return ticks
