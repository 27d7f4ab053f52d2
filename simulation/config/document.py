"""A config before validation: plain mappings and lists, and where they came from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from simulation.config.fields import is_frame
from simulation.errors import InputError

MAX_DEPTH = 32
MAX_VALUES = 200_000


@dataclass(frozen=True)
class Origin:
    """Where a config came from, so that a message can point at a key."""

    name: str = "config"
    folder: Path = field(default_factory=Path.cwd)
    places: Mapping[str, str] = field(default_factory=dict)

    def locate(self, key: str) -> str:
        """The file and line of a dotted key, or of its nearest parent that has one."""
        while key and key not in self.places:
            key = key.rpartition(".")[0]
        return f"{self.name}, {self.places[key]}" if key else self.name


def plain(document: Any, name: str) -> Any:
    """A copy made of dicts, lists and Python scalars. It expands aliases, so it enforces the limits."""
    count = 0

    def copy(node: Any, depth: int) -> Any:
        nonlocal count
        count += 1
        if depth > MAX_DEPTH:
            raise InputError(f"{name}: nesting passes the limit of {MAX_DEPTH} levels.")
        if count > MAX_VALUES:
            raise InputError(f"{name}: with aliases expanded, it passes the limit of {MAX_VALUES:,} values.")
        if hasattr(node, "tolist") and not is_frame(node):
            node = node.tolist()
        if isinstance(node, Mapping):
            return {key: copy(value, depth + 1) for key, value in node.items()}
        if isinstance(node, list | tuple | range):
            return [copy(value, depth + 1) for value in node]
        return node

    return copy(document, 0)


def with_keys(document: Mapping[str, Any], keys: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `document` with each dotted key set. A number in a key indexes a list."""
    result = dict(document)
    for key, value in keys.items():
        result = _with_key(result, key, value)
    return result


def leading_name(key: str, names: Iterable[str]) -> str | None:
    """The longest of `names` that a dotted key starts with. A name, such as the label v1.5, may hold dots itself."""
    return max((name for name in names if f"{key}.".startswith(f"{name}.")), key=len, default=None)


def _with_key(node: Any, key: str, value: Any) -> Any:
    if not key:
        return value
    head = leading_name(key, map(str, node) if isinstance(node, dict) else ()) or key.partition(".")[0]
    rest = key[len(head) + 1 :]
    if isinstance(node, list) and head.isdecimal() and int(head) < len(node):
        return [_with_key(old, rest, value) if at == int(head) else old for at, old in enumerate(node)]
    mapping = {str(name): old for name, old in node.items()} if isinstance(node, dict) else {}
    return {**mapping, head: _with_key(mapping.get(head), rest, value)}
