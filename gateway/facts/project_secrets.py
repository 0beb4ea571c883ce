"""Masking the values of a project's files of secrets in results.

A search, a diff or a packed repository can hold a file that its call never named, and a copy has another name. Asking
cannot cover those. So Holdgate reads the files of secrets that a server can reach, and redacts their values.
"""

import os
import re
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, zip_longest

from holdgate.config.server import Server
from holdgate.credentials.redaction import Redactor
from holdgate.facts.files import snapshot
from holdgate.facts.sensitive import holds_secrets
from holdgate.policy.file_kinds import secrets_kind
from holdgate.policy.inputs import Facts
from holdgate.sandbox.paths import Stamp, deepest, stamp
from holdgate.sandbox.search import NOT_SEARCHED, SEARCH_DEPTH, SEARCH_FOLDERS
from holdgate.system.paths.disk import DISK

MOST_FILES, MOST_VALUES, _MOST_CHARACTERS = 100, 500, 1 << 20
_FRESH_SECONDS = 10  # for which a call that names one file does not look for new files of secrets
_FEW_FOLDERS, _LARGE_FRESH_SECONDS = 100, 2  # with more folders, no call looks more often than this
_MOST_KEPT = 64
_DIFF_HEADER = re.compile(r"^--- (?P<old>[^\t\n]{1,4096}).*\n\+\+\+ (?P<new>[^\t\n]{1,4096})", re.MULTILINE)

_SETTING = re.compile(
    r"""(?<![\w.-])["']?(?P<name>[\w.-]{1,100})["']?[ \t]*[=:][ \t]*"""
    r"""(?:"(?P<double>[^"\n]{1,4096})"|'(?P<single>[^'\n]{1,4096})'|(?P<bare>[^\s"'{\[/]\S{0,4096}))"""
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]{0,200}:(?P<password>[^\s@]{1,200})@")
_SECRET_NAME = re.compile(r"(?i)secret|token|pass|pwd|credential|private|salt|dsn|webhook|(key|auth)(_?base)?$")
_PUBLIC_NAME = re.compile(r"(?i)public|publishable|(^|[_.-])(id|arn|name|region|bucket|host|model|version|path|file)$")
_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])(?=.*[A-Za-z\d+/]{12})[\w+/=.:~-]{16,4096}")
_WORDS = re.compile(r"[A-Za-z_. /-]*|[\d.]{0,11}|\$\{.*|\w+://[^/]*/?")


@dataclass
class _Listing:
    """The files of secrets below some folders."""

    files: list[str] = field(default_factory=list)
    folders: dict[str, Stamp] = field(default_factory=dict)
    checked_at: float = field(default_factory=time.monotonic)


class ProjectSecrets:
    def __init__(self, tag: str, before_slow_work: Callable[[], None] = lambda: None) -> None:
        self._before_slow_work = before_slow_work
        self._tag = tag
        self._listings: dict[tuple[str, ...], _Listing] = {}
        self._redactors: dict[object, Redactor | None] = {}

    def redactors(self, server: Server, facts: Facts, texts: Iterable[str]) -> list[Redactor]:
        """For one call's result, which has these texts. They spare the files that the call was authorized to read."""
        is_approved = any(use.reveals for use in facts.sensitive)
        in_diffs = {} if is_approved else {value: name for text in texts for name, value in _secrets_in_diff(text)}
        return [each for each in (self._for_files(server, facts), self._knowing(in_diffs)) if each]

    def _for_files(self, server: Server, facts: Facts) -> Redactor | None:
        named = [at for _, at in facts.located(lambda profile, name: True)]
        roots = _roots(server, [at.real for at in named if at.is_folder]) if server.command else ()
        if not roots:
            return None
        files = self._files(roots, may_be_old=bool(named) and not any(at.is_folder for at in named))
        shown = tuple(use.path for use in facts.sensitive if use.reveals)
        if (key := (tuple((file, stamp(file)) for file in files), shown)) not in self._redactors:
            self._before_slow_work()
            _make_room(self._redactors)
            self._redactors[key] = self._redactor_of(files, shown)
        return self._redactors[key]

    def _files(self, roots: tuple[str, ...], *, may_be_old: bool) -> list[str]:
        listing, now = self._listings.get(roots), time.monotonic()
        is_large = listing is not None and len(listing.folders) > _FEW_FOLDERS
        if listing and now < listing.checked_at + (_FRESH_SECONDS if may_be_old else _LARGE_FRESH_SECONDS * is_large):
            return listing.files
        if is_large:
            self._before_slow_work()
        if not listing or any(stamp(folder) != was for folder, was in listing.folders.items()):
            self._before_slow_work()
            _make_room(self._listings)
            listing = self._listings[roots] = _search(roots)
        listing.checked_at = now
        return listing.files

    def _redactor_of(self, files: list[str], shown: Collection[str]) -> Redactor | None:
        spared = {value for file in shown for _, value in secrets_in(_text(file))}
        values: dict[str, str] = {}
        for file in files:
            example = "".join(_text(f"{os.path.dirname(file)}/.env.{each}") for each in ("example", "sample"))
            published = {value for _, value in secrets_in(example)}
            found = [each for each in secrets_in(_text(file)) if each[1] not in spared and each[1] not in published]
            for name, value in found[:MOST_VALUES]:
                values.setdefault(value, _label(name, file))
        return self._knowing(values)

    def _knowing(self, values: dict[str, str]) -> Redactor | None:
        return Redactor.for_many(self._tag, dict(islice(values.items(), 4 * MOST_VALUES))) if values else None


