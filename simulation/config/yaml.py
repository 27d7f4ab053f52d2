"""YAML 1.2 in and out, within limits."""

import io
import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import CollectionEndEvent, CollectionStartEvent
from ruamel.yaml.nodes import MappingNode, Node

from simulation.config.document import MAX_DEPTH, MAX_VALUES, plain
from simulation.errors import InputError


class _Constructor(SafeConstructor):
    """Keeps `007`, `10_20`, `0x1F` and dates as text, since each may be an id."""

    def construct_id_or_int(self, node: Node) -> Any:
        return node.value if re.match(r"0.|.*_", node.value) else self.construct_yaml_int(node)


_Constructor.add_constructor("tag:yaml.org,2002:int", _Constructor.construct_id_or_int)
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", _Constructor.construct_yaml_str)


def parse_yaml(text: str, name: str) -> tuple[Any, dict[str, str]]:
    """The plain value of a YAML text, and the line of each dotted key in it."""
    parser = YAML(typ="safe", pure=True)
    parser.Constructor = _Constructor
    try:
        _check_size(text, name)
        tree = parser.compose(text)
        if tree is None:
            return None, {}
        value = plain(parser.constructor.construct_document(tree), name)
    except (YAMLError, ValueError, TypeError) as error:
        if isinstance(error, InputError):
            raise
        mark = getattr(error, "problem_mark", None)
        place = f"{name}, line {mark.line + 1}" if mark else name
        problem = getattr(error, "problem", None) or str(error)
        cure = "Give each key once." if isinstance(error, DuplicateKeyError) else "That is not valid YAML."
        cure = "Indent with spaces, not tabs." if "'\\t'" in problem else cure
        raise InputError(f"{place}: {problem}. {cure}") from None
    return value, dict(_lines(tree, ""))


def dump_yaml(document: Any) -> str:
    """Plain values as YAML, with keys in their own order."""
    writer = YAML(typ="safe", pure=True)
    writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    writer.width = 110
    text = io.StringIO()
    writer.dump(plain(document, "config"), text)
    return text.getvalue()


def _check_size(text: str, name: str) -> None:
    """Measure the event stream, before anything recurses into it or expands an alias."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    total = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        anchor = getattr(event, "anchor", None)
        if isinstance(event, CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        elif isinstance(event, CollectionStartEvent):
            opened.append((anchor, total))
        total += sizes.get(anchor, 1) if anchor and not isinstance(event, CollectionEndEvent) else 1
        place = f"{name}, line {event.start_mark.line + 1}"
        if len(opened) > MAX_DEPTH:
            raise InputError(f"{place}: nesting passes the limit of {MAX_DEPTH} levels.")
        if total > MAX_VALUES:
            raise InputError(f"{place}: with aliases expanded, it passes the limit of {MAX_VALUES:,} values.")


def _lines(node: Node, prefix: str) -> Iterator[tuple[str, str]]:
    if isinstance(node, MappingNode):
        for key, value in node.value:
            yield f"{prefix}{key.value}", f"line {key.start_mark.line + 1}"
            yield from _lines(value, f"{prefix}{key.value}.")
