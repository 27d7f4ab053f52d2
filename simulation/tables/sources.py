"""Open a file or a frame as blocks of raw columns, each row with its line number."""

import codecs
import csv
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import polars as pl

from simulation.config.data import Reading
from simulation.errors import InputError
from simulation.tables.layout import Layout, Wanted, layout_of_header, layout_of_text, split
from simulation.text import decode

BLOCK_BYTES = 32 << 20
BLOCK_ROWS = 2_000_000
HEAD_LINES = 100
MAX_LINE = 100_000
MAX_TEXT_BYTES = 20 << 30
MAX_WORKBOOK_BYTES = 2 << 30
LINE = "__line__"
SURPLUS = "__surplus__"

Blocks = Iterator[tuple[Layout, pl.DataFrame]]


def blocks(source: Any, wanted: Wanted, options: Reading, name: str) -> Blocks:
    """Frames whose columns are named by field, or by header where the form keeps the others."""
    try:
        if isinstance(source, Path):
            with source.open("rb") as file:
                yield from _file(file, wanted, options, name)
        else:
            yield from _frame(as_polars(source).lazy(), wanted, name)
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(f"{name}: cannot be read; it may be cut short or damaged ({cause}).") from None


def _file(file: IO[bytes], wanted: Wanted, options: Reading, name: str) -> Blocks:
    magic = file.read(4)
    file.seek(0)
    if magic == b"PAR1":
        yield from _frame(pl.scan_parquet(file), wanted, name)
    elif magic == b"\xd0\xcf\x11\xe0":
        yield from _workbook(file.read(), wanted, options, name)
    elif magic == b"PK\x03\x04":
        archive = zipfile.ZipFile(file)
        members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX")]
        if len(members) == 1:
            yield from _text(_decoded(archive.open(members[0]), options, wanted, name), wanted, name)
            return
        if sum(member.file_size for member in members) > MAX_WORKBOOK_BYTES:
            raise InputError(f"{name}: it unpacks past the limit of 2 GiB for a workbook. Save it as CSV.")
        file.seek(0)
        yield from _workbook(file.read(), wanted, options, name)
    else:
        stream: Any = gzip.open(file) if magic[:2] == b"\x1f\x8b" else file  # noqa: SIM115
        yield from _text(_decoded(stream, options, wanted, name), wanted, name)


def as_polars(frame: Any) -> pl.DataFrame | pl.LazyFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    # Arrow refuses a column that mixes numbers and text, as ids read by pandas often do.
    mixed = [column for column, dtype in frame.dtypes.items() if dtype == "object"]
    return pl.from_pandas(frame.astype(dict.fromkeys(mixed, "string")))


def _frame(frame: pl.LazyFrame, wanted: Wanted, name: str) -> Blocks:
    header = frame.collect_schema().names()
    layout = layout_of_header(header, wanted, name)
    frame = frame.select(pl.nth(at).alias(label) for label, at in _labels(layout, wanted).items())
    for start in range(0, frame.select(pl.len()).collect().item(), BLOCK_ROWS):
        yield layout, frame.slice(start, BLOCK_ROWS).collect().with_row_index(LINE, start + 1)


def _workbook(data: bytes, wanted: Wanted, options: Reading, name: str) -> Blocks:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        titles = book.sheet_names if options.sheet is None or len(book.sheet_names) == 1 else [options.sheet]
        sheets = {
            title: book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for title in titles
        }
    except fastexcel.FastExcelError as error:
        raise InputError(f"{name}: cannot be read as a workbook ({str(error).splitlines()[0]}).") from None
    fitting, errors = {}, []
    for title, sheet in sheets.items():
        text = sheet.write_csv(include_header=False, separator="\t")
        try:
            layout = layout_of_text(_head(text, name), wanted, f"{name}, sheet {title}")
            fitting[title] = layout.header is not None, text
        except InputError as error:
            errors.append(error)
    if not fitting:
        raise errors[0]
    best = [title for title, (has_header, _) in fitting.items() if has_header] or list(fitting)
    if len(best) > 1:
        raise InputError(
            f"{name}: the sheets {', '.join(best)} would all fit. Choose with {wanted.key}.sheet."
        )
    yield from _text(iter([fitting[best[0]][1]]), wanted, name)


def _decoded(stream: IO[bytes], options: Reading, wanted: Wanted, name: str) -> Iterator[str]:
    """The text in blocks that end at a line's end, outside quotes."""
    data = stream.read(BLOCK_BYTES)
    end = data.rfind(b"\n") if len(data) == BLOCK_BYTES else len(data)
    # A byte-order mark outranks an encoding that was named for another file.
    named = None if data.startswith(codecs.BOM_UTF8) else options.encoding
    encoding = named or decode(data[: end + end % 2])[1]  # An even length suits UTF-16 too.
    try:
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    except LookupError:
        raise InputError(f"{wanted.key}.encoding is '{encoding}', but should be one like cp1251.") from None
    rest, total = "", 0
    while data:
        following = stream.read(BLOCK_BYTES)
        total += len(data)
        if total > MAX_TEXT_BYTES:
            raise InputError(f"{name}: its text passes the limit of {MAX_TEXT_BYTES >> 30} GiB.")
        try:
            text = rest + decoder.decode(data, final=not following)
        except (UnicodeError, TypeError) as error:
            raise InputError(
                f"{name}: it is not {encoding} text ({error}). Name its encoding with {wanted.key}.encoding."
            ) from None
        text = text.removeprefix("\ufeff")
        cut = _last_row_end(text) if following else len(text)
        yield text[:cut] if cut else text
        data, rest = following, text[cut:] if cut else ""


