"""Globs and regular expressions, compiled with RE2 so that no argument can make matching slow."""

import posixpath
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import re2

from holdgate.system.paths import LINUX, PathRules

_TOKEN = re.compile(r"\\.|(?:^|(?<=/))\*\*/|/\*\*\Z|\*\*|\[[!^]?+[^\]/]+\]|\{[^{}]*,[^{}]*\}|.", re.DOTALL)
_MEMBER = re.compile(r"(.)(?:-(.))?", re.DOTALL)
_MAGIC = re.compile(r"[*?\[{\\]")


class Anchor(NamedTuple):
    """What the paths in a policy stand for."""

    rules: PathRules
    resolve: Callable[[str], list[str]]

    def real(self, written: str) -> list[str]:
        """The real paths. On Windows, one with no drive stays as it is, and so fits any drive, but only doubtfully."""
        path = self.rules.from_policy(written)
        lacks_drive = path.startswith("/") and not self.rules.is_absolute(path)
        return [self.rules.plain(path)] if lacks_drive else self.resolve(path)


NO_PATHS = Anchor(LINUX, lambda _: [])  # for conditions that only ever test text


class Pattern:
    def __init__(self, expression: str, needle: str = "") -> None:
        self._needle = needle  # a text that every match holds; looking for it is far quicker than RE2
        options = re2.Options()
        options.log_errors = False
        try:
            self._compiled: Any = re2.compile(_encode(expression), options)
        except re2.error as error:
            detail = error.args[0].decode(errors="replace")
            raise ValueError(f"is not a valid pattern: {detail} (RE2 has no look-around)") from None

    def found_in(self, text: str) -> bool:
        return self._needle in text and self._compiled.search(_encode(text)) is not None

    def group_in(self, text: str) -> str | None:
        """The first group that takes part in the first match."""
        groups = found.groups() if (found := self._compiled.search(_encode(text))) else ()
        return next((each.decode(errors="replace") for each in groups if each is not None), None)


@lru_cache(maxsize=4096)
def regex(expression: str) -> Pattern:
    return Pattern(expression)


@lru_cache(maxsize=4096)
def glob(pattern: str, *, paths: bool, any_case: bool = False) -> Pattern:
    """Match a whole text. With `paths`, `*` stays within one segment and `**` crosses them."""
    runs = "".join(token if len(token) == 1 and token not in "*?" else "\0" for token in _TOKEN.findall(pattern))
    needle = "" if any_case else max(runs.split("\0"), key=len)
    return Pattern(rf"(?s{'i' if any_case else ''})\A{_translate(pattern, paths)}\z", needle)


def is_literal(pattern: str) -> bool:
    return not _MAGIC.search(pattern)


def anchored(pattern: str, anchor: Anchor) -> list[str]:
    """A path glob with its leading folders resolved, ready to match real paths."""
    segments = anchor.rules.from_policy(pattern).replace("${workspace}", "$workspace").split("/")
    fixed = next((i for i, segment in enumerate(segments) if not is_literal(segment)), len(segments))
    folders = anchor.real("".join(f"{segment}/" for segment in segments[:fixed]) or ".")
    return [posixpath.join(_MAGIC.sub(r"\\\g<0>", folder), *filter(None, segments[fixed:])) for folder in folders]


def name_matches(pattern: str, name: str) -> bool:
    return pattern == name or (not is_literal(pattern) and glob(pattern, paths=False).found_in(name))


def _translate(pattern: str, paths: bool) -> str:
    one = "[^/]" if paths else "."
    wildcards = {"**/": "(?:.*/)?", "/**": "(?:/.*)?", "**": ".*", "*": f"{one}*", "?": one}
    parts = []
    for token in _TOKEN.findall(pattern):
        if token in wildcards:
            parts.append(wildcards[token])
        elif len(token) == 1 or token[0] == "\\":
            parts.append(_escape(token[-1]))
        elif token[0] == "[":
            parts.append(_one_of(token[1:-1], paths))
        else:
            parts.append(f"(?:{'|'.join(_translate(choice, paths) for choice in token[1:-1].split(','))})")
    return "".join(parts)


def _one_of(members: str, paths: bool) -> str:
    """In a path, no set holds `/`, not even through a range."""
    is_negated = members[0] in "!^"
    ranges = [(low, high or low) for low, high in _MEMBER.findall(members[is_negated:])]
    if paths and is_negated:
        ranges.append(("/", "/"))
    elif paths:
        around = ([(low, "."), ("0", high)] if low < "/" < high else [(low, high)] for low, high in ranges)
        ranges = [each for parts in around for each in parts]
    return f"[{'^' * is_negated}{''.join(f'{_escape(low)}-{_escape(high)}' for low, high in ranges)}]"


def _escape(character: str) -> str:
    escaped: str = re2.escape(_encode(character).decode())
    return escaped


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")  # JSON can carry lone surrogates; UTF-8 cannot
