"""Paths, as each operating system reads them. docs/reference/paths.md has the rules for users.

- *Rules* (`rules.py`, `windows.py`) are one system's way of reading a path as text. They do no I/O.
- A *disk* (`disk.py`) has rules, and can also say where a path really leads.
- A *location* is a path argument that a disk has looked up. The security checks take locations, never raw arguments.
- The *plain* form of a path has no `.`, `..` or repeated slash. Its separator is `/` on every system: `C:/notes/a.txt`.
- The *real* form is plain, has every link followed, and spells each name as the disk stores it.
- A path's *key* is the same for all spellings that may be one file.

Doubt always falls towards refusing. Whatever allows compares real forms exactly, with `is_under`, which is right on a
case-sensitive volume too. Whatever refuses, asks or waits compares keys, with `may_be_under` or `fold`.

This module exports the pure part alone, so `policy` and `model` may import it.
"""

import sys

from holdgate.system.paths.location import Location
from holdgate.system.paths.rules import BadPath, MacRules, PathRules
from holdgate.system.paths.windows import WindowsRules

__all__ = ["LINUX", "MACOS", "NATIVE", "WINDOWS", "BadPath", "Location", "PathRules"]

LINUX, MACOS, WINDOWS = PathRules(), MacRules(), WindowsRules()
NATIVE: PathRules = {"darwin": MACOS, "win32": WINDOWS}.get(sys.platform, LINUX)
