"""Looking up where a path leads. `DISK` is this machine's."""

import os
import re
import stat
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from holdgate.system.paths import LINUX, MACOS, NATIVE, WINDOWS, BadPath, Location, PathRules
from holdgate.system.paths.windows import is_device_name, is_short_name

if sys.platform == "win32":
    from holdgate.system import win32

MAX_PATH = 4096
_CONTROL = re.compile(r"[\x00-\x1f\ud800-\udfff]")
_MOST_LINKS = 63  # as many as Windows follows
_JUNCTION = 0xA0000003  # the reparse tag
_LOOP = "//./loop"  # a device, so that nothing looks at it
_BY_SHORT_NAME = "has a short name such as NOTES~1, which could stand for any file. Give the long name"
_RELATIVE = "is relative, so it is not clear where it leads. Give the full path"
_OF_WINDOWS = r"is a Windows path, and this server does not run on Windows. In WSL, C:\notes is /mnt/c/notes"
_ON_A_SHARE = "is on a network share or a device, or leads to one. Map the share to a drive, and use that"


class Disk:
    """Linux's files. The other systems override what differs."""

    rules: PathRules = LINUX

    def locate(self, text: str, base: str = "") -> Location:
        """Where an argument leads. A relative one starts at `base`. Raises `BadPath` unless that is certain."""
        if _is_no_path(text):
            raise BadPath(f"is longer than {MAX_PATH:,} characters, or holds a control character")
        self.rules.check(text := self.with_home(text))
        if not self.rules.is_absolute(text):
            self.rules.check(base := self.with_home(base))
            if not self.rules.is_absolute(text := self.rules.join(base, text)):
                raise BadPath(_OF_WINDOWS if WINDOWS.is_absolute(text) else _RELATIVE)
        at = self._look_up(text)
        if at.doubt:
            raise BadPath(at.doubt)
        if ".." in text and self.real(at.spelled) != at.real:
            raise BadPath('has ".." after a link, which programs read in different ways')
        return at

    def locate_if_path(self, text: str, base: str) -> Location | None:
        """For an argument that only looks like a path. An ambiguous one gets a `doubt`, and a non-path gets None."""
        try:
            return self.locate(text)
        except BadPath as error:
            return None if _is_no_path(text) else self._in_doubt(self.with_home(text), base, str(error))

    def guess(self, text: str, base: str) -> Location:
        """The likeliest reading, however the text is spelled. It has a `doubt` only if there is no such reading."""
        return self._look_up(self.rules.join(base, text))

    def has_moved(self, at: Location) -> bool:
        """Whether a path leads somewhere else than it did."""
        return bool(at.looked_up) and self.real(at.looked_up) != at.real

    def from_shell(self, word: str, folder: str) -> str:
        """The path that a word stands for, in a shell that is in `folder`."""
        return self.rules.join(folder, self.rules.from_shell(os.path.expanduser(self.with_home(word))))

    def real(self, path: str) -> str:
        """The real form. The part of the path that does not exist stays as it is."""
        return os.path.realpath(path)

    def many_real(self) -> Callable[[str], str]:
        """`real` for many paths at one moment. It looks only once at each folder that they share."""

        @cache
        def real(path: str) -> str:
            folder, name = os.path.split(path)
            if name in ("", ".", "..") or not folder:
                return os.path.realpath(path)
            inside = os.path.join(real(folder), name)
            return os.path.realpath(inside) if os.path.islink(inside) else inside

        return real

    def respelled(self, folder: str) -> str:
        """A process's working folder, spelled as real paths are. Some clients start one in `c:\\users`."""
        return folder

    def full(self, text: str, base: str) -> str:
        """The plain form of a path that a user wrote in their settings, which may start with `~` or at `base`."""
        return self.rules.plain(self.rules.join(base, os.path.expanduser(self.with_home(text))))

    def home(self) -> str:
        return self.rules.slashed(os.path.expanduser("~"))

    def with_home(self, text: str) -> str:
        return (self.home().rstrip("/") + text[1:] or "/") if self.rules.starts_at_home(text) else text

    def is_local(self, path: str) -> bool:
        """Whether the path can be looked at without contacting a machine that it, or a link in it, names."""
        return True

    def exists(self, path: str) -> bool:
        """A broken link exists."""
        return self.is_local(path) and os.path.lexists(path)

    def is_folder(self, path: str) -> bool:
        return self.is_local(path) and os.path.isdir(path)

    def is_file(self, path: str) -> bool:
        return self.is_local(path) and os.path.isfile(path)

    def is_link(self, path: str) -> bool:
        return os.path.islink(path)

    def _look_up(self, path: str) -> Location:
        real = self.real(path)
        doubt = _BY_SHORT_NAME if "~" in real and self._has_short_name(real) else ""
        return Location(self.rules, self.rules.plain(path), real, self.is_folder(real), doubt=doubt, looked_up=path)

    def _has_short_name(self, real: str) -> bool:
        """On a Windows drive, as in WSL, `SSH~1` opens `.ssh`. No folder lists such a name, and `realpath` keeps it."""
        rules = self.rules
        short = (each for each in (real, *rules.parents(real)) if is_short_name(rules.name(each)) and self.exists(each))
        try:
            return any(rules.name(each) not in os.listdir(rules.parent(each)) for each in short)
        except OSError:
            return True

    def _in_doubt(self, text: str, base: str, doubt: str) -> Location | None:
        return replace(self.guess(text, base), doubt=doubt)


