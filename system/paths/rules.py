"""How Linux and macOS read a path as text."""

import posixpath
import re
import unicodedata
from collections.abc import Iterable, Iterator


class BadPath(ValueError):
    """A path that programs could read in different ways. The message completes "The path ...", with no full stop."""


class PathRules:
    """Linux's rules, where a name is its bytes. The other systems override what differs."""

    # Reading what a person, a model or the system wrote.

    def check(self, text: str) -> None:
        """Raise `BadPath` if this spelling is ambiguous."""

    def slashed(self, text: str) -> str:
        """With `/` for each separator, and no other change."""
        return text

    def plain(self, text: str) -> str:
        """The plain form. For a spelling that `check` refuses, it is the likeliest reading."""
        path = posixpath.normpath(text)
        return path[1:] if path.startswith("//") else path

    def join(self, folder: str, text: str) -> str:
        """`text` as read from inside `folder`. It keeps `..`, whose meaning a link can change."""
        return posixpath.join(folder, text)

    def is_absolute(self, text: str) -> bool:
        return text.startswith("/")

    def starts_at_home(self, text: str) -> bool:
        return self.slashed(text[:2]) in ("~", "~/")

    def looks_like_path(self, value: object) -> bool:
        """Whether a value starts as a path does, and not in some current folder."""
        return isinstance(value, str) and value.startswith(("/", "~/"))

    def is_remote(self, text: str) -> bool:
        """Whether merely looking at the path could contact another machine, or open a device."""
        return False

    def from_url(self, path: str) -> str:
        """The path that the decoded path of a `file:` URL stands for."""
        return path

    def from_shell(self, word: str) -> str:
        """The path that a word of a POSIX shell stands for."""
        return word

    def shown(self, path: str) -> str:
        """As people on this system write it."""
        return path

    # Taking a plain path apart.

    def parent(self, path: str) -> str:
        """A root is its own parent."""
        return posixpath.dirname(path)

    def parents(self, path: str) -> Iterator[str]:
        while (parent := self.parent(path)) != path:
            yield (path := parent)

    def name(self, path: str) -> str:
        return self.slashed(path).rpartition("/")[2]

    def is_root(self, path: str) -> bool:
        return self.is_absolute(path) and self.parent(path) == self.slashed(path)

    # Comparing, in order to allow: the answer is yes only if it is sure.

    def is_under(self, path: str, folder: str) -> bool:
        """A folder is under itself."""
        return path == folder or path.startswith(folder.rstrip("/") + "/")

    def deepest(self, path: str, folders: Iterable[str]) -> str | None:
        """The innermost of the folders that hold `path`."""
        return max((folder for folder in folders if self.is_under(path, folder)), key=len, default=None)

    # Comparing, in order to refuse: the answer is no only if it is sure.

    def key(self, path: str) -> str:
        """The same for all spellings that this system may take for one file, links apart."""
        return path

    def may_be_under(self, path: str, folder: str) -> bool:
        return self.is_under(self.key(path), self.key(folder))

    def fold(self, path: str) -> str:
        """A key that ignores case and accents' encoding even on Linux, where some file systems and servers do."""
        return self.fold_names(path)

    def fold_names(self, text: str) -> str:
        """The part of `fold` that is about letters, for a text that is no path, such as a glob."""
        return unicodedata.normalize("NFC", text).casefold()


# Each of these folders is also at /System/Volumes/Data, through a firmlink: see /usr/share/firmlinks.
_FIRMLINK = re.compile(
    r"\A/System/Volumes/Data(?=/(?:Applications|Library|Users|Volumes|cores|opt|private|usr/local)(?:/|\Z))"
)
_FOLDED_ALIAS = re.compile(r"\A(?:/system/volumes/data(?=/|\Z))?(?:/private(?=/(?:etc|tmp|var)(?:/|\Z)))?")
_BY_NUMBER = re.compile(r"/\.(?:vol|file|nofollow|resolve)(?:/|\Z)")
_INVISIBLE = dict.fromkeys((*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF))  # to HFS+


class MacRules(PathRules):
    """The usual volume ignores letter case and how accents are encoded, and some folders are in two places."""

    def check(self, text: str) -> None:
        folded = self.fold_names(text)
        if "/..namedfork/" in f"/{folded}/":
            raise BadPath('names a fork of a file. Leave out "/..namedfork" and what follows it')
        if _BY_NUMBER.match(self.key(text)):
            raise BadPath("goes through one of macOS's special folders. Give the file's usual path, such as /Users/...")

    def plain(self, text: str) -> str:
        return _FIRMLINK.sub("", super().plain(text))

    def key(self, path: str) -> str:
        folded = self.fold_names(path).partition("/..namedfork/")[0]
        return (_FOLDED_ALIAS.sub("", super().plain(folded)) or "/") if folded else ""

    def fold(self, path: str) -> str:
        return self.key(path)

    def fold_names(self, text: str) -> str:
        if text.isascii():
            return text.lower()
        return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text.translate(_INVISIBLE)).casefold())
