"""Reading a policy's secrets, and handing each server its placeholders or values."""

import asyncio
import logging
import os
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial

from holdgate.config.environment import Environment
from holdgate.config.outbound import route_of
from holdgate.config.server import Server
from holdgate.config.snapshot import SIGN_IN_KEY, ConfigSnapshot
from holdgate.config.team import operator
from holdgate.credentials import sources
from holdgate.credentials.errors import SecretError
from holdgate.credentials.finder import Finder
from holdgate.credentials.redaction import Redactor
from holdgate.credentials.references import REFERENCE, fill, placeholder
from holdgate.credentials.stored import Stored
from holdgate.model.values import Person
from holdgate.policy.people import EVERYONE, GROUP
from holdgate.sandbox import programs
from holdgate.sandbox.egress.broker import Brokered, RequestRule
from holdgate.sandbox.egress.hosts import Hosts
from holdgate.sandbox.egress.route import DIRECT, Route

log = logging.getLogger(__name__)

_KEYRING_SECONDS = 8  # short enough for the error to reach a client that is still waiting


@dataclass
class ServerCredentials:
    """What one run of a server is given."""

    values: dict[str, str] = field(default_factory=dict, repr=False)  # placeholders, unless exposed
    brokered: list[Brokered] = field(default_factory=list)
    route: Route = DIRECT  # for the gateway's use


