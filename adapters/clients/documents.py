"""The text of a settings file, in whichever language its client uses."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from holdgate.adapters.clients import jsonc, toml
from holdgate.adapters.clients.errors import BadFile
from holdgate.adapters.clients.table import Client, Place


def read(client: Client, path: Path) -> tuple[bytes, dict[str, Any]]:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise BadFile(f"It cannot be read: {error.strerror}.") from None
    return source, parse(client, decode(source))


def peek(client: Client, path: Path) -> dict[str, Any]:
    """Empty if the file is missing or bad."""
    with suppress(BadFile):
        return read(client, path)[1] if os.path.isfile(path) else {}
    return {}


def decode(source: bytes) -> str:
    try:
        return source.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadFile("It is not text in UTF-8. Save it as UTF-8.") from None


def parse(client: Client, text: str) -> dict[str, Any]:
    try:
        data = toml.loads(text) if client.is_toml else jsonc.loads(text)
    except json.JSONDecodeError as error:
        raise BadFile(f"It is not valid JSON at line {error.lineno}: {_explained(error)}.") from None
    except ValueError as error:
        raise BadFile(f"It is not valid {'TOML' if client.is_toml else 'JSON'}: {error}.") from None
    except RecursionError:
        raise BadFile("It is nested too deeply.") from None
    if not isinstance(data, dict):
        raise BadFile("It must hold one JSON object, in { }.")
    return data


def table_at(data: Any, *place: str) -> dict[str, Any]:
    """Empty if there is none."""
    for key in place:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def with_entry(client: Client, text: str, place: Place, entry: dict[str, Any]) -> str:
    """The result is parsed again, and must differ from the original in that entry alone."""
    expected = parse(client, text)
    table_at(expected, *place[:-1])[place[-1]] = entry
    changed = toml.replace(text, place, entry) if client.is_toml else jsonc.replace(text, place, entry)
    if _comparable(parse(client, changed)) != _comparable(expected):
        raise BadFile("Its entry is formatted in a way that Holdgate cannot edit safely.")
    return changed


def with_new_entry(client: Client, text: str, place: Place, entry: dict[str, Any]) -> str:
    """For JSON. The tables on the way to the entry are made if they are missing."""
    text = _with_an_object(text)
    data, depth = parse(client, text), depth_reached(parse(client, text), place)
    for key in reversed(place[depth:]):
        entry = {key: entry}
    return _with_table(client, text, place[:depth], table_at(data, *place[:depth]) | entry)


def without_entry(client: Client, text: str, place: Place, depth: int) -> str:
    """For JSON. A table that this leaves empty goes too, unless it is among the first `depth` on the way."""
    data = parse(client, text)
    while len(place) > depth + 1 and len(table_at(data, *place[:-1])) == 1:
        place = place[:-1]
    rest = {key: value for key, value in table_at(data, *place[:-1]).items() if key != place[-1]}
    return _with_table(client, text, place[:-1], rest)


def depth_reached(data: Any, place: Place) -> int:
    """How many of the tables on the way to an entry are there."""
    missing = (at for at, key in enumerate(place[:-1]) if not isinstance(table_at(data, *place[:at]).get(key), dict))
    return next(missing, len(place) - 1)


def with_data(client: Client, text: str, data: dict[str, Any]) -> str:
    """The text, changed only where it differs from `data`."""
    changed = toml.replace(text, (), data) if client.is_toml else jsonc.replace(_with_an_object(text), (), data)
    if _comparable(parse(client, changed)) != _comparable(data):
        raise BadFile("Its file is formatted in a way that Holdgate cannot edit safely.")
    return changed


def _with_table(client: Client, text: str, place: Place, table: dict[str, Any]) -> str:
    return with_entry(client, text, place, table) if place else with_data(client, text, table)


def _with_an_object(text: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    return text + newline * (text[-1:] not in ("", "\n")) + "{}" + newline if jsonc.is_blank(text) else text


def _comparable(data: Any) -> str:
    return json.dumps(data, sort_keys=True, default=str)


def _explained(error: json.JSONDecodeError) -> str:
    found = error.doc[error.pos : error.pos + 1]
    if error.msg == "Extra data":
        return "more follows the closing brace. If two blocks were pasted, merge them into one"
    if found == "`":
        return "it has a ``` line, as a block copied from a web page can. Remove that"
    if found and not found.isascii():
        return f"it has U+{ord(found):04X}, as text from a web page can. Type a plain quote or space in its place"
    return error.msg[0].lower() + error.msg[1:].removesuffix(" at").removesuffix(" starting")
