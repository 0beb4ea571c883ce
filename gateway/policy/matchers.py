"""The tests that a rule can put to one argument."""

import ipaddress
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Annotated, Any, Self
from urllib.parse import unquote

from pydantic import AfterValidator, Field, JsonValue, StrictBool, StrictFloat, StrictInt, model_validator

from holdgate.adapters.numbers import exact, is_number
from holdgate.model.settings import Exact, OneOrMany, Settings
from holdgate.policy import patterns
from holdgate.policy.arguments import Gap, Truth, Value
from holdgate.policy.patterns import Anchor
from holdgate.system.paths import LINUX, Location, PathRules

# A URL, an address or a bare host. Anything that parsers disagree on, such as `user@` or `\`, fails to match.
_HOST = re.compile(
    r"(?:[a-z][a-z0-9+.-]*://|[a-z0-9._+-]+@(?=[a-z0-9.-]+\Z))?"
    r"(?P<host>[a-z0-9_.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?(?:[/?#]\S*)?\Z",
    re.ASCII | re.IGNORECASE,
)
_LONGEST_PATH = 4096
_NUMERIC_HOST = re.compile(r"(?:^|\.)(?:\d+|0x[0-9a-f]*)\Z")


def _valid_regex(expression: str) -> str:
    patterns.regex(expression)
    return expression


def valid_glob(pattern: str) -> str:
    patterns.glob(pattern, paths=True)
    return pattern


def _valid_host(pattern: str) -> str:
    if not re.fullmatch(r"(\*\.)?[A-Za-z0-9_.-]+|\[[0-9A-Fa-f:.]+\]", pattern):
        raise ValueError("must be a host such as example.com or *.example.com, in ASCII and with no port")
    return pattern.lower().rstrip(".")


Regex = Annotated[str, AfterValidator(_valid_regex)]
Glob = Annotated[str, AfterValidator(valid_glob)]
Host = Annotated[str, AfterValidator(_valid_host)]


class Matcher(Settings):
    """Every test that is set must pass. A test that lists several patterns passes on any of them."""

    equals: Annotated[JsonValue, Exact] = None
    """The value is exactly this."""
    one_of: list[Annotated[JsonValue, Exact]] = Field([], alias="in", min_length=1)
    """The value is one of these."""
    glob: Annotated[list[Glob], Field(min_length=1), OneOrMany] = []
    """The whole value matches one of these globs, such as `**/*.pem`."""
    regex: Annotated[list[Regex], Field(min_length=1), OneOrMany] = []
    """The value contains a match for one of these RE2 expressions."""
    under: Annotated[list[str], Field(min_length=1), OneOrMany] = []
    """The value is a path at or below one of these folders."""
    host: Annotated[list[Host], Field(min_length=1), OneOrMany] = []
    """The value is a URL, mail address or name with one of these hosts, such as `*.corp.example`."""
    min: Annotated[StrictInt | StrictFloat, Exact] = float("-inf")
    """The value is a number, and at least this."""
    max: Annotated[StrictInt | StrictFloat, Exact] = float("inf")
    """The value is a number, and at most this."""
    present: StrictBool = True
    """The argument is given, or with `false`, is left out. Default: not tested."""

    @model_validator(mode="after")
    def _tests_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("needs one of equals, in, glob, regex, under, host, min, max or present")
        return self


Test = Callable[[Any, Location | None], Truth]
Fits = Callable[[str], bool]


class Condition:
    """A matcher with its paths resolved and its patterns compiled."""

    def __init__(self, matcher: Matcher, anchor: Anchor) -> None:
        self._present = matcher.present
        self._whole_list = isinstance(matcher.equals, list)
        self._tests = list(_tests(matcher, anchor))

    def test(self, value: Value) -> Truth:
        if value.whole is Gap.UNCLEAR:
            return Truth.DOUBTFUL
        if value.whole is Gap.ABSENT or not self._present:
            return Truth.of(value.whole is Gap.ABSENT and not self._present, maybe=value.whole is None)
        if not self._tests:
            return Truth.of(value.whole is not None, maybe=True)
        items = [(value.whole, None)] if self._whole_list else value.items
        if len(items) == len(self._tests) == 1:  # as nearly always
            return self._tests[0](*items[0])
        return Truth.agreed([min([test(*item) for test in self._tests]) for item in items])


