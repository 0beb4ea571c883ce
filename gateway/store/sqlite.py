"""SQLite in WAL mode, in a folder that only its user can open."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import apsw

from holdgate.core.errors import StoreError

Row = tuple[Any, ...]

_MIGRATIONS = Path(__file__).with_name("migrations")
_BUSY_SECONDS = 5


def private_folder(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        status = folder.stat()
        if status.st_uid != os.getuid():
            raise StoreError(f"The state folder {folder} belongs to another user. Set HOLDGATE_HOME.")
        if status.st_mode & 0o077:
            folder.chmod(0o700)
    except OSError as error:
        raise StoreError(f"The state folder {folder} cannot be used: {error.strerror}.") from error
    return folder


class Store:
    def __init__(self, folder: Path) -> None:
        self.path = private_folder(folder) / "holdgate.db"
        self._durable: bool | None = None
        try:
            self._db = apsw.Connection(str(self.path))
            self.path.chmod(0o600)  # SQLite gives its other files the same mode
            self._db.set_busy_timeout(_BUSY_SECONDS * 1000)
            self._use_wal()
        except (apsw.Error, OSError) as error:
            raise self._failure(error) from error
        self._migrate()

    def run(self, sql: str, *values: Any) -> list[Row]:
        try:
            return self._db.execute(sql, values).fetchall()
        except apsw.Error as error:
            raise self._failure(error) from error

    def one(self, sql: str, *values: Any) -> Row | None:
        return next(iter(self.run(sql, *values)), None)

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """Take the write lock, then commit or roll back. Never await inside.

        Any commit survives the death of the process. A durable one is flushed, and survives a power cut.
        """
        if durable != self._durable:
            self.run(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._durable = durable
        self.run("BEGIN IMMEDIATE")
        try:
            yield
            self.run("COMMIT")
        finally:
            if self._db.in_transaction:
                self.run("ROLLBACK")

    def key(self, name: str) -> bytes:
        """A random key that is made on first use and shared by every process."""
        query = "SELECT value FROM keys WHERE name = ?"
        if not self.one(query, name):
            with self.transaction():
                self.run("INSERT INTO keys VALUES (?, ?) ON CONFLICT DO NOTHING", name, secrets.token_hex())
        return bytes.fromhex(self.run(query, name)[0][0])

    def check(self) -> None:
        if (found := self.run("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise StoreError(f"The store {self.path} is damaged: {found}.")

    def close(self) -> None:
        self._db.close()

    def _use_wal(self) -> None:
        """Changing the journal mode ignores the busy timeout, and first starts do come together."""
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._db.pragma("journal_mode", "wal")
                return
            except apsw.BusyError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _migrate(self) -> None:
        scripts = sorted(_MIGRATIONS.glob("*.sql"))
        if self._version() == len(scripts):
            return
        with self.transaction():
            if (version := self._version()) > len(scripts):
                raise StoreError(f"{self.path} was written by a newer Holdgate. Upgrade this one.")
            for script in scripts[version:]:
                self.run(script.read_text(encoding="utf-8"))
            self.run(f"PRAGMA user_version = {len(scripts)}")

    def _version(self) -> int:
        return int(self.run("PRAGMA user_version")[0][0])

    def _failure(self, error: Exception) -> StoreError:
        return StoreError(f"The store {self.path} cannot be used: {error}.")
