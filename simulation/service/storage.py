"""The file of a saved service: a NumPy zip, in which `state` is JSON that refers to the other arrays by name."""

import json
import os
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile

from simulation import __version__
from simulation.errors import InputError

FORMAT, FORMAT_VERSION = "shelfsim service", 1
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_MAPPINGS: dict[str, Any] = {"dict": dict, "Counter": Counter}
PLAIN = "None, numbers, text, NumPy arrays, and lists, tuples, sets, dicts and Counters of those"


def write(path: Path, state: Any) -> None:
    """A reader finds the old file or the new one, whole, whenever the writer or the machine stops."""
    arrays: dict[str, Any] = {}
    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "state": _encoded(state, arrays, ""),
    }
    arrays["state"] = np.frombuffer(json.dumps(document).encode(), np.uint8)
    partial = None
    try:
        target = path.resolve()
        with tempfile.NamedTemporaryFile(dir=target.parent, prefix=f".{target.name}.", delete=False) as file:
            partial = Path(file.name)
            np.savez(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise InputError(f"Cannot save to {path}: {error.strerror}. What was saved before is untouched.") from error
    finally:
        if partial is not None:
            partial.unlink(missing_ok=True)


def read(path: Path) -> Any:
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as arrays:
            document = json.loads(arrays["state"].tobytes())
            if document["format"] == FORMAT and document["format_version"] == FORMAT_VERSION:
                return _decoded(document["state"], arrays)
            written = f"format {document['format_version']}, from shelfsim {document['version']}"
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"Cannot load {path}: {error.strerror}.") from error
    except Exception as error:  # Damage can surface anywhere in zip, NumPy's headers or JSON.
        raise InputError(f"{path} is not a saved service, or is damaged.") from error
    raise InputError(f"{path} is in {written}. This is {__version__}, which reads format {FORMAT_VERSION}; upgrade it.")


def _encoded(value: Any, arrays: dict[str, Any], place: str) -> Any:
    """JSON in which an object is always one key, the type, with the contents."""
    kind = type(value)
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return value.item()
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is np.ndarray and not value.dtype.hasobject:
        name = str(len(arrays))
        arrays[name] = value
        return {"array": name}
    if kind is np.ndarray and value.ndim == 1 and set(map(type, value)) <= {str, type(None)}:
        return {"ids": value.tolist()}
    if kind in _MAPPINGS.values():
        pairs = [
            [_encoded(key, arrays, place), _encoded(entry, arrays, f"{place}[{key!r}]")] for key, entry in value.items()
        ]
        return {kind.__name__: pairs}
    if kind is list or kind in _COLLECTIONS.values():
        entries = [_encoded(entry, arrays, place) for entry in value]
        return entries if kind is list else {kind.__name__: entries}
    raise InputError(f"Cannot save the {kind.__name__} in {place}. A saved state holds only {PLAIN}.")


def _decoded(value: Any, arrays: Any) -> Any:
    if isinstance(value, list):
        return [_decoded(entry, arrays) for entry in value]
    if not isinstance(value, dict):
        return value
    [(kind, contents)] = value.items()
    if kind == "array":
        return arrays[contents]
    if kind == "ids":
        return np.array(contents, object)
    entries = _decoded(contents, arrays)
    return _MAPPINGS[kind](dict(entries)) if kind in _MAPPINGS else _COLLECTIONS[kind](entries)