class SecretResolver:
    def __init__(self, environment: Environment, redactor: Redactor, stored: Stored | None = None) -> None:
        self._variables = environment.variables
        ask = partial(sources.passphrase_from, environment.variables)
        self._stored = stored or Stored(environment.state_folder, ask, _KEYRING_SECONDS)
        self._redactor = redactor
        self._learnt: dict[str, object] = {}
        if passphrase := environment.variables.get(sources.PASSPHRASE_VARIABLE):  # it is often in a client's settings
            redactor.learn("vault-passphrase", passphrase)

    async def credentials_for(
        self, config: ConfigSnapshot, server: Server, values: dict[str, str]
    ) -> ServerCredentials:
        credentials = ServerCredentials(route=await asyncio.to_thread(self.route, config, server))
        for name, value in values.items():
            _add(credentials, config, name, value)
        return credentials

    async def values_for(self, config: ConfigSnapshot, server: Server, person: Person) -> dict[str, str]:
        """Read the server's own secrets, which must be there, and the others, so that they can be redacted.

        Another server's `command` is not run, as it may ask the person for a fingerprint or a password.
        """
        self._learnt = self._shared_stamps(config)
        names = [name for name, secret in config.secrets.items() if name in server.secrets or not secret.command]
        reading = (asyncio.to_thread(self.read, config, name, person) for name in names)
        values = {}
        for name, value in zip(names, await asyncio.gather(*reading, return_exceptions=True), strict=True):
            if name in server.secrets:
                if isinstance(value, BaseException):
                    raise value
                values[name] = value
            elif isinstance(value, BaseException):
                log.info("%s This server does not need it, but it cannot be redacted here.", value)
        return values

    def learn_quietly(self, config: ConfigSnapshot) -> None:
        """For a process that starts no server: know what can be read without running a command. Blocks."""
        for name, secret in config.secrets.items():
            if not (secret.command or self._redactor.knows(name)):
                with suppress(SecretError):
                    self.read(config, name)

    def read(self, config: ConfigSnapshot, name: str, person: Person | None = None) -> str:
        stored_as, source = name, config.secrets[name]
        if source.per:
            owner = self._owner(config, name, person or operator())
            stored_as = personal(name, owner)
            source = source.model_copy(update={"file": source.file and os.path.join(source.file, owner)})
        cwd, path = config.places.base, programs.search_path()
        value = sources.read(stored_as, source, self._stored, cwd, path, self._variables)
        self._redactor.learn(name, value)
        return value

    def has_sign_in_key(self, config: ConfigSnapshot) -> bool:
        return config.secrets[SIGN_IN_KEY].origin != "stored" or SIGN_IN_KEY in self._stored.places()

    def make_sign_in_key(self, config: ConfigSnapshot) -> None:
        if not self.has_sign_in_key(config):
            self._stored.set(SIGN_IN_KEY, secrets.token_hex(), self._stored.default_place(), replace=False)

    def _owner(self, config: ConfigSnapshot, name: str, person: Person) -> str:
        """Whose value a person gets: their own, or else that of their one group that has one."""
        if folder := config.secrets[name].file:
            owners = set(os.listdir(folder)) if os.path.isdir(folder) else set()
        else:
            owners = {each.removeprefix(personal(name, "")) for each in self._stored.places() if "@" in each}
        found = owners & config.team.names(person) - {EVERYONE}
        if len(found := {each for each in found if not each.startswith(GROUP)} or found) == 1:
            return found.pop()
        why = "several of their groups have one" if found else "none of their groups has one"
        fix = f"Put one in {folder}." if folder else f"Run `holdgate secret set {name} --for {person.name}`."
        raise SecretError(f'{person.name} has no value of their own for the secret "{name}", and {why}. {fix}')

    def fill(self, config: ConfigSnapshot, text: str) -> str:
        """For the gateway's own use: a setting with the real values in it. Blocks."""
        return fill(text, {name: self.read(config, name) for name in REFERENCE.findall(text)})

    def route(self, config: ConfigSnapshot, server: Server | None = None) -> Route:
        """The proxy and CAs for a server's connections, or else for the gateway's own. Blocks."""
        return route_of(server.outbound if server else config.outbound, cache(partial(self.fill, config)))

    def version(self, config: ConfigSnapshot, server: Server, person: Person) -> object:
        """A value that changes when one of the secrets that this person's run of a server is given does."""
        names = server.secrets | ({SIGN_IN_KEY} if server.oauth else set())
        names = names.union(*(layer.secrets for layer in server.outbound))
        return self.stamps(config, names, person)

    def stamps(self, config: ConfigSnapshot, names: set[str], person: Person) -> object:
        """A value that changes when one of these secrets does."""
        return {name: self._stamp(config, name, person) for name in names}

    async def keep_up(self, config: ConfigSnapshot) -> None:
        """Learn what was set or changed since, so that it is redacted without a restart."""
        stamps = self._shared_stamps(config)
        for name in (name for name in stamps if stamps[name] != self._learnt.get(name)):
            with suppress(SecretError):
                await asyncio.to_thread(self.read, config, name)
        self._learnt = stamps

    def _shared_stamps(self, config: ConfigSnapshot) -> dict[str, object]:
        shared = (name for name, secret in config.secrets.items() if not (secret.per or secret.command))
        return {name: self._stamp(config, name, operator()) for name in shared}

    def _stamp(self, config: ConfigSnapshot, name: str, person: Person) -> object:
        secret = config.secrets[name]
        owners = sorted(config.team.names(person)) if secret.per else [""]
        if secret.file:
            return secret, [_changed_at(os.path.join(secret.file, owner).removesuffix("/")) for owner in owners]
        with suppress(SecretError):
            entries = self._stored.entries() if secret.origin == "stored" else {}
            return secret, [entries.get(personal(name, owner) if owner else name) for owner in owners]
        return None


def personal(name: str, owner: str) -> str:
    """The name under which a person's or a group's value is stored."""
    return f"{name}@{owner}"


def _add(credentials: ServerCredentials, config: ConfigSnapshot, name: str, value: str) -> None:
    secret = config.secrets[name]
    if secret.expose:
        credentials.values[name] = value
        return
    if not value.isprintable():
        problem = f'The secret "{name}" has a line break, so it cannot go in a header.'
        raise SecretError(f"{problem} It needs `expose: true`.")
    credentials.values[name] = stand_in = placeholder(value)
    requests = None if secret.requests is None else [RequestRule.parse(entry) for entry in secret.requests]
    brokered = Brokered(name, stand_in.encode(), value.encode(), Finder({value: name}), Hosts(secret.hosts), requests)
    credentials.brokered.append(brokered)


def _changed_at(file: str) -> int | None:
    with suppress(OSError):
        return os.stat(file).st_mtime_ns
    return None
