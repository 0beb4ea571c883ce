"""Changing one table of a TOML file, with the same interface as `jsonc`."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import getitem
from typing import Any

_COMMENT = re.compile(r"""(?s:"{3}(?:\\.|.)*?"{3,5}|'{3}.*?'{3,5})|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|(#[^\r\n]*)""")

loads = tomllib.loads


def replace(text: str, place: Sequence[str], value: dict[str, Any]) -> str:
    """A comment inside what is replaced moves above the first change."""
    is_crlf = text.count("\r\n") == text.count("\n") > 0
    before = text.replace("\r\n", "\n") if is_crlf else text
    after = _update(before, place, value)
    if lost := _comments(before) - _comments(after):
        at = _first_changed_line(before, after)
        after = after[:at] + "".join(f"{comment}\n" for comment in lost.elements()) + after[at:]
    return after.replace("\n", "\r\n") if is_crlf else after


def _update(text: str, place: Sequence[str], new: dict[str, Any]) -> str:
    """The text is parsed afresh for each key, as tomlkit's view of a table that is in several pieces goes stale."""
    import tomlkit

    old = reduce(getitem, place, loads(text))
    for key in [key for key in new | old if old.get(key) != new.get(key)]:
        if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
            text = _update(text, (*place, key), new[key])
            continue
        document: Any = tomlkit.parse(text)
        table = reduce(getitem, place, document)
        if key not in new:
            del table[key]
        elif isinstance(new[key], dict):
            (inline := tomlkit.inline_table()).update(new[key])
            table[key] = inline
        else:
            table[key] = new[key]
        text = document.as_string() if key in old else _above_comments(text, document.as_string())
    return text


def _above_comments(before: str, after: str) -> str:
    """tomlkit adds a key below the comments at the end of a table, which are about the next one."""
    at = _first_changed_line(before, after)
    added, lines = after[at : at + len(after) - len(before)], before[:at].splitlines(keepends=True)
    while lines and lines[-1].lstrip()[:1] in ("", "#"):
        lines.pop()
    if after != before[:at] + added + before[at:] or not added.endswith("\n"):
        return after
    return "".join(lines) + added + before[sum(map(len, lines)) :]


def _first_changed_line(before: str, after: str) -> int:
    return os.path.commonprefix([before, after]).rfind("\n") + 1  # noqa: RUF071


def _comments(text: str) -> Counter[str]:
    return Counter(filter(None, _COMMENT.findall(text)))
