"""The policy as it stands now. Its files are looked at on every use, so an edit governs the next call."""

import logging
import os
import threading
import time
from collections.abc import Callable
from itertools import starmap
from pathlib import Path

from holdgate.config.document import read
from holdgate.config.environment import Environment
from holdgate.config.server import Server
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.team import TeamRole
from holdgate.model.errors import PolicyError
from holdgate.model.values import Person
from holdgate.policy.rules import RuleSet

log = logging.getLogger(__name__)

INVALID = "The policy is invalid, so every call is denied until it is fixed. "
SAME_MOMENT = 0.001
_CLOCK_GRAIN = 2.0  # two writes this close together can leave the same timestamps on some file systems


class ConfigWatcher:
    """One for each policy file and environment. `vet` raises `PolicyError` if a policy fails its own tests."""

    def __init__(self, path: Path, environment: Environment, vet: Callable[[ConfigSnapshot], None]) -> None:
        self._vet = vet
        self._path = path
        self.environment = environment
        self._lock = threading.RLock()  # the console reads the policy in the store's threads
        self._sources: dict[Path, bytes | None] = {}
        self._settled: dict[Path, object] = {}  # the status under which a file is known not to have changed
        self.error: str | None = None  # why the files are invalid at present
        self._looked_at = 0.0
        self.last_valid = self._load()

    def current(self) -> ConfigSnapshot:
        """Raises `PolicyError` for as long as the files are invalid."""
        with self._lock:
            self.refresh(max_age=SAME_MOMENT)
            if self.error:
                raise PolicyError(INVALID + self.error)
            return self.last_valid

    def refresh(self, max_age: float = 0) -> None:
        """Look at the files, unless that was done in the last `max_age` seconds. This never raises."""
        with self._lock:
            if time.monotonic() - self._looked_at < max_age:
                return
            self._looked_at = time.monotonic()
            if not any(starmap(self._has_changed, self._sources.items())):
                return
            try:
                if (config := self._load()).settings.store != self.last_valid.settings.store:
                    raise PolicyError("The policy's `store` has changed. Restart Holdgate to use it.")
                self.last_valid, self.error = config, None
            except PolicyError as error:
                self.error = str(error)
            except Exception as error:
                log.exception("An error while loading %s", self._path)
                self.error = f"Loading it met an error ({type(error).__name__}); the gateway's log has the details."

    def _load(self) -> ConfigSnapshot:
        self._sources, self._settled = {self._path: None}, {}
        self._vet(config := ConfigSnapshot(self._path, self.environment, self._sources))
        return config

    def _has_changed(self, path: Path, source: bytes | None) -> bool:
        if source is None:
            return os.access(path, os.F_OK)  # quicker than `exists`, which has an error to catch
        try:
            status = os.stat(path)
            signature = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
            if self._settled.get(path) == signature:
                return False
            if time.time() - status.st_ctime > _CLOCK_GRAIN:
                self._settled[path] = signature
            return read(path) != source
        except (OSError, PolicyError):
            return True


class ServerWatcher:
    """The policy as it bears on one person's use of one server."""

    def __init__(self, policy: ConfigWatcher, server: str, person: Person) -> None:
        self.person = person
        self.refresh = policy.refresh
        self._policy = policy
        self._server = policy.last_valid.server(server).name
        self._last_valid = policy.last_valid

    def current(self) -> ConfigSnapshot:
        """Raises `PolicyError` for as long as the files are invalid, or no longer have the server."""
        (config := self._policy.current()).server(self._server)
        return config

    @property
    def last_valid(self) -> ConfigSnapshot:
        if self._server in self._policy.last_valid.servers:
            self._last_valid = self._policy.last_valid
        return self._last_valid

    @property
    def server(self) -> Server:
        """The server's entry in the last valid policy, for work that authorizes nothing. So are its `rules`."""
        config = self._policy.last_valid
        return (config if config is self._last_valid else self.last_valid).servers[self._server]

    @property
    def is_open(self) -> bool:
        """False once the policy has dropped the server, or this person."""
        config = self._policy.last_valid
        server = config.servers.get(self._server)
        return server is not None and not server.ban and config.team.has(self.person, TeamRole.USE)

    @property
    def rules(self) -> RuleSet:
        return self.last_valid.rules_for(self.person)
