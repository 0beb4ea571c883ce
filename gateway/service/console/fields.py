"""A call's arguments as text boxes, and the arguments that a person's changes to those boxes make.

A box is named by positions, since an argument's name can be anything: `text-1` is the second argument, and `text-1.0.1`
is the second value in the first item of that argument.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from holdgate.adapters import numbers
from holdgate.adapters.frames import parse_json
from holdgate.model.errors import HoldgateError
from holdgate.model.text import can_be_edited
from holdgate.model.values import Json

_SHOWN = 20_000  # characters of one argument; the whole is a link away
_MOST_FIELDS = 50
_MOST_PARTS = 20
_NOT_ASCII = re.compile(r"[^\n -~]+")

Path = tuple[str | int, ...]


@dataclass(frozen=True, slots=True)
class Field:
    box: str  # its name in the form
    label: str
    text: str
    more: int  # characters that are not shown
    parts: list["Field"]  # a box for each value inside it, such as the old and new text of each of a file's edits

    @property
    def is_json(self) -> bool:
        return self.box.startswith("json-")

    @property
    def rows(self) -> int:
        return min(12, sum(1 + len(line) // 40 for line in self.text.split("\n")))


def fields_of(arguments: Json) -> list[Field]:
    fields = []
    for position, (name, value) in islice(enumerate(arguments.items()), _MOST_FIELDS):
        whole = _field(str(position), (name,), value)
        whole.parts.extend(() if whole.more else (_field(*part) for part in _parts(str(position), name, value)))
        fields.append(whole)
    return fields


def edited(arguments: Json, form: Mapping[str, str]) -> Json | None:
    """The page sends only the boxes that were changed. None if there are none."""
    result = arguments
    for position, (name, value) in enumerate(arguments.items()):
        places = [(str(position), (name,), value), *_parts(str(position), name, value)]
        changes = [(path, typed) for place, path, old in places for typed in _typed(form, place, old)]
        if len(changes) > 1 and changes[0][0] == (name,):
            raise HoldgateError("An argument was changed both in its boxes and as JSON. Change it in one way only.")
        for path, typed in changes:
            result = _with(result, path, typed)
    return None if result is arguments else result


def _field(place: str, path: Path, value: Any) -> Field:
    """Text that a box would alter, or would hide characters in, is edited as JSON, which spells those out."""
    label = " ".join(str(step + 1) if isinstance(step, int) else step for step in path)
    if isinstance(value, str):
        text = value.replace("\r\n", "\n") if _is_crlf(value) else value
        if can_be_edited(text[:_SHOWN]):
            return Field(f"text-{place}", label, text[:_SHOWN], max(0, len(text) - _SHOWN), [])
    text = numbers.dumps(value, indent=2, ensure_ascii=False)
    shown = _NOT_ASCII.sub(lambda run: run[0] if can_be_edited(run[0]) else json.dumps(run[0])[1:-1], text[:_SHOWN])
    return Field(f"json-{place}", label, shown, max(0, len(text) - _SHOWN), [])


def _parts(place: str, name: str, value: Any) -> list[tuple[str, Path, Any]]:
    """The values of an object, or of a list of objects, if there are few and some are text."""
    if isinstance(value, dict):
        objects: list[tuple[str, Path, Any]] = [(place, (name,), value)]
    elif isinstance(value, list) and len(value) <= _MOST_PARTS and all(isinstance(each, dict) for each in value):
        objects = [(f"{place}.{at}", (name, at), each) for at, each in enumerate(value)]
    else:
        return []
    found = (
        (f"{where}.{at}", (*path, key), inner)
        for where, path, each in objects
        for at, (key, inner) in enumerate(each.items())
    )
    parts = list(islice(found, _MOST_PARTS + 1))
    return parts if len(parts) <= _MOST_PARTS and any(isinstance(inner, str) for _, _, inner in parts) else []


def _typed(form: Mapping[str, str], place: str, old: Any) -> Iterator[Any]:
    if (text := form.get(f"text-{place}")) is not None:
        yield text.replace("\n", "\r\n") if isinstance(old, str) and _is_crlf(old) else text
    elif (text := form.get(f"json-{place}")) is not None:
        yield parse_json(text)


def _is_crlf(text: str) -> bool:
    """A browser's box turns each CRLF into a line feed."""
    return 0 < text.count("\r\n") == text.count("\n")


def _with(whole: Any, path: Path, value: Any) -> Any:
    copy = whole.copy()
    copy[path[0]] = _with(whole[path[0]], path[1:], value) if path[1:] else value
    return copy
