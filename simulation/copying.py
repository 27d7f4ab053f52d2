"""Copy users' functions and objects with all that they hold, in this process or for a worker."""

import hashlib
import inspect
import io
import marshal
import pickle
import sys
from typing import Any

import cloudpickle


class CodePickler(cloudpickle.Pickler):
    """cloudpickle drops the name of a function's file, which is wanted to say where a mistake is."""

    def reducer_override(self, value: Any) -> Any:
        return (marshal.loads, (marshal.dumps(value),)) if inspect.iscode(value) else super().reducer_override(value)


class _Copier(CodePickler):
    """Pickles for use in this same process, so what cannot be pickled, such as a connection, is shared instead."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.shared: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        if not inspect.isclass(value) or reduced is NotImplemented:
            return reduced
        # The last argument but one is a token by which cloudpickle would hand back this very class.
        make, arguments, *rest = reduced
        return make, (*arguments[:-2], None, arguments[-1]), *rest

    def persistent_id(self, value: Any) -> int | None:
        # A class that can be reached from its module stays itself.
        if inspect.isclass(value):
            copyable = value.__module__ not in sys.modules
        else:
            copyable = inspect.isroutine(value) or type(value) in self.dispatch_table or _reduces(value)
        if copyable:
            return None
        self.shared.append(value)
        return len(self.shared) - 1


class _Watcher(_Copier):
    """Pickles to compare an object with itself later. The bytes of compiled code vary with who else refers to it."""

    def persistent_id(self, value: Any) -> int | None:
        return id(value) if inspect.iscode(value) else super().persistent_id(value)


def _reduces(value: Any) -> bool:
    if type(value).__module__ == "builtins" and not inspect.isgenerator(value):
        return True
    try:
        value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    except Exception:
        return False
    return True


def copied(value: Any) -> Any:
    """As `copy.deepcopy`, but with a function's closure too, and its globals if it is not importable."""
    file = io.BytesIO()
    copier = _Copier(file)
    copier.dump(value)
    file.seek(0)

    class Reader(pickle.Unpickler):
        def persistent_load(self, place: int) -> Any:
            return copier.shared[place]

    return Reader(file).load()


def digest(value: Any) -> bytes:
    """It changes when what the value holds does."""
    file = io.BytesIO()
    _Watcher(file).dump(value)
    return hashlib.sha256(file.getbuffer()).digest()
