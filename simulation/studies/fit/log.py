"""A dated log of loans or sales, checked and joined to the copies owned."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simulation.clock import TICKS_PER_DAY
from simulation.config import Config
from simulation.config.fields import MAX_DAYS
from simulation.data.loading import main_file
from simulation.errors import InputError
from simulation.scenario.reading import numbered, read_copies
from simulation.studies.fit.spells import BEYOND_STOCK, Floats, Spells, empty_spells
from simulation.tables import Table, forms, read_table

EXAMPLES = 3
# Sales pass the stated stock for more than this share of the items sold: it must have been restocked.
RESTOCKED = 0.1
# A few rows at either end, after a silence of this share of the log, are strays.
STRAY_SILENCE, STRAY_ROWS = 0.25, 0.03


@dataclass(frozen=True)
class Log:
    """Times are in days from midnight on the first day."""

    ids: NDArray[np.object_]
    items: NDArray[np.int32]
    users: NDArray[np.int32]
    """-1 where there is no customer."""
    starts: Floats
    ends: Floats
    """Infinite for a sale, or a loan that is still open."""
    timed: NDArray[np.bool_]
    """Whether a row says how long its loan has lasted."""
    lent: bool
    """Whether copies are seen to come back."""
    days: float
    seen_until: float
    """The last time in the file, when its open loans were still out."""
    first_day: pd.Timestamp | None
    has_hours: bool
    visits: int
    owned: Floats | None
    """As the config states them."""
    corrected: bool
    spells: Spells
    problems: pd.DataFrame
    notes: list[str]

    @property
    def noun(self) -> str:
        return "loans" if self.lent else "sales"

    @property
    def first_weekday(self) -> int:
        """0 is Monday, or day 0 of a log without dates."""
        return 0 if self.first_day is None else self.first_day.weekday()

    def when(self, day: float) -> str:
        return f"day {day:.0f}" if self.first_day is None else f"{self.first_day + pd.Timedelta(days=day):%Y-%m-%d}"


def read_log(config: Config) -> Log:
    data = config.data
    table = read_table(data.log, forms.DATED_LOG, "data.log", data, main_file(data))
    name = Path(table.name).name
    returned = table.columns.pop("returned", np.full(len(table), np.nan))
    seen_until = max(table["time"].max(), np.nanmax(returned, initial=-np.inf))
    table.columns["returned"] = returned
    _drop_strays(table)
    origin = table["time"].min() // TICKS_PER_DAY * TICKS_PER_DAY
    starts, ends = ((table.columns.pop(key) - origin) / TICKS_PER_DAY for key in ("time", "returned"))
    if not 2 <= starts.max() < MAX_DAYS:
        raise InputError(
            f"{table.name}: its times span {starts.max():,.1f} days, but should span from 2 to {MAX_DAYS:,}."
        )
    users = table["user"]
    if anonymous := int((users < 0).sum()):
        table.notes.append(f"{name}: {anonymous:,} rows with no user count as demand, but not as anyone's history.")
    visits = len(pd.unique(np.round(starts * 86400).astype(np.int64) * (users.max() + 2) + users))

    loans = config.stock.loan_days
    if np.isnan(ends).all() and loans and loans.fixed:
        ends = starts + loans.fixed
    backwards, lent = ends < np.where(ends % 1 == 0, np.floor(starts), starts), not np.isnan(ends).all()
    has_hours = bool((starts % 1).any())
    starts, ends = _within_their_days(starts, ends, backwards, has_hours)
    ids, owned = _owned(config, table)
    usable = owned is not None and (lent or (loans is None and config.stock.restock is None))
    copies = np.where(owned > 0, owned, np.inf) if usable and owned is not None else np.full(len(ids), np.inf)
    spells = empty_spells(table["item"], starts, ends, copies)
    beyond = spells.found == BEYOND_STOCK
    if usable and owned is not None:
        beyond |= owned[table["item"]] == 0
    if not lent and len(np.unique(table["item"][beyond])) > RESTOCKED * len(table.ids["item"]):
        table.notes.append(f"{name}: many items sold more than their stated copies, so they must have been restocked.")
        usable, spells = False, empty_spells(table["item"], starts, ends, np.full(len(ids), np.inf))
    faults = {"a return before its loan": backwards, "more copies out than owned": beyond}
    return Log(
        ids=ids,
        items=table["item"],
        users=users,
        starts=starts,
        ends=ends,
        timed=~backwards,
        lent=lent,
        days=float(starts.max() if has_hours else np.ceil(starts.max())),
        seen_until=(seen_until - origin) / TICKS_PER_DAY + (not has_hours),
        first_day=pd.Timestamp(int(origin), unit="us") if table.dated else None,
        has_hours=has_hours,
        visits=visits,
        owned=owned,
        corrected=usable,
        spells=spells,
        problems=_problems(table, faults),
        notes=table.notes,
    )


def _drop_strays(table: Table) -> None:
    """One mistyped year, or a last burst long after the rest, would otherwise be most of the log's length."""
    times = np.sort(table["time"])
    few = int(STRAY_ROWS * len(times))
    usual = max(STRAY_SILENCE * (times[-1 - few] - times[few]), 28 * TICKS_PER_DAY)
    silences = np.flatnonzero(np.diff(times) > usual)
    first, last = (
        silences[silences < few].max(initial=-1) + 1,
        silences[silences >= len(times) - 1 - few].min(initial=len(times) - 1),
    )
    kept = (table["time"] >= times[first]) & (table["time"] <= times[last])
    if not kept.all():
        table.notes.append(
            f"{Path(table.name).name}: left out {(~kept).sum():,} rows, such as {table.unit} {table.lines[~kept][0]}, "
            "that a long gap parts from the rest of the log."
        )
        table.columns, table.lines = ({key: column[kept] for key, column in table.columns.items()}, table.lines[kept])


