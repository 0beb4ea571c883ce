"""Adding to a policy as text, so that every line that was there stays as it is."""

import io
from decimal import Decimal
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import CollectionNode, MappingNode, ScalarNode, SequenceNode

from holdgate.config.document import Document
from holdgate.model.errors import PolicyError
from holdgate.model.text import escape_controls
from holdgate.model.values import Json

TEMPLATE = """\
# Holdgate's policy. An edit governs the next call, and `holdgate check` finds mistakes.
# A server can reach only what its `sandbox` lists. `holdgate secret set NAME` changes a ${{secret:NAME}}.
version: 1
preset: {preset}  # balanced runs ordinary changes and tells you; strict asks before each one
default: ask  # for a tool that no profile describes
"""


def data_of(path: Path, text: str) -> Json:
    data = Document(path, text.encode(errors="replace")).data
    return data if isinstance(data, dict) else {}


def add(path: Path, text: str, place: tuple[str, ...], items: Json | list[Any], comment: str = "") -> str:
    """Add keys to the block at `place`, or items to the list there. A missing block or list is created."""
    key, node = None, YAML(typ="safe", pure=True).compose(text)
    for depth, step in enumerate(place):
        found = next((pair for pair in _pairs(node) if pair[0].value == step), None)
        if found is None:
            return add(path, text, place[:depth], _nested(place[depth:], items), comment)
        key, node = found

    is_flow = isinstance(node, CollectionNode) and bool(node.flow_style)
    if is_flow:
        at = node.end_mark.index - 1
        last = node.value and (node.value[-1] if isinstance(node, SequenceNode) else node.value[-1][1]).end_mark.index
        if last and last > node.start_mark.index and "#" in text[last:at]:  # a comment follows the last item
            at = last
        comma = ", " if node.value and not text[:at].rstrip().endswith(",") else ""
        changed = text[:at] + comma + _dump(items, flow=True).strip()[1:-1] + text[at:]
    else:
        changed = _add_lines(text, key, node, [f"# {escape_controls(comment)}"] * bool(comment), items)
    return _checked(path, text, changed, place, items)


def append(path: Path, text: str, place: tuple[str, ...], item: object) -> str:
    """Add an item to the list at `place`. A single value there, as in `read: ~/docs`, becomes a list."""
    node = _node_at(text, place)
    if not (isinstance(node, ScalarNode) and node.value):
        return add(path, text, place, [item])
    old = data_of(path, text)
    for step in place:
        old = old[step]
    return assign(path, text, place, [item] if old is None else [old, item])


def assign(path: Path, text: str, place: tuple[str, ...], value: object) -> str:
    """Set a key that is missing, or that holds a single value."""
    if not isinstance(node := _node_at(text, place), ScalarNode):
        return add(path, text, place[:-1], {place[-1]: value})
    changed = text[: node.start_mark.index] + _dump([value], flow=True).strip()[1:-1] + text[node.end_mark.index :]
    return _checked(path, text, changed, place, value)


def add_to_rule(path: Path, text: str, index: int, items: Json) -> str:
    """Add keys to one of the `rules`, just before its verdict."""
    rules, expected = _node_at(text, ("rules",)), data_of(path, text)
    rule = rules.value[index] if isinstance(rules, SequenceNode) else None
    if rule and (mark := next((key.start_mark for key, _ in _pairs(rule) if key.value == "verdict"), None)):
        gap = ", " if rule.flow_style else _newline(text) + " " * mark.column
        changed = text[: mark.index] + _dump(items, flow=True).strip()[1:-1] + gap + text[mark.index :]
        expected["rules"][index] = expected["rules"][index] | _as_read(items)
        if data_of(path, changed) == expected:
            return changed
    raise PolicyError(f"Rule {index + 1} is written in a YAML style that Holdgate cannot edit. Edit it by hand.")


def _newline(text: str) -> str:
    return next((each for each in ("\r\n", "\n", "\r") if each in text), "\n")


def _node_at(text: str, place: tuple[str, ...]) -> Any:
    node = YAML(typ="safe", pure=True).compose(text)
    for step in place:
        node = next((value for key, value in _pairs(node) if key.value == step), None)
    return node


def _pairs(node: Any) -> list[Any]:
    return node.value if isinstance(node, MappingNode) else []


def _checked(path: Path, text: str, changed: str, place: tuple[str, ...], value: object) -> str:
    """An edit must change nothing else, as it would if another server shared the block through an alias."""
    if data_of(path, changed) != _merged(data_of(path, text), _nested(place, _as_read(value))):
        raise PolicyError(
            f"`{'.'.join(place)}` is written in a YAML style that Holdgate cannot edit. Write it as a block."
        )
    return changed


def _add_lines(text: str, key: Any, node: Any, comments: list[str], items: Any) -> str:
    newline, lines = _newline(text), io.StringIO(text, newline="").readlines()
    end, indent = len(lines), node.start_mark.column
    if key:
        column, end = key.start_mark.column, key.start_mark.line + 1
        for number, line in enumerate(lines[end:], end):
            content = line.lstrip(" ")
            if content.strip()[:1] not in ("", "#"):
                if len(line) - len(content) + content.startswith("- ") <= column:
                    break
                end = number + 1
        first = next((line for line in lines[key.start_mark.line + 1 : end] if line.strip()[:1] not in ("", "#")), None)
        indent = len(first) - len(first.lstrip(" ")) if first else column + 2
    added = [" " * indent + line for line in (*comments, *_dump(items, flow=False).splitlines())]
    before = "".join(lines[:end])
    gap = newline * (not before.endswith(("\n", "\r"))) + newline * (key is None)
    return before + gap + "".join(line + newline for line in added) + "".join(lines[end:])


def _dump(value: Any, *, flow: bool) -> str:
    """Lists of words go on one line, and blocks do not."""
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = flow, 1 << 20
    representer = yaml.representer
    representer.sort_base_mapping_type_on_output = False
    representer.yaml_representers = representer.yaml_representers | {Decimal: _exact_number}
    node = representer.represent_data(value)
    todo = [(node, 0)]
    for each, depth in todo:
        if isinstance(each, CollectionNode):
            children = [child[1] if isinstance(child, tuple) else child for child in each.value]
            is_flat = not any(isinstance(child, CollectionNode) for child in children)
            each.flow_style = flow or (isinstance(each, SequenceNode) and is_flat and depth > 0)
            todo += ((child, depth + 1) for child in children)
        elif each.tag.endswith(":null"):
            each.value = ""
        elif not each.value.isprintable():
            each.style = '"'
    yaml.serialize(node, stream)
    return stream.getvalue()


def _exact_number(representer: Any, number: Decimal) -> Any:
    return representer.represent_scalar("tag:yaml.org,2002:float", str(number))


def _as_read(value: Any) -> Any:
    """A long decimal is read as a float that remembers its digits, and compares as that float."""
    if isinstance(value, dict):
        return {key: _as_read(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_as_read, value))
    return float(value) if isinstance(value, Decimal) else value


def _nested(place: tuple[str, ...], value: Any) -> Any:
    return {place[0]: _nested(place[1:], value)} if place else value


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return old + new if isinstance(old, list) and isinstance(new, list) else new
