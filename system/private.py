"""Keeping folders and files from the machine's other users: with mode bits, or on Windows an access control list."""

import os
import re
import stat
import sys
from contextlib import suppress
from pathlib import Path


class NotYours(PermissionError):
    """The folder belongs to another user."""


def make_folder(folder: Path) -> None:
    """Make it if need be, and shut everyone else out of it."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not _is_ours(folder):
        raise NotYours
    if _is_open_to_others(folder):
        _close_folder(folder)


def is_private(folder: Path) -> bool:
    """Whether it is a folder, and no link to one, that only this user can enter."""
    return stat.S_ISDIR(folder.lstat().st_mode) and _is_ours(folder) and not _is_open_to_others(folder)


if sys.platform == "win32":
    from holdgate.system import win32

    _SYSTEM = "SY"  # Windows itself, which like root could get in anyway

    def _is_ours(folder: Path) -> bool:
        """An administrator's elevated prompt makes folders that belong to Administrators, with access for the user."""
        (owner, acl), accounts = win32.security_of(str(folder)), win32.own_accounts()
        return owner in accounts or (owner == "BA" and accounts[0] in _allowed_by(acl))

    def _is_open_to_others(folder: Path) -> bool:
        allowed = _allowed_by(win32.security_of(str(folder))[1])
        return not allowed or not allowed <= {win32.own_accounts()[0], _SYSTEM}  # no list at all lets everyone in

    def _close_folder(folder: Path) -> None:
        win32.set_folder_acl(str(folder), _own_acl("OICI"))  # which files and folders inherit

    def _allowed_by(acl: str) -> set[str]:
        return set(re.findall(r"\((?!D;)(?:[^;()]*;){5}([^;()]+)", acl))

    def _own_acl(inheritance: str = "") -> str:
        return "D:P" + "".join(f"(A;{inheritance};FA;;;{account})" for account in (win32.own_accounts()[0], _SYSTEM))

    def set_access(file: Path, like: Path | None = None) -> None:
        win32.set_file_acl(str(file), win32.security_of(str(like))[1] if like else _own_acl())

else:

    def _is_ours(folder: Path) -> bool:
        return folder.stat().st_uid == os.getuid()

    def _is_open_to_others(folder: Path) -> bool:
        return bool(folder.stat().st_mode & 0o077)

    def _close_folder(folder: Path) -> None:
        folder.chmod(0o700)

    def set_access(file: Path, like: Path | None = None) -> None:
        """Give a new file the owner and permissions of the file that it will replace, or else to this user alone."""
        if status := like and like.stat():
            with suppress(PermissionError):
                os.chown(file, status.st_uid, status.st_gid)
        file.chmod(status.st_mode if status else 0o600)


# A folder that never reaches a disk, and that no sandbox sees. Only Linux has a place for one.
IN_MEMORY: Path | None = None
if sys.platform == "linux":
    IN_MEMORY = Path(f"/dev/shm/holdgate-{os.getuid()}")
