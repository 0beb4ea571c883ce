"""The text of a settings file, in whichever language its client uses."""

import json
from typing import Any

from holdgate.adapters.clients import jsonc, toml
from holdgate.adapters.clients.errors import BadFile
from holdgate.adapters.clients.table import Client, Place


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
        raise BadFile("Its entry is laid out in a way that cannot be changed without disturbing the rest.")
    return changed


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
