"""The functions of Windows that Python does not offer. Each raises `OSError` if it fails. Import it on Windows only."""

import ctypes
import msvcrt
import os
import stat
import struct
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes.wintypes import BOOL, DWORD, HANDLE, LONG, LPCWSTR, LPVOID, LPWSTR, UINT
from typing import Any

assert sys.platform == "win32"

READ, WRITE, DELETE = 0x80000000, 0x40000000, 0x10000  # kinds of access to a file
OPEN_EXISTING, CREATE_ALWAYS = 3, 2
CREATE_SUSPENDED = 4

_SHARE_ALL, _FOLDERS_TOO, _DISPOSITION, _DELETE_PENDING = 7, 0x02000000, 4, 0xC0000056
_FAIL_IMMEDIATELY, _EXCLUSIVE, _LOCK_VIOLATION = 1, 2, 33
_TOKEN_QUERY, _TOKEN_USER, _TOKEN_OWNER = 8, 1, 4
_FILE_OBJECT, _OWNER, _ACL, _NOT_INHERITING = 1, 1, 4, 0x80000000
_EXTENDED_LIMITS, _KILL_ON_CLOSE, _ALL_PROCESS_ACCESS = 9, 0x2000, 0x1FFFFF
_LONGEST_PATH, _EVEN_IF_MISSING, _NO_ATTRIBUTES = 32768, 0x4000, 0xFFFFFFFF


def _function(name: str, result: Any, *arguments: Any, check: Any = None) -> Any:
    library, _, name = name.partition(".")
    function = getattr(ctypes.WinDLL(library, use_last_error=True), name)
    function.restype, function.argtypes = result, arguments
    if check:
        function.errcheck = check
    return function


def _call(name: str, *arguments: Any, result: Any = BOOL) -> Any:
    """Most functions give zero when they fail."""

    def check(answer: Any, *_: Any) -> Any:
        if not answer:
            raise ctypes.WinError(ctypes.get_last_error())
        return answer

    return _function(name, result, *arguments, check=check)


_CloseHandle = _call("kernel32.CloseHandle", HANDLE)
_LocalFree = _function("kernel32.LocalFree", LPVOID, LPVOID)
_LastStatus = _function("ntdll.RtlGetLastNtStatus", DWORD)
_CreateFile = _function("kernel32.CreateFileW", ctypes.c_ssize_t, LPCWSTR, DWORD, DWORD, LPVOID, DWORD, DWORD, HANDLE)
_GetAttributes = _function("kernel32.GetFileAttributesW", DWORD, LPCWSTR)
_FinalPath = _call("kernel32.GetFinalPathNameByHandleW", HANDLE, LPWSTR, DWORD, DWORD)
_SetFileInformation = _call("kernel32.SetFileInformationByHandle", HANDLE, DWORD, LPVOID, DWORD)
_LockFile = _call("kernel32.LockFileEx", HANDLE, DWORD, DWORD, DWORD, DWORD, LPVOID)
_GetConsoleMode = _function("kernel32.GetConsoleMode", BOOL, HANDLE, LPVOID)
_PeekPipe = _call("kernel32.PeekNamedPipe", HANDLE, LPVOID, DWORD, LPVOID, LPVOID, LPVOID)
_SystemFolder = _call("kernel32.GetSystemDirectoryW", LPWSTR, UINT)
_CreateJob = _call("kernel32.CreateJobObjectW", LPVOID, LPCWSTR, result=HANDLE)
_SetJobLimits = _call("kernel32.SetInformationJobObject", HANDLE, DWORD, LPVOID, DWORD)
_AssignToJob = _call("kernel32.AssignProcessToJobObject", HANDLE, HANDLE)
_TerminateJob = _call("kernel32.TerminateJobObject", HANDLE, UINT)
_OpenProcess = _call("kernel32.OpenProcess", DWORD, BOOL, DWORD, result=HANDLE)
_ResumeProcess = _function("ntdll.NtResumeProcess", ctypes.HRESULT, HANDLE)
_GetUserName = _call("advapi32.GetUserNameW", LPWSTR, LPVOID)
_OpenToken = _call("advapi32.OpenProcessToken", HANDLE, DWORD, LPVOID)
_ReadToken = _call("advapi32.GetTokenInformation", HANDLE, DWORD, LPVOID, DWORD, LPVOID)
_SidToText = _call("advapi32.ConvertSidToStringSidW", LPVOID, LPVOID)
_GetFileSecurity = _call("advapi32.GetFileSecurityW", LPCWSTR, DWORD, LPVOID, DWORD, LPVOID)
_SetFileSecurity = _call("advapi32.SetFileSecurityW", LPCWSTR, DWORD, LPVOID)
_SetTreeSecurity = _function("advapi32.SetNamedSecurityInfoW", LONG, LPCWSTR, DWORD, DWORD, *[LPVOID] * 4)
_AclOf = _call("advapi32.GetSecurityDescriptorDacl", *[LPVOID] * 4)
_ToSddl = _call("advapi32.ConvertSecurityDescriptorToStringSecurityDescriptorW", LPVOID, DWORD, DWORD, LPVOID, LPVOID)
_FromSddl = _call("advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW", LPCWSTR, DWORD, LPVOID, LPVOID)
_KnownFolderPath = _function("shell32.SHGetKnownFolderPath", ctypes.HRESULT, LPVOID, DWORD, HANDLE, LPVOID)
_TaskMemFree = _function("ole32.CoTaskMemFree", None, LPVOID)