class _CaselessDisk(Disk):
    def respelled(self, folder: str) -> str:
        return folder and self.real(folder)

    def _has_short_name(self, real: str) -> bool:
        return False  # `real` has each name as it is stored


class MacDisk(_CaselessDisk):
    rules = MACOS

    def real(self, path: str) -> str:
        path = self._followed(path)
        there = next((each for each in (path, *self.rules.parents(path)) if self.exists(each)), "/")
        return self.rules.plain(f"{self._as_stored(there)}/{path[len(there) :]}")

    def many_real(self) -> Callable[[str], str]:
        return cache(self.real)

    def _look_up(self, path: str) -> Location:
        at = super()._look_up(path)
        is_opaque = self.rules.is_opaque(path) or self.rules.is_opaque(at.real)
        return (
            replace(at, doubt="leads through one of macOS's special folders. Give its usual path") if is_opaque else at
        )

    def _followed(self, path: str) -> str:
        return os.path.realpath(path)

    def _as_stored(self, path: str) -> str:
        """Apple's `realpath` asks the volume for each name (ATTR_CMN_NAME). Python's keeps the spelling it is given."""
        import ctypes

        found, realpath = ctypes.create_string_buffer(MAX_PATH), ctypes.CDLL(None).realpath
        realpath.restype = ctypes.c_char_p
        return os.fsdecode(realpath(os.fsencode(path), found) or path)


