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

    def is_opaque(self, text: str) -> bool:
        """Whether it could be any file, for all that its text says, even where there are no links."""
        return False

    def from_policy(self, text: str) -> str:
        """A path or glob from a rule, in the spelling that real paths have."""
        return text

    def from_url(self, path: str) -> str:
        """The path that the decoded path of a `file:` URL stands for."""
        return path

    def from_shell(self, word: str) -> str:
        """The path that a word of a POSIX shell stands for."""
        return word

    def program(self, word: str) -> str:
        """The name of the program that a command's first word runs."""
        return self.name(word).lower()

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
        return bool(path) and self.parent(path) == self.slashed(path)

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

    def aliases(self, path: str) -> tuple[str, ...]:
        """The folded spellings that a pattern may have been written for, apart from the path's own."""
        return ()


# Each of these folders is also at /System/Volumes/Data, through a firmlink: see /usr/share/firmlinks.
_FIRMLINKS = "AppleInternal|Applications|Library|System/Library|Users|Volumes|cores|opt|pkg|private|usr"
_FIRMLINK = re.compile(rf"\A/System/Volumes/Data(?=/(?:{_FIRMLINKS})(?:/|\Z))", re.IGNORECASE)
_IN_PRIVATE = re.compile(r"/(?:etc|tmp|var)(?:/|\Z)")  # each is a link into /private
_FORK = re.compile(r"/\.\.namedfork(?:/.*)?\Z", re.IGNORECASE | re.DOTALL)
_BY_NUMBER = re.compile(r"/\.(?:vol|file|nofollow|resolve)(?:/|\Z)")
_INVISIBLE = dict.fromkeys((*range(0x200C, 0x2010), *range(0x202A, 0x202F), *range(0x206A, 0x2070), 0xFEFF))  # to HFS+


class MacRules(PathRules):
    """The usual volume ignores letter case and how accents are encoded, and some folders are in two places."""

    def check(self, text: str) -> None:
        if _FORK.search(self.fold_names(f"/{text}")):
            raise BadPath('names a fork of a file. Leave out "/..namedfork" and what follows it')
        if self.is_opaque(text):
            raise BadPath("goes through one of macOS's special folders. Give the file's usual path, such as /Users/...")

    def plain(self, text: str) -> str:
        return _FIRMLINK.sub("", _FORK.sub("", super().plain(text))) or "/"

    def is_opaque(self, text: str) -> bool:
        return bool(_BY_NUMBER.match(self.key(text)))

    def key(self, path: str) -> str:
        folded = path and self.plain(self.fold_names(path))
        return f"/private{folded}" if _IN_PRIVATE.match(folded) else folded

    def fold(self, path: str) -> str:
        return self.key(path)

    def aliases(self, path: str) -> tuple[str, ...]:
        short = (key := self.key(path)).removeprefix("/private")
        return (key, short) if _IN_PRIVATE.match(short) else (key,)

    def fold_names(self, text: str) -> str:
        if text.isascii():
            return text.lower()
        return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text.translate(_INVISIBLE)).casefold())