def _within_their_days(
    starts: Floats, ends: Floats, backwards: NDArray[np.bool_], has_hours: bool
) -> tuple[Floats, Floats]:
    """Give every row a start and a later end."""
    closed = ~np.isnan(ends) & ~backwards
    if not has_hours:
        # With dates alone, a copy that came back and went out on one day stood a third of it on the shelf.
        starts, ends = starts + 2 / 3, ends + 1 / 3
    elif not (ends[closed] % 1).any():
        ends = ends + (starts % 1).mean()  # Only returns lack a time of day.
    if backwards.any():
        ends = np.where(backwards, starts + (np.median((ends - starts)[closed]) if closed.any() else 0), ends)
    return starts, np.maximum(np.nan_to_num(ends, nan=np.inf), starts + (1e-6 if has_hours else 1 / 6))


def _owned(config: Config, table: Table) -> tuple[NDArray[np.object_], Floats | None]:
    """The ids of the log and then of the stock alone; and the copies of each, if the config states them."""
    ids, copies = table.ids["item"], config.stock.copies
    if not config.states("stock.copies"):
        return ids, None
    if copies.each is not None:
        return ids, np.full(len(ids), float(copies.each))
    if copies.total is not None:
        raise config.error(
            "stock.copies",
            "is a total, which does not say when a shelf was empty. Give a file, or a number for every item.",
        )
    stock, counts = read_copies(config, ids)
    numbers, added = numbered(stock, "item", ids, "the log")
    table.notes += stock.notes
    return np.concatenate((ids, added)), np.bincount(numbers, counts, len(ids) + len(added)).astype(np.float64)


def _problems(table: Table, faults: dict[str, NDArray[np.bool_]]) -> pd.DataFrame:
    """Every row with a fault. Each kind also gets a note with its count and examples."""
    parts = []
    for fault, flagged in faults.items():
        items, lines = table.ids["item"][table["item"][flagged]], table.lines[flagged]
        parts.append(pd.DataFrame({"line": lines, "item": items, "problem": fault}))
        if len(lines):
            examples = ", ".join(
                f"{table.unit} {line} (item '{item}')" for line, item in zip(lines[:EXAMPLES], items, strict=False)
            )
            table.notes.append(f"{Path(table.name).name}: {len(lines):,} rows have {fault}, such as {examples}.")
    return pd.concat(parts, ignore_index=True)