def user_name() -> str:
    name = ctypes.create_unicode_buffer(257)
    _GetUserName(name, ctypes.byref(DWORD(len(name))))
    return str(name.value)


def known_folder(identifier: str) -> str:
    """Where Windows itself says that a folder is. No environment variable can move it."""
    path = LPWSTR()
    _KnownFolderPath(uuid.UUID(identifier).bytes_le, _EVEN_IF_MISSING, None, ctypes.byref(path))
    try:
        return str(path.value)
    finally:
        _TaskMemFree(path)


def system_folder() -> str:
    _SystemFolder(path := ctypes.create_unicode_buffer(260), len(path))
    return str(path.value)


def is_console(fd: int) -> bool:
    return bool(_GetConsoleMode(msvcrt.get_osfhandle(fd), ctypes.byref(DWORD())))


def bytes_in_pipe(fd: int) -> int:
    _PeekPipe(msvcrt.get_osfhandle(fd), None, 0, None, ctypes.byref(count := DWORD()), None)
    return int(count.value)


def open_shared(path: str, access: int, how: int = OPEN_EXISTING) -> int:
    """A descriptor of a file or folder. Unlike one that Python opened, it can be renamed or deleted meanwhile."""
    if "\0" in path:
        raise ValueError("embedded null character")
    if (handle := _CreateFile(path, access, _SHARE_ALL, None, how, _FOLDERS_TOO, None)) == -1:
        is_going = _LastStatus() == _DELETE_PENDING  # deleted, but still open somewhere
        error = ctypes.WinError(2 if is_going and how == OPEN_EXISTING else ctypes.get_last_error())
        error.filename = path
        raise error
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)


def may_be_link(path: str) -> bool:
    """False only if the file is there and is no reparse point. Raises `FileNotFoundError` if it is not there."""
    if "\0" not in path and (attributes := _GetAttributes(path)) != _NO_ATTRIBUTES:
        return bool(attributes & stat.FILE_ATTRIBUTE_REPARSE_POINT)
    if isinstance(error := ctypes.WinError(ctypes.get_last_error()), FileNotFoundError):
        raise error
    return True


def final_path(fd: int) -> str:
    """Where an open file really is, as `os.path.realpath` would spell it."""
    _FinalPath(msvcrt.get_osfhandle(fd), path := ctypes.create_unicode_buffer(_LONGEST_PATH), len(path), 0)
    return str(path.value).replace("\\\\?\\UNC\\", "\\\\", 1).removeprefix("\\\\?\\")


def delete(fd: int) -> None:
    _SetFileInformation(msvcrt.get_osfhandle(fd), _DISPOSITION, b"\1", 1)


