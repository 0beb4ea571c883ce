"""The tests that a rule can put to one argument."""

import ipaddress
import re
import unicodedata
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Annotated, Any, Self
from urllib.parse import unquote

from pydantic import AfterValidator, Field, JsonValue, StrictBool, StrictFloat, StrictInt, model_validator

from holdgate.core.settings import OneOrMany, Settings
from holdgate.policy import patterns
from holdgate.policy.arguments import Gap, Location, items
from holdgate.policy.patterns import Anchor
from holdgate.policy.truth import Truth

Locate = Callable[[str], Location | None]

# A URL, an address or a bare host. Anything that parsers disagree on, such as `user@` or `\`, fails to match.
_HOST = re.compile(
    r"(?:[a-z][a-z0-9+.-]*://|[a-z0-9._+-]+@(?=[a-z0-9.-]+\Z))?"
    r"(?P<host>[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?(?:[/?#]\S*)?\Z",
    re.ASCII | re.IGNORECASE,
)
_NUMERIC_HOST = re.compile(r"(?:^|\.)(?:\d+|0x[0-9a-f]*)\Z")


def _valid_regex(expression: str) -> str:
    patterns.regex(expression)
    return expression


def _valid_glob(pattern: str) -> str:
    patterns.glob(pattern, paths=True)
    return pattern


def _valid_host(pattern: str) -> str:
    if not re.fullmatch(r"(\*\.)?[A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\]", pattern):
        raise ValueError("must be a host such as example.com or *.example.com, in ASCII and with no port")
    return pattern.lower().rstrip(".")


Regex = Annotated[str, AfterValidator(_valid_regex)]
Glob = Annotated[str, AfterValidator(_valid_glob)]
Host = Annotated[str, AfterValidator(_valid_host)]


class Matcher(Settings):
    """Every test that is set must pass. A test that lists several patterns passes on any of them."""

    equals: JsonValue = None
    one_of: list[JsonValue] = Field([], alias="in", min_length=1)
    glob: Annotated[list[Glob], Field(min_length=1), OneOrMany] = []
    regex: Annotated[list[Regex], Field(min_length=1), OneOrMany] = []
    under: Annotated[list[str], Field(min_length=1), OneOrMany] = []
    host: Annotated[list[Host], Field(min_length=1), OneOrMany] = []
    min: StrictInt | StrictFloat = float("-inf")
    max: StrictInt | StrictFloat = float("inf")
    present: StrictBool = True

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not self.tests:
            raise ValueError("needs one of equals, in, glob, regex, under, host, min, max or present")
        return self

    @cached_property
    def tests(self) -> frozenset[str]:
        return frozenset(self.model_fields_set)


class Condition:
    """A matcher whose paths have been resolved, ready to test values."""

    def __init__(self, matcher: Matcher, anchor: Anchor) -> None:
        self._matcher = matcher
        self._folders = [folder for written in matcher.under for folder in anchor(written)]
        self._path_globs = [found for written in matcher.glob for found in _path_globs(written, anchor)]

    def test(self, value: Any, locate: Locate) -> Truth:
        matcher = self._matcher
        if value is Gap.UNCLEAR:
            return Truth.DOUBTFUL
        if value is Gap.ABSENT or not matcher.present:
            return Truth.of(value is Gap.ABSENT and not matcher.present, maybe=value is None)
        if matcher.tests == {"present"}:
            return Truth.of(value is not None, maybe=True)
        values = [value] if isinstance(matcher.equals, list) else items([value])
        return Truth.agreed(min(self._answers(item, locate)) for item in values)

    def _answers(self, value: Any, locate: Locate) -> Iterator[Truth]:
        matcher, tests = self._matcher, self._matcher.tests
        location = locate(value) if isinstance(value, str) else None
        if "equals" in tests:
            yield _equals(value, matcher.equals, location)
        if "one_of" in tests:
            yield _one_of(value, matcher.one_of, location)
        if "min" in tests or "max" in tests:
            yield Truth.of(matcher.min <= value <= matcher.max) if _is_number(value) else Truth.DOUBTFUL
        if not isinstance(value, str):
            if tests & {"glob", "regex", "under", "host"}:
                yield Truth.DOUBTFUL
            return
        if matcher.under:
            yield _where(location, self._is_under) if location else Truth.DOUBTFUL
        if matcher.glob:
            yield _where(location, self._fits_glob) if location else _text_glob(value, matcher.glob)
        if matcher.regex:
            yield _where(location, self._fits_regex) if location else Truth.of(self._fits_regex(value))
        if matcher.host:
            yield _host(value, matcher.host)

    def _is_under(self, path: str, loosely: bool = False) -> bool:
        folders = map(_fold, self._folders) if loosely else self._folders
        return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)

    def _fits_glob(self, path: str, loosely: bool = False) -> bool:
        globs = map(_fold, self._path_globs) if loosely else self._path_globs
        return any(patterns.glob(glob, paths=True).found_in(path) for glob in globs)

    def _fits_regex(self, text: str, loosely: bool = False) -> bool:
        flags = "(?i)" if loosely else ""
        return any(patterns.regex(flags + expression).found_in(text) for expression in self._matcher.regex)


def _where(location: Location, fits: Callable[[str, bool], bool]) -> Truth:
    """True by where a path really leads; doubtful if only its spelling, or a look-alike of it, fits."""
    if fits(location.real, False):
        return Truth.TRUE
    return Truth.of(False, any(fits(_fold(path), True) for path in {location.real, location.spelled}))


def _fold(path: str) -> str:
    """Some file systems ignore case, and some servers treat composed and decomposed accents alike."""
    return unicodedata.normalize("NFC", path).casefold()


def _path_globs(pattern: str, anchor: Anchor) -> list[str]:
    """As in .gitignore, a pattern with no slash matches a name in any folder."""
    if "/" not in pattern:
        return [f"**/{pattern}"]
    return [pattern] if pattern.startswith("**") else patterns.anchored(pattern, anchor)


def _text_glob(text: str, globs: list[str]) -> Truth:
    if any("/" in glob for glob in globs) and ".." in unquote(text).replace("\\", "/").split("/"):
        return Truth.DOUBTFUL
    if any(patterns.glob(glob, paths="/" in glob).found_in(text) for glob in globs):
        return Truth.TRUE
    return Truth.of(False, any(patterns.glob(g, paths=False, any_case=True).found_in(text) for g in globs))


def _is_number(value: Any) -> bool:
    return type(value) in (int, float)


def _comparable(value: Any, expected: Any) -> bool:
    return type(value) is type(expected) or (_is_number(value) and _is_number(expected))


def _equals(value: Any, expected: Any, location: Location | None) -> Truth:
    if not _comparable(value, expected):
        return Truth.DOUBTFUL
    if location:
        return _where(location, lambda path, loosely: path == (_fold(expected) if loosely else expected))
    return Truth.of(value == expected)


def _one_of(value: Any, choices: list[Any], location: Location | None) -> Truth:
    answers = (_equals(value, choice, location) for choice in choices if _comparable(value, choice))
    return max(answers, default=Truth.DOUBTFUL)


def _host(text: str, allowed: list[str]) -> Truth:
    found = _HOST.match(text)
    if not found:
        return Truth.DOUBTFUL
    host = found["host"].lower().rstrip(".")
    if _NUMERIC_HOST.search(host):
        try:
            ipaddress.IPv4Address(host)
        except ValueError:
            return Truth.DOUBTFUL  # 0x7f.1 and 2130706433 are both 127.0.0.1
    return Truth.of(any(host.endswith(name[1:]) if name[0] == "*" else host == name for name in allowed))
