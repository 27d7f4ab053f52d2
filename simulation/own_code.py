"""Users' own policies, choice models, processes and metrics: find them, start them afresh, and name their mistakes."""

import copy
import importlib
import importlib.util
import inspect
import sys
import traceback
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import simpy

from simulation.config import Config
from simulation.config.export import local_module, split_import_path
from simulation.copying import copied, digest
from simulation.errors import PolicyError

OURS = Path(__file__).parent, Path(simpy.__file__).parent
# What users' code may raise that should fail its run alone. A Ctrl-C stops them all.
MISTAKES = Exception, SystemExit


def import_all(config: Config, label: str | None, known: dict[str, Any] | None = None) -> dict[str, Any]:
    """`Config.own_code`, imported. `known` remembers what each import path gave."""
    known, code = {} if known is None else known, {}
    for key, name in config.own_code(label).items():
        if isinstance(name, str) and name not in known:
            try:
                known[name] = _imported(name, config.folder)
            except SystemExit as error:
                cure = 'Put the script\'s own work under if __name__ == "__main__".'
                raise config.error(key, f"called sys.exit() on import of {name}. {cure}") from error
            except Exception as error:
                raise config.error(
                    key,
                    f"is '{name}', which cannot be imported ({type(error).__name__}: {error}). "
                    "Write module:function, with module.py beside the config or installed.",
                ) from error
        code[key] = known[name] if isinstance(name, str) else name
    return code


def _imported(path: str, folder: Path) -> Any:
    """`module:name` or `module.name`, looked for beside the config first."""
    name, attribute = split_import_path(path)
    file = local_module(name, folder)
    beside = str(file.parent if file and name.endswith(".py") else folder)
    sys.path.insert(0, beside)
    try:
        return getattr(_run_file(file) if file else importlib.import_module(name), attribute)
    finally:
        sys.path.remove(beside)


def _run_file(file: Path) -> Any:
    """A module that is not left in `sys.modules`: edits are seen, and it is copied and sent to workers as code."""
    spec = importlib.util.spec_from_file_location(f"shelfsim_own_{file.stem}", file)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    finally:
        del sys.modules[spec.name]
    return module


class Own:
    """A user's code for one run: a new instance of a class, or a copy of a function or object with all that it holds.

    `call` is the object's `method`, or else the function or object itself.
    Code that is `to_be_saved` is watched, so that `get_state` can tell whether it has any.
    """

    def __init__(
        self, title: str, code: Any, options: Mapping[str, Any], method: str, to_be_saved: bool = False
    ) -> None:
        self._title = title
        self.instance: Any = code
        # Classes and generators make their own state at each call, and what they share with their module is meant.
        restarts = inspect.isclass(code) or inspect.isgeneratorfunction(code)
        try:
            if restarts and code.__module__ in sys.modules:
                options = copied(options)
            else:
                code, options = copied((code, options))
            self.instance, options = (code(**options), {}) if inspect.isclass(code) else (code, options)
        except MISTAKES as error:
            raise self.failure("at its start", error) from error
        call: Any = getattr(self.instance, method, self.instance)
        if not callable(call):
            raise self.failure("at its start", f"is no function, and has no method {method}")
        self._function = call
        self.call: Callable[..., Any] = partial(call, **options) if options else call
        self._options = options
        self._at_start = self._digest() if to_be_saved and not hasattr(self.instance, "get_state") else None

    def get_state(self) -> Any:
        """A copy of what its own `get_state` returns. Without that method it must be as it was at the start."""
        has_methods = [hasattr(self.instance, name) for name in ("get_state", "set_state")]
        if not any(has_methods) and self._digest() == self._at_start:
            return None
        if not all(has_methods):
            raise self.failure(
                "cannot be saved:",
                "it keeps state, which would be lost. Write it as a class with both get_state(self), which returns "
                "plain values or arrays, and set_state(self, state)",
            )
        try:
            return {"own": copy.deepcopy(self.instance.get_state())}
        except MISTAKES as error:
            raise self.failure("in get_state", error) from error

    def set_state(self, state: Any) -> None:
        try:
            if state is not None:
                self.instance.set_state(state["own"])
        except MISTAKES as error:
            raise self.failure("in set_state", error) from error

    def _digest(self) -> bytes:
        """Of its attributes, its closure and its options, and of its globals if it is not importable."""
        return digest((self.instance, self._options))

    @property
    def observe(self) -> Callable[[Any], None] | None:
        """Its `observe` method, if it has one."""
        method = getattr(self.instance, "observe", None)
        if method is None:
            return None

        def observe(event: Any) -> None:
            try:
                method(event)
            except MISTAKES as error:
                raise self.failure(f"on a {event.kind} event (day {event.time:g})", error) from error

        return observe

    def failure(self, when: str, cause: BaseException | str) -> PolicyError:
        """`cause` is what it raised, or words for what it did wrong."""
        place = where_raised(cause) if isinstance(cause, BaseException) else None
        words = cause if isinstance(cause, str) else raised(cause)
        place = place or _where_defined(getattr(self, "_function", self.instance))
        return PolicyError(f"{self._title} {when} {words}{f' ({place})' if place else ''}.")


def raised(error: BaseException) -> str:
    return f"raised {type(error).__name__}: {error}".rstrip(".: ")


def own_frames(error: BaseException | None) -> list[traceback.FrameSummary]:
    """The frames of the user's file that an error passed through, outermost first. SimPy raises copies of errors."""
    while error is not None:
        frames = traceback.extract_tb(error.__traceback__)
        frames = [frame for frame in frames if not any(map(Path(frame.filename).is_relative_to, OURS))]  # type: ignore[assignment]
        if frames:
            return [frame for frame in frames if frame.filename == frames[0].filename]
        error = error.__cause__
    return []


def where_raised(error: BaseException) -> str | None:
    frames = own_frames(error)
    return f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else None


def _where_defined(function: Any) -> str | None:
    for each in (
        function,
        getattr(function, "func", None),
        getattr(function, "__init__", None),
        type(function).__call__,
    ):
        if code := getattr(each, "__code__", None):
            return f"{code.co_filename}, line {code.co_firstlineno}"
    return None


def name_of(code: Any) -> str:
    return getattr(code, "__name__", type(code).__name__)
