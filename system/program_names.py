"""The name by which people know a program, whichever system's path or file ending it is written with."""

from holdgate.system import IS_WINDOWS
from holdgate.system.paths import WINDOWS


def program_name(word: str) -> str:
    r"""`/usr/bin/npx` and `C:\nodejs\NPX.cmd` are both `npx`."""
    name = WINDOWS.name(word)
    stem, _, ending = name.lower().rpartition(".")
    return stem if stem and ending in ("exe", "cmd", "bat", "com") else name.lower() if IS_WINDOWS else name
