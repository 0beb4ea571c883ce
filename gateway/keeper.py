"""A policy's secrets, as one gateway process holds them."""

import asyncio
import logging
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from holdgate.config.load import Config
from holdgate.config.server import Server
from holdgate.credentials import sources
from holdgate.credentials.errors import SecretError
from holdgate.credentials.redaction import Redactor, spellings
from holdgate.credentials.references import REFERENCE, fill, placeholder
from holdgate.credentials.stored import Stored
from holdgate.sandbox import programs
from holdgate.sandbox.egress.broker import Brokered, RequestRule
from holdgate.sandbox.egress.hosts import Hosts

log = logging.getLogger(__name__)

_KEYRING_SECONDS = 8  # short enough for the error to reach a client that is still waiting


@dataclass
class Handout:
    """What one run of a server is given."""

    values: dict[str, str] = field(default_factory=dict, repr=False)  # placeholders, unless exposed
    brokered: list[Brokered] = field(default_factory=list)


class Secrets:
    def __init__(self, state: Path, redactor: Redactor) -> None:
        self._stored = Stored(state, sources.passphrase_from_environment, _KEYRING_SECONDS)
        self._redactor = redactor
        if passphrase := os.environ.get(sources.PASSPHRASE_VARIABLE):  # it is often in a client's settings
            redactor.learn("vault-passphrase", passphrase)

    async def hand_out(self, config: Config, server: Server) -> Handout:
        """Read the server's own secrets, which must be there, and the others, so that they can be redacted.

        Another server's `command` is not run, as it may ask the person for a fingerprint or a password.
        """
        names = [name for name, secret in config.secrets.items() if name in server.secrets or not secret.command]
        reading = (asyncio.to_thread(self.read, config, name) for name in names)
        handout = Handout()
        for name, value in zip(names, await asyncio.gather(*reading, return_exceptions=True), strict=True):
            if name in server.secrets:
                if isinstance(value, BaseException):
                    raise value
                _add(handout, config, name, value)
            elif isinstance(value, BaseException):
                log.info("%s This server does not need it, but it cannot be redacted here.", value)
        return handout

    def learn_quietly(self, config: Config) -> None:
        """For a process that starts no server: know what can be read without running a command. Blocks."""
        for name in (
            name for name, secret in config.secrets.items() if not (secret.command or self._redactor.knows(name))
        ):
            with suppress(SecretError):
                self.read(config, name)

    def read(self, config: Config, name: str) -> str:
        value = sources.read(name, config.secrets[name], self._stored, config.places.base, programs.search_path())
        self._redactor.learn(name, value)
        return value

    def fill(self, config: Config, text: str) -> str:
        """For the gateway's own use: a setting with the real values in it. Blocks."""
        return fill(text, {name: self.read(config, name) for name in REFERENCE.findall(text)})

    def version(self, config: Config) -> object:
        """A value that changes when a stored secret, or a secret's file, does."""
        files = {secret.file or str(self._stored.index) for secret in config.secrets.values()}
        return config.secrets, {file: _changed_at(file) for file in files}


def _add(handout: Handout, config: Config, name: str, value: str) -> None:
    secret = config.secrets[name]
    if secret.expose:
        handout.values[name] = value
        return
    if not value.isprintable():
        raise SecretError(
            f'The secret "{name}" has a line break, so it cannot go in a header. It needs `expose: true`.'
        )
    handout.values[name] = stand_in = placeholder(value)
    requests = None if secret.requests is None else [RequestRule.parse(entry) for entry in secret.requests]
    echoes = sorted({value.encode(), *spellings(value)})
    handout.brokered.append(Brokered(name, stand_in.encode(), value.encode(), echoes, Hosts(secret.hosts), requests))


def _changed_at(file: str) -> int | None:
    with suppress(OSError):
        return os.stat(file).st_mtime_ns
    return None