class WindowsDisk(_CaselessDisk):
    """Windows signs in to any host that a path names, even to see whether the file is there. So this never asks."""

    rules = WINDOWS

    def locate(self, text: str, base: str = "") -> Location:
        at = super().locate(text, base)
        if any(map(is_short_name, at.real.split("/"))) and any(map(is_short_name, self._walk(at.real)[1])):
            raise BadPath(_BY_SHORT_NAME)
        return at

    def real(self, path: str) -> str:
        if path == "/":  # which stands for everything
            return path
        there, missing = self._walk(path)
        if not self.rules.is_remote(there):
            there = self._stored(there)
        return self.rules.plain("/".join([there, *missing]))

    def many_real(self) -> Callable[[str], str]:
        @cache
        def real(path: str) -> str:
            if (plain := self.rules.plain(path))[1:3] != ":/" or self.rules.is_root(plain):
                return self.real(path)
            inside = self.rules.join(real(self.rules.parent(plain)), self.rules.name(plain))
            if self.rules.is_remote(inside) or (target := self._link_at(inside)) is None:
                return inside
            return self.real(inside) if target else self._stored(inside)

        return real

    def has_moved(self, at: Location) -> bool:
        spelled, real = at.also or (at.spelled, at.real)
        return self.rules.is_absolute(spelled) and self.real(spelled) != real

    def full(self, text: str, base: str) -> str:
        return text if text == "/" else super().full(text, base)

    def is_local(self, path: str) -> bool:
        return not self.rules.is_remote(self._walk(path)[0])

    def is_link(self, path: str) -> bool:
        return self.is_local(self.rules.parent(path)) and bool(self._link_at(path))

    def _look_up(self, path: str) -> Location:
        at = super()._look_up(path)
        doubt = (
            "leads through too many links"
            if at.real.startswith(_LOOP)
            else _ON_A_SHARE
            if self.rules.is_remote(at.real)
            else ""
        )
        return replace(at, spelled=self._with_long_names(at.spelled), doubt=doubt)

    def _in_doubt(self, text: str, base: str, doubt: str) -> Location | None:
        """With no drive, it may be no file at all, as `/api/users` is not. Only a rule with no drive can allow it."""
        at = self.guess(text, base)
        if at.doubt or not self.rules.slashed(text).startswith("/") or self.rules.is_opaque(text):
            return replace(at, doubt=doubt)
        as_text = LINUX.plain(self.rules.slashed(text))
        return Location(self.rules, as_text, as_text, also=(at.spelled, at.real))

    def _walk(self, path: str) -> tuple[str, list[str]]:
        """The part that exists, with its links followed, and the names after it. It stops at a network share."""
        if not (self.rules.is_absolute(path) or self.rules.is_remote(path)):
            path = self.rules.join(self._current_folder(), path)
        path = self.rules.plain(path)
        for _ in range(_MOST_LINKS):
            if self.rules.is_remote(path):
                return path, []
            there, names = path[:3], path[3:].split("/")
            for at, name in enumerate(names):
                inside = f"{there.rstrip('/')}/{name}"
                if is_device_name(name) or (target := self._link_at(inside)) is None:
                    return there, names[at:]
                if target:
                    path = self.rules.plain("/".join([self.rules.join(there, target), *names[at + 1 :]]))
                    break
                there = inside
            else:
                return there, []
        return _LOOP, []

    def _stored(self, path: str) -> str:
        """A mapped drive keeps its letter, since its share's own name is refused."""
        stored = self.rules.plain(self._as_stored(path))
        if not self.rules.is_remote(stored):
            return stored
        share = self.rules.plain(self._as_stored(path[:3]))
        return self.rules.plain(path[:3] + stored[len(share) :]) if self.rules.is_under(stored, share) else stored

    def _with_long_names(self, path: str) -> str:
        """`PROGRA~1` becomes `Program Files`, and a link stays a link."""
        names = path.split("/") if self.rules.is_absolute(path) else [path]
        for at, name in enumerate(names):
            if "~" in name and self.is_local(folder := "/".join(names[:at]) + "/"):
                names[at] = self._long_name(folder + name) or name
        return "/".join(names)

    def _current_folder(self) -> str:
        return os.getcwd()

    def _link_at(self, path: str) -> str | None:
        """Where a symbolic link or junction points. It is empty for any other file, and None if nothing is there."""
        try:
            if sys.platform == "win32" and not win32.may_be_link(path):  # far quicker than `lstat`, which opens it
                return ""
            status = os.lstat(path)
            is_link = stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION
            target = os.readlink(path) if is_link else ""
        except (OSError, ValueError):
            return None
        return "" if target.startswith("\\\\?\\Volume{") else target  # a local volume that is mounted on a folder

    def _as_stored(self, path: str) -> str:
        return os.path.realpath(path)

    def _long_name(self, path: str) -> str:
        import ctypes

        found = ctypes.create_unicode_buffer(1 << 15)
        ctypes.CDLL("kernel32").GetLongPathNameW(self.rules.shown(path), found, len(found))
        return self.rules.name(found.value)


def _is_no_path(text: str) -> bool:
    return len(text) > MAX_PATH or bool(_CONTROL.search(text))


DISK: Disk = {MACOS: MacDisk, WINDOWS: WindowsDisk}.get(NATIVE, Disk)()
