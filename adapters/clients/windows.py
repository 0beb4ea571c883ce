"""How an entry is written on Windows: behind `cmd /c`, and with variables such as `%APPDATA%`."""

import re
from collections.abc import Mapping

from holdgate.system import commands
from holdgate.system.paths import WINDOWS

# An entry cannot hold a NUL, so a name between two stands for a variable that the gateway will inherit from its client.
INHERITED = r"\x00(?P<inherited>\w+)\x00"
FOLDER_VARIABLES = (
    *("USERPROFILE", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP", "ONEDRIVE"),
    *("PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)", "SYSTEMDRIVE", "SYSTEMROOT", "WINDIR"),
)

_PERCENT = re.compile(r"%([A-Za-z_]\w*(?:\(x86\))?)%", re.IGNORECASE)
_ESCAPED = re.compile(r"\^([&|<>^])")


def inside_cmd(words: list[str]) -> list[str] | None:
    """The program and arguments in `cmd /c ...`. None for any other command, and for a script such as `cd a && b`.

    People write `^&` to get `&` past cmd.exe. In a word with a space, which a client puts in quotes, `^` is plain text.
    """
    inside = commands.without_cmd(words)
    return None if inside == words else [word if " " in word else _ESCAPED.sub(r"\1", word) for word in inside]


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
