"""How Windows reads a path as text."""

import posixpath
import re
import unicodedata

from holdgate.system.paths.rules import BadPath, PathRules

# These match a path whose separators are `/`.
_DRIVE = re.compile(r"[A-Za-z]:")
_PREFIX = re.compile(r"(?://+[?.]|/\?\?)/+(?:(?P<unc>UNC/)|(?=[A-Z]:/))", re.IGNORECASE | re.ASCII)
_ROOT = re.compile(r"[A-Za-z]:/?|//+[^/]*(?:/+[^/]+)?/?|/|")
_ADMIN_SHARE = re.compile(r"\A//[^/]+/([a-z])\$(?:/|\Z)")  # any host's name may be one of this machine's
_SHELL_DRIVE = re.compile(r"(?:/(?:proc/)?cygdrive|/mnt)?/([A-Za-z])(?:/|\Z)")
_DEVICE = re.compile(r"(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[1-9¹²³]) *(?:\.|\Z)", re.IGNORECASE)
_WILDCARD = re.compile(r'[*?<>"|]')
_STARTS_A_PATH = re.compile(r"~?[/\\]|[A-Za-z]:\S")
_PROGRAM = re.compile(r"\.(?:exe|com|cmd|bat|ps1)\Z")
_SHORT_NAME = re.compile(r"(?=[^.]{1,8}(?:\.[^.]{1,3})?\Z)[^. ]*~\d+(?:\.|\Z)")
_EXAMPLE = r"such as C:\Users\ana\notes.txt"


class WindowsRules(PathRules):
    """A path has a drive, either slash separates, letter case is ignored, and much else is read away."""

    def check(self, text: str) -> None:
        path = self.slashed(text)
        if text.startswith("\\\\?\\") and self.is_absolute(text[4:]) and self.shown(self.plain(text)) == text[4:]:
            path = path[4:]  # as Rust's programs print every path; with nothing to tidy, the prefix changes nothing
        if self.is_remote(path):
            raise BadPath(f"names a network share or a device. Give a path that starts with a drive, {_EXAMPLE}")
        if _PREFIX.match(path):
            raise BadPath(f"has a prefix that changes how Windows reads it. Start it with the drive, {_EXAMPLE}")
        if path.startswith("/"):
            raise BadPath(f"has no drive, so it is not clear where it leads. Give the full path, {_EXAMPLE}")
        if _DRIVE.match(path) and not self.is_absolute(path):
            raise BadPath(f"has no slash after its drive, so it is relative. Give the full path, {_EXAMPLE}")
        for name in _split(path)[1].split("/"):
            _check_name(name)

    def slashed(self, text: str) -> str:
        return text.replace("\\", "/")

    def plain(self, text: str) -> str:
        root, rest = _split(_without_prefix(self.slashed(text)))
        names = (name if name in (".", "..") else name.partition(":")[0].rstrip(". ") for name in rest.split("/"))
        rest = "/".join(filter(None, names))
        if root.endswith("/"):
            return root + posixpath.normpath(f"/{rest}")[1:]
        return root + posixpath.normpath(rest)

    def join(self, folder: str, text: str) -> str:
        folder, text = self.slashed(folder), self.slashed(text)
        if not folder or self.is_absolute(text) or text.startswith("/??/"):
            return text
        root = _split(_without_prefix(folder))[0]
        if text.startswith("/"):
            return root.rstrip("/") + text
        if _DRIVE.match(text):  # it starts in the current folder of that drive
            return posixpath.join(folder if root[:2] == text[:2].upper() else f"{text[:2]}/", text[2:])
        return posixpath.join(folder, text)

    def is_absolute(self, text: str) -> bool:
        start = self.slashed(text[:3])
        return start.startswith("//") or (start[2:] == "/" and bool(_DRIVE.match(start)))

    def looks_like_path(self, value: object) -> bool:
        return isinstance(value, str) and bool(_STARTS_A_PATH.match(value))

    def is_remote(self, text: str) -> bool:
        return _without_prefix(self.slashed(text)).startswith("//")

    def is_opaque(self, text: str) -> bool:
        return self.is_remote(text) or any(map(is_short_name, self.plain(text).split("/")))

    def from_policy(self, text: str) -> str:
        path = _without_prefix(self.slashed(text))
        return path[0].upper() + path[1:] if _DRIVE.match(path) else path

    def from_url(self, path: str) -> str:
        return re.sub(r"\A/([A-Za-z])[:|](?=/|\Z)", r"\1:", path)

    def from_shell(self, word: str) -> str:
        found = _SHELL_DRIVE.match(word)  # Git Bash has /c, Cygwin /cygdrive/c, and WSL /mnt/c
        return f"{found[1].upper()}:/{word[found.end() :]}" if found else word

    def program(self, word: str) -> str:
        return _PROGRAM.sub("", super().program(word).rstrip(". "))

    def shown(self, path: str) -> str:
        return path.replace("/", "\\")

    def parent(self, path: str) -> str:
        root, rest = _split(self.slashed(path))
        return root + rest.rpartition("/")[0]

    def is_under(self, path: str, folder: str) -> bool:
        """`/` stands for everything, on whichever drive."""
        return folder == "/" or super().is_under(self.slashed(path), self.slashed(folder))

    def key(self, path: str) -> str:
        return _ADMIN_SHARE.sub(r"\1:/", self.fold_names(self.plain(path))) if path else ""

    def fold(self, path: str) -> str:
        return self.key(path)

    def aliases(self, path: str) -> tuple[str, ...]:
        """A pattern with no drive is tried on every drive."""
        key = self.key(path)
        return (key, key[2:]) if _DRIVE.match(key) else (key,)

    def fold_names(self, text: str) -> str:
        """NTFS compares capitals, by a table that is made with each volume. So this merges all that any table could."""
        if text.isascii():
            return text.lower()
        return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold().upper().casefold())


def is_short_name(name: str) -> bool:
    """Whether it has the form of the second, 8.3 name that a file can have, such as `PROGRA~1`."""
    return bool(_SHORT_NAME.match(name))


def is_device_name(name: str) -> bool:
    return bool(_DEVICE.match(name))


def _without_prefix(path: str) -> str:
    """`//?/C:/x` is `C:/x`, and `//?/UNC/host/share` is `//host/share`. Any other device keeps its two slashes."""
    while found := _PREFIX.match(path):
        path = "//" * bool(found["unc"]) + path[found.end() :]
    return f"//?/{path[4:]}" if path.startswith("/??/") else path


def _split(path: str) -> tuple[str, str]:
    """The root and the rest. A root is `C:/`, `//host/share/`, `/`, `C:` or nothing."""
    found = _ROOT.match(path)
    assert found
    root, rest = found[0], path[found.end() :]
    if root.startswith("//"):
        return "//" + "".join(f"{name}/" for name in root.split("/") if name), rest
    return root.upper(), rest


def _check_name(name: str) -> None:
    if ":" in name:
        raise BadPath('has a ":" in a name, which Windows takes for a stream of another file. Leave that part out')
    if name.endswith((".", " ")) and name not in (".", ".."):
        raise BadPath("has a name that ends in a dot or a space, which some programs drop. Leave that out")
    if is_device_name(name):
        raise BadPath("has a name such as CON or NUL, which Windows keeps for a device. Use another name")
    if _WILDCARD.search(name):
        raise BadPath('has one of * ? < > " |, which no name on Windows can have. Give the name in full')
