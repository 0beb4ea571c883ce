"""The files and folders that an entry names."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

from holdgate.admin.onboarding.named.settings import Setting
from holdgate.system.paths import NATIVE
from holdgate.system.paths.disk import DISK

WORKSPACE = "$workspace"

# `data` is a file that the server keeps up to date, and `output` is a folder that it may have to make.
Use = Literal["data", "output", "read", "unknown"]

_FILE_URL = re.compile(r"file:(?://(?:localhost(?=/))?)?([^?#]*).*", re.IGNORECASE)
_DATABASE_URL = re.compile(r"(?:jdbc:)?(?:sqlite3?|duckdb)(?:\+\w+)?:(//)?(?:file:)?([^?]*).*", re.IGNORECASE)
_SOCKET_URL = re.compile(r"(?:\w+\+)?unix:(?://)?(?:[^/@]*@)?(/[^?]*).*|\S*@unix\((/[^)]*)\).*")
_DATA_FILE = re.compile(r"\.(?:db3?|sqlite3?|duckdb|jsonl|log)$")
_DATA_NAME = re.compile(r"(?:^|_)(?:out(?:put)?|logs?|cache|data|db|database|state|stor(?:e|age)|downloads?)(?:_|$)")
_FOLDER_NAME = re.compile(r"(?:dir|directory|folder)$")
_KEY_FILE = re.compile(r"\.(?:pem|crt|cer|key|p12)$")


@dataclass(frozen=True)
class NamedPath:
    path: str  # absolute, or under `$workspace`
    use: Use
    setting: Setting


def named_paths(settings: list[Setting], cwd: str, *, arguments_are_paths: bool) -> Iterator[NamedPath]:
    for setting in settings:
        is_whole = setting.is_argument and not setting.within and len(_parts(setting.value, ":")) == 1
        for written, is_database in _spellings(setting.value, cwd, is_path=arguments_are_paths and is_whole):
            fixed, *pattern = re.split(r"[^/]*\*", NATIVE.slashed(NATIVE.from_url(written)), maxsplit=1)
            if fixed and fixed.isprintable() and "*" not in (path := absolute(fixed, cwd)) and DISK.is_local(path):
                yield NamedPath(path, "read" if pattern else "data" if is_database else _use(path, setting), setting)


def absolute(path: str, cwd: str) -> str:
    """An absolute path, or a path under `$workspace`. A path that climbs out of `$workspace` becomes `$workspace`."""
    path = NATIVE.plain(path) if path.startswith(WORKSPACE) else DISK.full(path, cwd)
    return path if NATIVE.is_absolute(path) or path.startswith(WORKSPACE) else WORKSPACE


def _parts(value: str, separators: str) -> list[str]:
    """On Windows, the colon after a drive's letter separates nothing."""
    parts: list[str] = []
    for part in re.split(f"[{separators}]", value):
        if parts and parts[-1].strip().isalpha() and NATIVE.is_absolute(joined := f"{parts[-1].strip()}:{part}"):
            parts[-1] = joined
        else:
            parts.append(part)
    return [part.strip() for part in parts]


def _spellings(value: str, cwd: str, *, is_path: bool) -> Iterator[tuple[str, bool]]:
    """Each path in a value, as written, and whether it is spelled as a database."""
    if _exists(value, cwd):
        yield value, False
    elif found := _DATABASE_URL.fullmatch(value):
        if ":memory:" not in value and (path := unquote(found[2])).strip("/"):
            yield _database_file(path, cwd) if found[1] else path, True
    elif value.lower().startswith("file:"):
        yield from ((unquote(url[1]), False) for each in value.split(",") if (url := _FILE_URL.fullmatch(each)))
    elif found := _SOCKET_URL.fullmatch(value):
        yield found[1] or found[2], False
    elif "://" not in value:
        parts = _parts(value, ",:;\n")
        if len(parts) == 1 and (is_path or (_DATA_FILE.search(value) and " " not in value)):
            yield value, False
        elif any(_is_plainly_a_path(part) for part in parts[:2]) or all(_exists(part, cwd) for part in parts):
            yield from ((part, False) for part in parts if _is_plainly_a_path(part) or _exists(part, cwd))


def _database_file(path: str, cwd: str) -> str:
    """`sqlite:///a/b.db` is /a/b.db to some servers, and a/b.db to those built on SQLAlchemy. What is there decides."""
    if path.startswith("//") or not path.startswith("/"):
        return path
    relative, folder = path[1:], os.path.dirname(path)
    if _is_plainly_a_path(relative) or (_exists(relative, cwd) and not os.path.exists(path)):
        return relative
    return path if os.path.exists(path) or (folder != "/" and _is_plainly_a_path(path)) else relative


def _is_plainly_a_path(text: str) -> bool:
    """A text such as /api/v1 is none, as it does not start at a folder of this machine."""
    start, _, rest = NATIVE.slashed(text).partition("/")
    if NATIVE.is_absolute(text):
        return bool(start) or DISK.is_folder("/" + rest.lstrip("/").partition("/")[0])  # a drive leaves no doubt
    return start in ("~", ".", "..", WORKSPACE)


def _exists(text: str, cwd: str) -> bool:
    return bool(text) and text.isprintable() and NATIVE.is_absolute(path := absolute(text, cwd)) and _is_there(path)


def _is_there(path: str) -> bool:
    return DISK.is_local(path) and os.path.exists(path)


def _use(path: str, setting: Setting) -> Use:
    if _KEY_FILE.search(path):
        return "read"
    if _DATA_FILE.search(path):
        return "data"
    if os.path.exists(path):
        return "unknown"
    if _DATA_NAME.search(setting.words):
        return "data" if os.path.splitext(path)[1] and not _FOLDER_NAME.search(setting.words) else "output"
    return "unknown"