def _last_row_end(text: str) -> int:
    end = cut = text.rfind("\n") + 1
    quotes = text.count('"', 0, cut) if '"' in text else 0
    while quotes % 2 and cut > max(end - MAX_LINE, 0):
        earlier = text.rfind("\n", 0, cut - 1) + 1
        quotes, cut = quotes - text.count('"', earlier, cut), earlier
    return end if quotes % 2 else cut


def _head(text: str, name: str) -> list[str]:
    lines = text[: 10 * MAX_LINE].split("\n", HEAD_LINES)[:HEAD_LINES]
    for number, line in enumerate(lines, 1):
        if "\0" in line or len(line) > MAX_LINE:
            cause = "holds binary data" if "\0" in line else f"passes the limit of {MAX_LINE:,} characters"
            raise InputError(
                f"{name}, line {number}: it {cause}. Tables may be CSV, gzipped CSV, Parquet or Excel; "
                "UTF-16 without a byte-order mark needs the encoding key."
            )
    return lines


def _text(texts: Iterator[str], wanted: Wanted, name: str) -> Blocks:
    first = next(texts, "")
    head = _head(first, name)
    layout = layout_of_text(head, wanted, name)
    line, text = layout.start + 1, ""
    for text in chain([first[sum(len(skipped) + 1 for skipped in head[: layout.start]) :]], texts):
        if not text:
            continue
        frame, lines = _parse(text, layout, _labels(layout, wanted), line, name)
        if frame[SURPLUS].null_count() < len(frame):
            surplus = frame.filter(pl.col(SURPLUS).str.strip_chars() != "")
            if len(surplus):
                raise InputError(
                    f"{name}, line {surplus[LINE][0]}: it has more than {layout.width} cells. "
                    f"A cell that holds '{layout.separator}' must be in quotes."
                )
        line += lines
        if not text.endswith("\n"):
            _check_last_line(text, layout, f"{name}, line {line - 1}")
        yield layout, frame.drop(SURPLUS)


def _check_last_line(text: str, layout: Layout, place: str) -> None:
    """A last line that lacks both its cells and its line end was cut off."""
    *earlier, last = text[-2 * MAX_LINE :].rsplit("\n", 2)
    cells = split(last, layout.separator)
    usual = min(layout.width, len(split(earlier[-1], layout.separator))) if earlier else layout.width
    if any(cells) and len(cells) < usual and not last.count('"') % 2:
        raise InputError(
            f"{place}: the file ends after {len(cells)} of {layout.width} cells ({last[:80]!r}), "
            "so it seems cut short. Export it again, or delete that line."
        )


def _labels(layout: Layout, wanted: Wanted) -> dict[str, int]:
    labels = dict(layout.columns)
    if wanted.form.keeps_other_columns and layout.header:
        labels |= {
            f"column {name}": at for at, name in enumerate(layout.header) if name and at != labels["item"]
        }
    return labels


def _parse(
    text: str, layout: Layout, labels: dict[str, int], line: int, name: str
) -> tuple[pl.DataFrame, int]:
    """A block's cells as text, and how many lines it spans."""

    def read(text: str, separator: str, quote: str | None) -> pl.DataFrame:
        cells = pl.scan_csv(
            text.encode(),
            has_header=False,
            separator=separator,
            quote_char=quote,
            schema={str(at): pl.String for at in range(layout.width + 1)},
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
        )
        named = {**labels, SURPLUS: layout.width}
        return cells.select(pl.col(str(at)).alias(label) for label, at in named.items()).collect()

    separator = layout.separator
    frame = None
    if separator == "::":
        frame = read(text.replace("::", "\x1f"), "\x1f", None)
    elif separator != " " and '"' not in text:
        frame = read(text, separator, None)
    elif separator != " " and _plainly_quoted(text, separator):
        frame = read(text, separator, '"')
    if frame is not None:
        return frame.with_row_index(LINE, line), len(frame)

    # Polars is strict about quotes and loses count of lines inside them; the csv module is neither.
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    tidy, starts = io.StringIO(), [line]
    writer = csv.writer(tidy, lineterminator="\n")
    try:
        for row in rows:
            writer.writerow(row)
            starts.append(line + rows.line_num)
    except csv.Error as error:
        raise InputError(
            f"{name}, line {starts[-1]}: a quote is not closed properly, or the file is cut short ({error})."
        ) from None
    frame = read(tidy.getvalue(), ",", '"')
    return frame.with_columns(pl.Series(LINE, starts[:-1], dtype=pl.UInt32)), rows.line_num


def _plainly_quoted(text: str, separator: str) -> bool:
    """Whether each quote opens or closes a cell on one line, or is doubled inside it."""
    end = f"[{separator}\\n]"
    cell = f'(?:"(?:[^"\\n]|"")*"|[^"{separator}\\n]*)'
    return bool(pl.Series([text]).str.contains(f"\\A{cell}(?:{end}{cell})*\\z").item())
