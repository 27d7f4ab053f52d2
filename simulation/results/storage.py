"""Write a run's tables to its folder, and read them back."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from simulation.config.yaml import dump_yaml, parse_yaml
from simulation.errors import InputError
from simulation.results.csv import csv_bytes, read_csv
from simulation.results.folder import Folder
from simulation.results.manifest import Manifest
from simulation.results.results import Results

TABLES = (
    "config.yaml",
    "runs.csv",
    "summary.csv",
    "comparison.csv",
    "stock.parquet",
    "items.parquet",
    "events.parquet",
)


def save(results: Results, events: Iterable[pa.Table] | None, folder: Folder) -> None:
    """`events` come a run at a time, since together they may not fit in memory."""
    folder.manifest.notes = results.notes
    folder.manifest.columns = {str(name): str(dtype) for name, dtype in results.runs.dtypes.items()}
    folder.write("config.yaml", dump_yaml(results.config).encode())
    for name in ("runs", "summary", "comparison"):
        folder.write(f"{name}.csv", csv_bytes(getattr(results, name)))
    for name in ("stock", "items"):
        folder.write(f"{name}.parquet", getattr(results, name).to_parquet(index=False))
    if events is not None:
        folder.write("events.parquet", lambda path: _write_events(events, path))
    results.folder, results.read_events = folder.path, lambda: _read_events(folder.path, folder.manifest)


def load(folder: str | os.PathLike[str]) -> Results:
    """The results that `run` stored in a folder."""
    path = Path(folder).expanduser().absolute()
    manifest = Manifest.read(path)
    if manifest is None:
        raise InputError(f"{folder} holds no shelfsim results: it has no readable manifest.json.")
    if manifest.command != "run":
        raise InputError(
            f"{folder} holds the output of shelfsim {manifest.command}; open its report.html or its CSV files."
        )
    if not manifest.files.get("items.parquet"):
        raise InputError(f"{folder} holds a sweep that has not finished. Give the same command again to carry on.")
    try:
        config = parse_yaml((path / "config.yaml").read_text("utf-8"), str(path / "config.yaml"))[0]
        runs = read_csv(path / "runs.csv", manifest.columns)
        stock, items = (pd.read_parquet(path / f"{name}.parquet") for name in ("stock", "items"))
    except (OSError, ValueError) as error:
        raise InputError(f"{folder}: a file is missing or damaged ({error}). Run the experiment again.") from None
    return Results(runs, stock, items, config, manifest.notes, lambda: _read_events(path, manifest), path)


def _write_events(events: Iterable[pa.Table], path: Path) -> None:
    tables = iter(events)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _read_events(path: Path, manifest: Manifest) -> pd.DataFrame | None:
    return pd.read_parquet(path / "events.parquet") if "events.parquet" in manifest.files else None