def lock(fd: int, *, exclusive: bool, wait: bool) -> bool:
    """Nobody else can read a locked byte, so the lock is on one that lies far past the end of the file."""
    place = ctypes.create_string_buffer(struct.pack("PPIIP", 0, 0, 0, 1 << 16, 0))
    try:
        _LockFile(msvcrt.get_osfhandle(fd), _EXCLUSIVE * exclusive | _FAIL_IMMEDIATELY * (not wait), 0, 1, 0, place)
    except OSError as error:
        if error.winerror != _LOCK_VIOLATION:
            raise
        return False
    return True


class Job:
    """A Job Object: a process and all that it starts. Windows ends them when this process ends, however it ends."""

    def __init__(self, suspended: int) -> None:
        """Takes a process that was started suspended, so that it has started no other yet, and lets it run."""
        self._handle = _CreateJob(None, None)
        limits = struct.pack("qqINNINII6Q4N", 0, 0, _KILL_ON_CLOSE, *[0] * 16)
        _SetJobLimits(self._handle, _EXTENDED_LIMITS, limits, len(limits))
        process = _OpenProcess(_ALL_PROCESS_ACCESS, False, suspended)
        try:
            _AssignToJob(self._handle, process)
            _ResumeProcess(process)
        finally:
            _CloseHandle(process)

    def end(self) -> None:
        if handle := self._handle:
            self._handle = None
            _TerminateJob(handle, 1)
            _CloseHandle(handle)


def own_accounts() -> tuple[str, str]:
    """The user, and the owner of the files that this process makes: Administrators, if it runs elevated."""
    _OpenToken(HANDLE(-1), _TOKEN_QUERY, ctypes.byref(token := HANDLE()))
    try:
        return _account(token, _TOKEN_USER), _account(token, _TOKEN_OWNER)
    finally:
        _CloseHandle(token)


def security_of(path: str) -> tuple[str, str]:
    """A file's owner, and its access control list (ACL) in Windows's notation, SDDL: `D:P(A;OICI;FA;;;SY)`."""
    descriptor = ctypes.create_string_buffer(1 << 17)
    _GetFileSecurity(path, _OWNER | _ACL, descriptor, len(descriptor), ctypes.byref(DWORD()))
    return _sddl(descriptor, _OWNER).removeprefix("O:"), _sddl(descriptor, _ACL)


def set_file_acl(path: str, sddl: str) -> None:
    with _descriptor(sddl) as descriptor:
        _SetFileSecurity(path, _ACL, descriptor)


def set_folder_acl(path: str, sddl: str) -> None:
    """The folder stops inheriting from its parent, and what is in it inherits the new list."""
    with _descriptor(sddl) as descriptor:
        _AclOf(descriptor, ctypes.byref(BOOL()), ctypes.byref(acl := LPVOID()), ctypes.byref(BOOL()))
        if code := _SetTreeSecurity(path, _FILE_OBJECT, _ACL | _NOT_INHERITING, None, None, acl, None):
            raise ctypes.WinError(code)


def _account(token: HANDLE, kind: int) -> str:
    """As SDDL spells it, which is with two letters for a well-known account."""
    _ReadToken(token, kind, answer := ctypes.create_string_buffer(256), len(answer), ctypes.byref(DWORD()))
    _SidToText(LPVOID.from_buffer(answer), ctypes.byref(text := LPWSTR()))
    with _descriptor(f"O:{_taken(text)}") as descriptor:
        return _sddl(descriptor, _OWNER).removeprefix("O:")


@contextmanager
def _descriptor(sddl: str) -> Iterator[LPVOID]:
    _FromSddl(sddl, 1, ctypes.byref(descriptor := LPVOID()), None)
    try:
        yield descriptor
    finally:
        _LocalFree(descriptor)


def _sddl(descriptor: Any, part: int) -> str:
    _ToSddl(descriptor, 1, part, ctypes.byref(text := LPWSTR()), None)
    return _taken(text)


def _taken(text: LPWSTR) -> str:
    try:
        return str(text.value)
    finally:
        _LocalFree(text)