def secrets_in(text: str) -> Iterator[tuple[str, str]]:
    """The name and text of each secret. A password such as `postgres` counts only along with what stands before it."""
    for found in _SETTING.finditer(text):
        name, value = found["name"], found["double"] or found["single"] or found["bare"]
        if _PUBLIC_NAME.search(name) and not name.lower().startswith("secret"):
            continue
        if _SECRET_NAME.search(name):
            is_ordinary = len(value) < 8 or (_WORDS.fullmatch(value) and not _is_long_phrase(value))
            yield name, found[0] if is_ordinary else value
        elif _TOKEN.fullmatch(value) and "://" not in value:
            yield name, value
    for found in _URL_PASSWORD.finditer(text):
        password = found["password"]
        yield "a password", found[0][3:-1] if len(password) < 8 or _WORDS.fullmatch(password) else password
    lines = (line.strip() for line in text.splitlines())
    yield from (("a key", line) for line in lines if not re.search("[=:][^=]", line) and _TOKEN.fullmatch(line))


def _secrets_in_diff(text: str) -> Iterator[tuple[str, str]]:
    """A diff also has values that the file no longer has."""
    headers = [*_DIFF_HEADER.finditer(text)] if "\n+++ " in text else []
    for header, following in zip_longest(headers, headers[1:]):
        if file := next(filter(secrets_kind, (header[side].strip('"\r') for side in ("new", "old"))), None):
            end = min(following.start() if following else len(text), header.end() + _MOST_CHARACTERS)
            lines = (line[1:] for line in text[header.end() : end].splitlines() if line[:1] in "+- ")
            yield from ((_label(name, file), value) for name, value in secrets_in("\n".join(lines)))


def _label(name: str, file: str) -> str:
    return f"{name} in " + re.sub(r"[^\w.-]", "_", os.path.basename(file))[:100]


def _is_long_phrase(value: str) -> bool:
    return len(value) >= 16 and not re.search(r"/|^\$", value)


def _roots(server: Server, named: list[str]) -> tuple[str, ...]:
    """The project comes first, so that a large grant beside it cannot use up the search."""
    project = server.environment.launch_folder
    grants = [each for each in server.boundary.read if each != "/"]
    is_reached = project and project != "/" and deepest(DISK.real(project), server.boundary.read)
    return tuple(dict.fromkeys([*named[:10], *([DISK.real(project)] if is_reached else []), *grants]))


def _search(roots: tuple[str, ...]) -> _Listing:
    """Breadth first, and as far from each root as the sandbox looks for what it protects."""
    listing = _Listing()
    for root in roots:
        queue, limit = deque([(root, 0)]), len(listing.folders) + SEARCH_FOLDERS
        while queue and len(listing.folders) < limit:
            folder, depth = queue.popleft()
            if folder in listing.folders:
                continue
            listing.folders[folder] = stamp(folder)
            with suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_dir(follow_symlinks=False):
                        is_searched = depth < SEARCH_DEPTH and entry.name not in (*NOT_SEARCHED, ".git")
                        queue += [(entry.path, depth + 1)] * is_searched
                    elif secrets_kind(entry.path):
                        real = DISK.real(entry.path)  # a link out of the roots could make any file a secret
                        listing.files += [real] if deepest(real, roots) and holds_secrets(entry.path, real) else []
    listing.files = sorted(set(listing.files), key=_changed_at)[:MOST_FILES]  # so new ones cannot push a real one out
    return listing


def _changed_at(path: str) -> float:
    with suppress(OSError):
        return os.path.getmtime(path)
    return 0.0


def _text(path: str) -> str:
    return (snapshot(path).text or "")[:_MOST_CHARACTERS]


def _make_room(cache: dict[object, Redactor | None] | dict[tuple[str, ...], _Listing]) -> None:
    if len(cache) >= _MOST_KEPT:
        cache.clear()
