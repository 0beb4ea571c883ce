"""Where each system keeps a user's folders, and Holdgate's."""

import os
import sys

from holdgate.system import IS_LINUX, IS_MACOS, IS_WINDOWS

_MAC_APPS = ("Library", "Application Support")
_PROGRAM_FILES = "905E63B6-C1BF-494E-B29C-65B732D3D21A"

# Holdgate's own folders below the home folder, unless a variable moves them. On Windows they are not in AppData: a
# program that a Store app starts, as Claude Desktop starts a gateway, may be given that app's private copy of AppData.
USUAL_CONFIG = (*(_MAC_APPS if IS_MACOS else (".config",)), "holdgate")
USUAL_STATE = (*(_MAC_APPS if IS_MACOS else (".local", "state")), "holdgate")


def home() -> str:
    return os.path.expanduser("~")


def config() -> str:
    """The folder of Holdgate's policy."""
    return _holdgates("XDG_CONFIG_HOME", USUAL_CONFIG)


def state() -> str:
    """The folder of Holdgate's database, unless HOLDGATE_HOME names another."""
    return _holdgates("XDG_STATE_HOME", USUAL_STATE)


def app_settings() -> str:
    """Where desktop apps keep settings: `~/.config`, `~/Library/Application Support`, or `%APPDATA%`."""
    if IS_WINDOWS:
        return _variable("APPDATA") or os.path.join(home(), "AppData", "Roaming")
    return os.path.join(home(), *_MAC_APPS) if IS_MACOS else _variable("XDG_CONFIG_HOME") or f"{home()}/.config"


def app_data() -> str:
    """Where they keep their data: `~/.local/share`, `~/Library/Application Support`, or `%LOCALAPPDATA%`."""
    if IS_WINDOWS:
        return _variable("LOCALAPPDATA") or os.path.join(home(), "AppData", "Local")
    return os.path.join(home(), *_MAC_APPS) if IS_MACOS else _variable("XDG_DATA_HOME") or f"{home()}/.local/share"


def administrators() -> str:
    """Where only an administrator can put settings: `/etc`, `/Library/Application Support`, or `C:\\Program Files`.

    Any user can make a folder in `C:\\ProgramData`, so that will not do.
    """
    if sys.platform == "win32":
        from holdgate.system import win32

        return win32.known_folder(_PROGRAM_FILES)
    return "/Library/Application Support" if IS_MACOS else "/etc"


def managed() -> str:
    """The folder of an organization's managed policy."""
    return os.path.join(administrators(), "holdgate" if IS_LINUX else "Holdgate")


def root() -> str:
    """A working folder for a program that needs none, so that it keeps no other folder in use."""
    return os.path.abspath(os.sep)


def _holdgates(variable: str, usual: tuple[str, ...]) -> str:
    moved = None if IS_WINDOWS else _variable(variable)
    return os.path.join(moved, "holdgate") if moved else os.path.join(home(), *usual)


def _variable(name: str) -> str | None:
    value = os.environ.get(name, "").strip()
    return value if os.path.isabs(value) else None
