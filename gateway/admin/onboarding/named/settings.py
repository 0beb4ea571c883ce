"""An entry as a flat list of names and values."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl

from holdgate.adapters.clients.windows import FOLDER_VARIABLES

MAX_VALUE = 8192  # a longer value is a key or a document, and is not searched

_KEYWORDS = re.compile(r"\s*[A-Za-z_][\w. -]{0,40}=")
_SPACED = re.compile(r"(?<!\S)([\w.-]+) ?= ?(?:'([^']*)'|\"([^\"]*)\"|(\S*))")
_DATABASE_QUERY = re.compile(r"(?!https?:|wss?:)[\w+:]+://[^?]*\?(.*)")
# What these name is to be kept away from, or is only matched against.
_NOT_NEEDED = re.compile(
    r"(?:^|_)(?:no_proxy|bypass|exclude[ds]?|ignored?|block(?:ed|list)|blacklist|deny(?:list)?|denied|disallow(?:ed)?"
    r"|forbidden|cors|referr?er|user_agent)(?:_|$)"
)
_SWITCH = re.compile(r"^no_(?!proxy)|_errors$")  # as in --no-ignore, which a needed path may follow
_OF_THE_SHELL = ("HOME", "TMPDIR", "PATH", "SHELL", "PWD", *FOLDER_VARIABLES)
_PUBLIC_KEYWORD = re.compile(r"(?i:.*\b(?:host(?:name|addr)?|server|port|data source|ssl(?:root)?cert|sslkey))")


@dataclass(frozen=True)
class Setting:
    name: str  # a variable, an option or a keyword; empty for a plain argument
    value: str
    origin: str  # the variable or option that it is, or is part of
    is_argument: bool
    within: str = ""  # the text that a keyword was found in

    @cached_property
    def words(self) -> str:
        """`--dbHost`, `--db-host` and `DB_HOST` are all `db_host`."""
        return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", self.name).lower().strip("_")


def pairs(arguments: list[str]) -> Iterator[tuple[str, str]]:
    """Each option with its value. The word after a switch cannot be told from a value, and is taken for one."""
    for before, word, after in zip(["", *arguments], arguments, [*arguments[1:], "-"], strict=False):
        if word.startswith("-"):
            name, equals, value = word.partition("=")
            yield name, value if equals or after.startswith("-") else after
        elif not before.startswith("-") or "=" in before:
            yield "", word


def settings_of(arguments: list[str], env: dict[str, str], secrets: Collection[str]) -> list[Setting]:
    """Secrets are left out: a base64 key can start with a slash, and grants are written in plain text."""
    given = [Setting(name, value, name, True) for name, value in pairs(arguments)]
    given += (Setting(name, value, name, False) for name, value in env.items())
    todo = [each for each in given if len(each.value) <= MAX_VALUE and each.name not in _OF_THE_SHELL]
    found = []
    for each in todo:
        if _NOT_NEEDED.search(each.words) and not _SWITCH.search(each.words):
            continue
        is_secret = each.value in secrets
        keywords = list(_keywords(each.value)) if not each.within or _is_address(each.value) else []
        if is_secret and not _is_address(each.value):  # a connection string can be one secret, whole
            keywords = [(name, value) for name, value in keywords if _PUBLIC_KEYWORD.fullmatch(name)]
        todo += (Setting(name, value, each.origin, each.is_argument, each.value) for name, value in keywords)
        if _is_address(each.value) or not (keywords or is_secret):
            found.append(each)
    return found


def _is_address(text: str) -> bool:
    return bool(re.match(r"[\w+:]+://|\S*@(?:tcp|unix)\(", text))


def _keywords(text: str) -> Iterator[tuple[str, str]]:
    """From JSON, a database address's query, `Server=a;Port=1` or `host=a port=1`."""
    if text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            yield from _leaves("", json.loads(text))
    elif query := _DATABASE_QUERY.fullmatch(text):
        yield from parse_qsl(query[1])
    elif _KEYWORDS.match(text) and ";" in text:
        parts = (part.partition("=") for part in text.split(";"))
        yield from ((name.strip(), value.strip(" {}'\"")) for name, _, value in parts)
    elif _KEYWORDS.match(text):
        yield from ((name, "".join(value)) for name, *value in _SPACED.findall(text))


def _leaves(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(f"{name}.{key}" if isinstance(inner, dict) or isinstance(key, str) else name, inner)
    else:
        yield name, str(value)
