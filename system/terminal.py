"""This process's standard streams."""

import io
import os
import sys

from holdgate.system import IS_WINDOWS


def is_terminal(fd: int = 0) -> bool:
    """Whether a person can type there. On Windows `isatty` is no proof, because it is also true of NUL."""
    if sys.platform == "win32":
        from holdgate.system import win32

        return os.isatty(fd) and win32.is_console(fd)
    return os.isatty(fd)


def use_utf8() -> None:
    """On Windows, text that goes to a pipe or a file would be in a code page that lacks most characters."""
    for stream in (sys.stdin, sys.stdout, sys.stderr) if IS_WINDOWS else ():
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