def _tests(matcher: Matcher, anchor: Anchor) -> Iterator[Test]:
    given, rules = matcher.model_fields_set, anchor.rules
    if "equals" in given:
        yield lambda value, location: _one_of(value, [matcher.equals], location)
    if "one_of" in given:
        yield lambda value, location: _one_of(value, matcher.one_of, location)
    if given & {"min", "max"}:
        least, most = exact(matcher.min), exact(matcher.max)
        yield lambda value, _: _within(value, least, most)
    if matcher.under:
        folders = [folder for written in matcher.under for folder in anchor.real(written)]
        yield _on_text(lambda _: Truth.DOUBTFUL, _under(folders), _under(map(rules.fold, folders)))
    if matcher.glob:
        globs = [found for written in matcher.glob for found in _path_globs(written, anchor)]
        strict, loose = (
            [patterns.glob(spell(each), paths=True) for each in globs] for spell in (str, rules.fold_names)
        )
        yield _on_text(lambda text: _text_glob(text, matcher.glob, rules), _any_of(strict), _any_of(loose))
    if matcher.regex:
        found = _any_of([patterns.regex(each) for each in matcher.regex])
        strict_paths, loose_paths = (_path_regexes(matcher.regex, flag, rules) for flag in ("", "(?i)"))
        yield _on_text(lambda text: Truth.of(found(text)), strict_paths, loose_paths)
    if matcher.host:
        yield lambda value, _: _host(value, matcher.host) if isinstance(value, str) else Truth.DOUBTFUL


def _on_text(as_text: Callable[[str], Truth], as_path: Fits, as_folded_path: Fits) -> Test:
    def test(value: Any, location: Location | None) -> Truth:
        if location:
            return _where(location, as_path, as_folded_path)
        return as_text(value) if isinstance(value, str) else Truth.DOUBTFUL

    return test


def _where(location: Location, fits: Fits, fits_folded: Fits) -> Truth:
    """True by where a path really leads; doubtful if only its spelling, or a look-alike of it, fits."""
    if location.doubt:
        return Truth.DOUBTFUL
    if fits(location.real):
        return Truth.TRUE
    return Truth.DOUBTFUL if any(map(fits_folded, location.folded)) else Truth.FALSE


def _under(folders: Iterable[str]) -> Fits:
    prefixes = tuple(f"{folder.rstrip('/')}/" for folder in folders)
    return lambda path: f"{path}/".startswith(prefixes)


def _any_of(compiled: list[patterns.Pattern]) -> Fits:
    return compiled[0].found_in if len(compiled) == 1 else lambda text: any(each.found_in(text) for each in compiled)


def _path_regexes(expressions: list[str], flag: str, rules: PathRules) -> Fits:
    """On Windows, an expression that looks for a backslash is given the path with backslashes."""
    tests = [(patterns.regex(flag + each).found_in, rules.shown if "\\\\" in each else str) for each in expressions]
    return lambda path: any(found_in(spell(path)) for found_in, spell in tests)


def _path_globs(pattern: str, anchor: Anchor) -> list[str]:
    """As in .gitignore, a pattern with no slash matches a name in any folder."""
    if "/" not in (pattern := anchor.rules.from_policy(pattern)):
        return [f"**/{pattern}"]
    return [pattern] if pattern.startswith("**") else patterns.anchored(pattern, anchor)


def _text_glob(text: str, globs: list[str], rules: PathRules) -> Truth:
    if any("/" in glob for glob in globs) and ".." in unquote(text).replace("\\", "/").split("/"):
        return Truth.DOUBTFUL
    if any(patterns.glob(glob, paths="/" in glob).found_in(text) for glob in globs):
        return Truth.TRUE
    tries = [(glob, text) for glob in globs]
    tries += ((rules.from_policy(glob), alias) for alias in rules.aliases(text[-_LONGEST_PATH:]) for glob in globs)
    tries += ((glob, each) for each in _as_a_path(text, rules) for glob in globs)
    return Truth.of(False, any(patterns.glob(glob, paths=False, any_case=True).found_in(each) for glob, each in tries))


def _as_a_path(text: str, rules: PathRules) -> tuple[str, ...]:
    """The plain form and the last name of a text such as `a/.env`. `fix/main` and `cat a/.env` are no paths."""
    plain = LINUX.plain(text := rules.slashed(text))
    name = rules.plain(rules.name(plain)[-_LONGEST_PATH:])
    is_path = text.startswith(("/", "~/", "./", "../")) or ("." in name and " " not in text)
    return (plain, name) if is_path else ()


def _within(value: Any, least: Decimal, most: Decimal) -> Truth:
    if not is_number(value):
        return Truth.DOUBTFUL
    return Truth.of(not (least.is_nan() or most.is_nan()) and least <= exact(value) <= most)


def _as_written(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_written(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_written(item) for item in value]
    return exact(value) if isinstance(value, float) else value


def _comparable(value: Any, expected: Any) -> bool:
    return type(value) is type(expected) or (is_number(value) and is_number(expected))


def _one_of(value: Any, choices: list[Any], location: Location | None) -> Truth:
    alike = [choice for choice in choices if _comparable(value, choice)]
    if not alike:
        return Truth.DOUBTFUL
    if location:
        paths = list(map(location.rules.from_policy, alike))
        return _where(location, paths.__contains__, lambda path: path in map(location.rules.fold_names, paths))
    return Truth.of(value in alike if isinstance(value, str) else _as_written(value) in _as_written(alike))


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
