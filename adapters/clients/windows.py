"""How an entry is written on Windows: behind `cmd /c`, and with variables such as `%APPDATA%`."""

import re
from collections.abc import Mapping

from holdgate.system.paths import WINDOWS
from holdgate.system.program_names import program_name

# An entry cannot hold a NUL, so a name between two stands for a variable that the gateway will inherit from its client.
INHERITED = r"\x00(?P<inherited>\w+)\x00"
FOLDER_VARIABLES = (
    *("USERPROFILE", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP", "ONEDRIVE"),
    *("PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)", "SYSTEMDRIVE", "SYSTEMROOT", "WINDIR"),
)

_PERCENT = re.compile(r"%([A-Za-z_]\w*(?:\(x86\))?)%", re.IGNORECASE)
_WORD = re.compile(r'(?:"[^"]*"|[^\s"])+')
_PROGRAM_ALONE = re.compile(r"[A-Z]:[^:]+\.(?:exe|cmd|bat)", re.IGNORECASE)
_SCRIPT_SYNTAX = re.compile(r"[&|<>^]")


def words_of(line: str) -> list[str] | None:
    """A backslash is no escape here. None if a quote is not closed."""
    return None if line.count('"') % 2 else [word.replace('"', "") for word in _WORD.findall(line)]


def inside_cmd(words: list[str]) -> list[str] | None:
    """The program and arguments in `cmd /c ...`. None for any other command, and for a script such as `cd a && b`."""
    if not words or program_name(words[0]).lower() != "cmd":
        return None
    rest = words[1:]
    while rest and rest[0].lower() in ("/d", "/s", "/q"):
        del rest[0]
    if len(rest) < 2 or rest.pop(0).lower() != "/c":
        return None
    is_line = len(rest) == 1 and not _PROGRAM_ALONE.fullmatch(rest[0])
    # A client puts quotes around a word that has a space, and cmd.exe takes what is in quotes as text.
    bare = re.sub(r'"[^"]*"', "", rest[0]) if is_line else " ".join(word for word in rest if " " not in word)
    return None if _SCRIPT_SYNTAX.search(bare) else (words_of(rest[0]) or None) if is_line else rest


def with_percents(text: str, own: Mapping[str, str], inherited: Mapping[str, str]) -> str:
    """Read each `%NAME%` as cmd.exe does, which leaves it alone unless it is set: `caf%C3%A9` has no variable.

    `own` is the entry's variables, and `inherited` the user's. Of the user's, only a folder is filled in now.
    """
    own = {name.upper(): value for name, value in own.items()}

    def value_of(found: re.Match[str]) -> str:
        if (name := found[1].upper()) in own:
            return own[name]
        if name not in inherited:
            return found[0]
        is_folder = name in FOLDER_VARIABLES or WINDOWS.is_absolute(inherited[name])
        return inherited[name] if is_folder else f"\0{name}\0"

    return _PERCENT.sub(value_of, text)
