"""Windows, as a program in WSL (the Windows Subsystem for Linux) sees it."""

import os
import shutil
import subprocess
from functools import cache

from holdgate.system import IS_LINUX

_CMD = r"C:\Windows\System32\cmd.exe"
_SECONDS = 20


def distribution() -> str:
    """The name of the Linux distribution that this runs in. Empty outside WSL."""
    return os.environ.get("WSL_DISTRO_NAME", "") if IS_LINUX else ""


@cache
def windows_variables() -> dict[str, str]:
    """The Windows user's environment, with each name in capitals. Raises `OSError`."""
    cmd = shutil.which("cmd.exe") or linux_path(_CMD)
    lines = _output([cmd, "/d", "/u", "/c", "set"]).decode("utf-16-le", errors="replace").split("\r\n")
    return {name.upper(): value for name, _, value in (line.partition("=") for line in lines) if name and value}


@cache
def linux_path(path: str) -> str:
    r"""`C:\notes` is usually `/mnt/c/notes`. Raises `OSError` if WSL has not mounted that place."""
    return os.fsdecode(_output(["wslpath", "-u", path])).removesuffix("\n")


def is_on_a_drive(path: str) -> bool:
    """Whether a Linux path lies among Windows' drives. WSL puts Windows' own programs on PATH, from there."""
    drives = os.path.dirname(linux_path("C:\\").rstrip("/"))
    first, _, _ = os.path.relpath(os.path.realpath(path), drives).partition("/")
    return len(first) == 1 and first.isalpha()


def _output(argv: list[str]) -> bytes:
    try:
        return subprocess.run(argv, cwd="/", input=b"", capture_output=True, timeout=_SECONDS, check=True).stdout
    except subprocess.SubprocessError:
        raise OSError(f"{os.path.basename(argv[0])} gave no answer") from None
