"""Keep each finished task in a file of its own, so that a stopped sweep can carry on."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simulation.experiment.tasks import Record
from simulation.results.results import LOGS


class Checkpoints:
    """Without a folder, records are only held in memory."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self.records: dict[str, Record] = {}

    def add(self, name: str, record: Record) -> None:
        if self._folder is not None:
            partial = self._folder / "partial-record.npz"
            head: Any = json.dumps([record.metrics, record.note])
            np.savez(partial, head=np.frombuffer(head.encode(), np.uint8), **record.arrays)  # type: ignore[arg-type]
            partial.replace(self._folder / f"{name}.npz")
            record.arrays = _without_logs(record.arrays)
        self.records[name] = record

    def recover(self, name: str) -> bool:
        """Take up a stored record. One that a crash damaged fails its checksum, and is run again."""
        if self._folder is None:
            return False
        try:
            with (self._folder / f"{name}.npz").open("rb") as file, np.load(file) as stored:
                arrays = dict(stored)
            metrics, note = json.loads(arrays.pop("head").tobytes())
        except (OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
            return False
        self.records[name] = Record(metrics, _without_logs(arrays), note)
        return True

    def log(self, log: str, name: str) -> NDArray[np.void]:
        if self._folder is None:
            return self.records[name].arrays[log]
        with np.load(self._folder / f"{name}.npz") as stored:
            return stored[log]


def _without_logs(arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Logs are large, and are read back from the file when they are wanted."""
    return {name: array for name, array in arrays.items() if name not in LOGS}
