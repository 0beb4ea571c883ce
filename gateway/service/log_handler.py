"""Writing a log. Servers write to it too, so every line is redacted and stays text."""

import json
import logging
import os
import stat
import threading
from collections import deque
from contextlib import suppress

from holdgate.credentials.redaction import Redactor
from holdgate.model.durations import iso
from holdgate.model.text import escape_multiline
from holdgate.system.pipes import write_all

CALLS = "holdgate.calls"  # the logger that has a line for each call
MAX_BYTES = 1 << 20  # of lines that wait to be written
_FLUSH_SECONDS = 0.5


def handler_for(fd: int, redactor: Redactor, log_format: str) -> logging.Handler:
    """It writes to a copy of the descriptor, until it is closed."""
    is_file = stat.S_ISREG(os.fstat(fd).st_mode)  # which never makes a writer wait for a reader
    handler = (_FileHandler if is_file else DroppingHandler)(os.dup(fd))
    handler.setFormatter(_RedactingFormatter(redactor, log_format == "json"))
    return handler


class _RedactingFormatter(logging.Formatter):
    def __init__(self, redactor: Redactor, as_json: bool) -> None:
        super().__init__()
        self._redactor = redactor
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        message = self._redactor.redact(super().format(record))
        if not self._as_json:
            return escape_multiline(f"holdgate: {message}")
        line = {"at": iso(record.created), "level": record.levelname.lower(), "logger": record.name, "message": message}
        return json.dumps(line | getattr(record, "facts", {}))


class _FileHandler(logging.Handler):
    def __init__(self, fd: int) -> None:
        super().__init__()
        self._file = open(fd, "wb", buffering=0)  # noqa: SIM115

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError, ValueError):  # the disk is full, or the log has been closed
            self._file.write(f"{self.format(record)}\n".encode(errors="backslashreplace"))

    def close(self) -> None:
        self._file.close()
        super().close()


class DroppingHandler(logging.Handler):
    """For a pipe, which some clients never read. A thread writes, and once too much is waiting, lines are dropped."""

    dropped = 0  # in this process

    def __init__(self, fd: int) -> None:
        super().__init__()
        self._fd = fd
        self._lines: deque[bytes] = deque()
        self._waiting = self._unreported = 0
        self._is_closed = False
        self._changed = threading.Condition()
        threading.Thread(target=self._write, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        with self._changed:
            if self._waiting > MAX_BYTES:
                self._unreported += 1
                DroppingHandler.dropped += 1
            else:
                self._add(record)

    def flush(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._waiting, _FLUSH_SECONDS)

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.notify_all()
        super().close()

    def _add(self, record: logging.LogRecord) -> None:
        self._lines.append(line := f"{self.format(record)}\n".encode(errors="backslashreplace"))
        self._waiting += len(line)
        self._changed.notify_all()

    def _write(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._lines or self._is_closed)
                if not self._lines:
                    os.close(self._fd)
                    return
                line = self._lines.popleft()
            with suppress(OSError):  # the reader has gone
                write_all(self._fd, line)
            with self._changed:
                self._waiting -= len(line)
                if self._unreported and not self._lines:
                    said = f"{self._unreported:,} log lines were dropped, because nothing was reading them."
                    self._unreported = 0
                    self._add(logging.LogRecord(__name__, logging.WARNING, "", 0, said, (), None))
                self._changed.notify_all()
