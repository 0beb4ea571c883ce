"""The functions of Windows that Python does not offer. Each raises `OSError` if it fails. Import it on Windows only."""

import ctypes
import sys
import uuid
from ctypes.wintypes import BOOL, DWORD, HANDLE, LPDWORD, LPVOID, LPWSTR
from typing import Any

assert sys.platform == "win32"

_OUT = ctypes.c_void_p  # the address at which a function puts its answer


def _function(library: str, name: str, result: Any, *arguments: Any, check: Any = None) -> Any:
    function = getattr(ctypes.WinDLL(library, use_last_error=True), name)
    function.restype, function.argtypes = result, arguments
    if check:
        function.errcheck = check
    return function


def _not_zero(result: Any, *_: Any) -> Any:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


_GetUserName = _function("advapi32", "GetUserNameW", BOOL, LPWSTR, LPDWORD, check=_not_zero)
_KnownFolderPath = _function("shell32", "SHGetKnownFolderPath", ctypes.HRESULT, LPVOID, DWORD, HANDLE, _OUT)
_TaskMemFree = _function("ole32", "CoTaskMemFree", None, LPVOID)


def user_name() -> str:
    name = ctypes.create_unicode_buffer(257)
    _GetUserName(name, ctypes.byref(DWORD(len(name))))
    return str(name.value)


def known_folder(identifier: str) -> str:
    """Where Windows itself says that a folder is. No environment variable can move it."""
    path = LPWSTR()
    _KnownFolderPath(uuid.UUID(identifier).bytes_le, 0, None, ctypes.byref(path))
    try:
        return str(path.value)
    finally:
        _TaskMemFree(path)
