"""Looking up where a path leads. `DISK` is this machine's."""

import ctypes
import os
import re
import stat
from dataclasses import replace

from holdgate.system.paths import LINUX, MACOS, NATIVE, WINDOWS, BadPath, Location, PathRules

MAX_PATH = 4096
_CONTROL = re.compile(r"[\x00-\x1f\ud800-\udfff]")
_MOST_LINKS = 63  # as many as Windows follows
_JUNCTION = 0xA0000003  # the reparse tag
_SHORT_NAME = re.compile(r"(?=[^.]{1,8}(?:\.[^.]{1,3})?\Z)[^. ]*~\d+(?:\.|\Z)")


class Disk:
    """Linux's files. The other systems override what differs."""

    rules: PathRules = LINUX

    def locate(self, text: str, base: str = "") -> Location:
        """Where an argument leads. A relative one starts at `base`. Raises `BadPath` unless that is certain."""
        if len(text) > MAX_PATH or _CONTROL.search(text):
            raise BadPath(f"is longer than {MAX_PATH:,} characters, or holds a control character")
        self.rules.check(text := self.with_home(text))
        if not self.rules.is_absolute(text):
            self.rules.check(base := self.with_home(base))
            if not self.rules.is_absolute(text := self.rules.join(base, text)):
                raise BadPath("is relative, so it is not clear where it leads. Give the full path")
        at = self._look_up(text)
        if at.doubt:
            raise BadPath(at.doubt)
        if ".." in text and self.real(at.spelled) != at.real:
            raise BadPath('has ".." after a link, which programs read in different ways')
        return at

    def guess(self, text: str, base: str) -> Location:
        """Where a word most likely leads, for one that cannot be refused since it may be no path at all."""
        return self._look_up(self.rules.join(base, text))

    def real(self, path: str) -> str:
        """The real form. The part of the path that does not exist stays as it is."""
        return os.path.realpath(path)

    def full(self, text: str, base: str) -> str:
        """The plain form of a path that a user wrote in their settings, which may start with `~` or at `base`."""
        return self.rules.plain(self.rules.join(base, os.path.expanduser(self.with_home(text))))

    def home(self) -> str:
        return self.rules.slashed(os.path.expanduser("~"))

    def with_home(self, text: str) -> str:
        return (self.home().rstrip("/") + text[1:] or "/") if self.rules.starts_at_home(text) else text

    def roots(self) -> list[str]:
        """The folders that hold everything."""
        return ["/"]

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

    def _look_up(self, path: str) -> Location:
        return Location(self.rules, self.rules.plain(path), real := self.real(path), self.is_folder(real))


class MacDisk(Disk):
    rules = MACOS

    def real(self, path: str) -> str:
        path = self._followed(path)
        there = next((each for each in (path, *self.rules.parents(path)) if self.exists(each)), "/")
        return self.rules.plain(f"{self._as_stored(there)}/{path[len(there) :]}")

    def _look_up(self, path: str) -> Location:
        at = super()._look_up(path)
        try:
            self.rules.check(path)
            self.rules.check(at.real)  # a link can lead to such a spelling
        except BadPath as error:
            return replace(at, doubt=str(error))
        return at

    def _followed(self, path: str) -> str:
        return os.path.realpath(path)

    def _as_stored(self, path: str) -> str:
        """The C library's `realpath` asks the volume for each name, while Python's keeps the spelling it was given."""
        found, realpath = ctypes.create_string_buffer(MAX_PATH), ctypes.CDLL(None).realpath
        realpath.restype = ctypes.c_char_p
        return os.fsdecode(realpath(os.fsencode(path), found) or path)


class WindowsDisk(Disk):
    """Windows signs in to any host that a path names, even to see whether the file is there. So this never asks."""

    rules = WINDOWS

    def real(self, path: str) -> str:
        there, missing = self._walk(path)
        if not self.rules.is_remote(there):
            there = self._stored(there)
        return self.rules.plain("/".join([there, *missing]))

    def roots(self) -> list[str]:
        return [f"{letter}:/" for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ"]

    def is_local(self, path: str) -> bool:
        return not self.rules.is_remote(self._walk(path)[0])

    def _look_up(self, path: str) -> Location:
        at = super()._look_up(path)
        at = replace(at, spelled=self._with_long_names(at.spelled))
        if self.rules.is_remote(at.real):
            doubt = "is on a network share or a device, or leads to one. Map the share to a drive, and use that"
        elif any(_SHORT_NAME.match(name) for name in self._walk(path)[1]):
            doubt = "has a short name such as NOTES~1, which could come to stand for any file. Give the long name"
        else:
            return at
        return replace(at, doubt=doubt)

    def _walk(self, path: str) -> tuple[str, list[str]]:
        """The part that exists, with its links followed, and the names after it. It stops at a network share."""
        if not (self.rules.is_absolute(path) or self.rules.is_remote(path)):
            path = self.rules.join(os.getcwd(), path)
        path = self.rules.plain(path)
        for _ in range(_MOST_LINKS):
            if self.rules.is_remote(path):
                return path, []
            there, names = path[:3], path[3:].split("/")
            for at, name in enumerate(names):
                if (target := self._link_at(inside := f"{there.rstrip('/')}/{name}")) is None:
                    return there, names[at:]
                if target:
                    path = self.rules.plain("/".join([self.rules.join(there, target), *names[at + 1 :]]))
                    break
                there = inside
            else:
                return there, []
        return "//./too many links", []

    def _stored(self, path: str) -> str:
        """A mapped drive keeps its letter, since its share's own name is refused."""
        stored = self.rules.plain(self._as_stored(path))
        if not self.rules.is_remote(stored):
            return stored
        share = self.rules.plain(self._as_stored(path[:3]))
        return path[:3] + stored[len(share) :] if self.rules.is_under(stored, share) else stored

    def _with_long_names(self, path: str) -> str:
        """`PROGRA~1` becomes `Program Files`, and a link stays a link."""
        names = path.split("/")
        for at, name in enumerate(names):
            if _SHORT_NAME.match(name) and self.is_local(folder := "/".join(names[:at]) + "/"):
                names[at] = self._long_name(folder + name) or name
        return "/".join(names)

    def _link_at(self, path: str) -> str | None:
        """Where a symbolic link or junction points. It is empty for any other file, and None if nothing is there."""
        try:
            status = os.lstat(path)
            is_link = stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION
            target = os.readlink(path) if is_link else ""
        except (OSError, ValueError):
            return None
        return "" if target.startswith("\\\\?\\Volume{") else target  # a local volume that is mounted on a folder

    def _as_stored(self, path: str) -> str:
        return os.path.realpath(path)

    def _long_name(self, path: str) -> str:
        found = ctypes.create_unicode_buffer(1 << 15)
        ctypes.CDLL("kernel32").GetLongPathNameW(f"\\\\?\\{self.rules.shown(path)}", found, len(found))
        return self.rules.name(found.value)


DISK: Disk = {MACOS: MacDisk, WINDOWS: WindowsDisk}.get(NATIVE, Disk)()
