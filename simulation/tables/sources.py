"""Open a file or a frame as blocks of raw columns, each row with its line number."""

import gzip
import io
import zipfile
import zlib
from pathlib import Path
from typing import IO, Any

import polars as pl

from simulation.config.data import Reading
from simulation.errors import InputError
from simulation.tables.delimited import LINE, Blocks, delimited, head_lines
from simulation.tables.layout import Wanted, layout_of_header, layout_of_text

BLOCK_ROWS = 2_000_000
MAX_WORKBOOK_BYTES = 2 << 30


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
            yield from delimited(archive.open(members[0]), wanted, options.encoding, name)
            return
        if sum(member.file_size for member in members) > MAX_WORKBOOK_BYTES:
            raise InputError(f"{name}: it unpacks past the limit of 2 GiB for a workbook. Save it as CSV.")
        file.seek(0)
        yield from _workbook(file.read(), wanted, options, name)
    else:
        stream: Any = gzip.open(file) if magic[:2] == b"\x1f\x8b" else file  # noqa: SIM115
        yield from delimited(stream, wanted, options.encoding, name)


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
    frame = frame.select(pl.nth(at).alias(label) for label, at in layout.labels(wanted.form).items())
    for start in range(0, frame.select(pl.len()).collect().item(), BLOCK_ROWS):
        yield layout, frame.slice(start, BLOCK_ROWS).collect().with_row_index(LINE, start + 1)


def _workbook(data: bytes, wanted: Wanted, options: Reading, name: str) -> Blocks:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        titles = book.sheet_names if options.sheet is None or len(book.sheet_names) == 1 else [options.sheet]
        sheets = {
            title: book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars() for title in titles
        }
    except fastexcel.FastExcelError as error:
        raise InputError(f"{name}: cannot be read as a workbook ({str(error).splitlines()[0]}).") from None
    fitting, errors = {}, []
    for title, sheet in sheets.items():
        text = sheet.write_csv(include_header=False, separator="\t").encode()
        try:
            layout = layout_of_text(head_lines(text, name), wanted, f"{name}, sheet {title}")
            fitting[title] = layout.header is not None, text
        except InputError as error:
            errors.append(error)
    if not fitting:
        raise errors[0]
    best = [title for title, (has_header, _) in fitting.items() if has_header] or list(fitting)
    if len(best) > 1:
        raise InputError(f"{name}: the sheets {', '.join(best)} would all fit. Choose with {wanted.key}.sheet.")
    yield from delimited(io.BytesIO(fitting[best[0]][1]), wanted, "utf-8", name)
