"""A managed policy: a system-wide file that a user's own can only tighten.

A user names their servers as they like, so a managed file knows one by its package, address or command, and its
rules are put into the user's names when they are loaded.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, StrictBool, model_validator

from holdgate.config.approval_settings import ApprovalSettings, Channel
from holdgate.config.document import Document, InvalidFile, Place, Problem, read
from holdgate.config.environment import Environment, expand
from holdgate.config.paths import WORKSPACE
from holdgate.config.phones import service_url
from holdgate.config.server_settings import ServerSettings
from holdgate.config.validation import validate
from holdgate.model.errors import PolicyError
from holdgate.model.records import overlap
from holdgate.model.settings import AnyCase, OneOrMany, OrEmpty, Settings, Text
from holdgate.model.text import did_you_mean, quote
from holdgate.model.urls import web_url
from holdgate.model.values import BUILTIN, Call, Verdict
from holdgate.policy.builtin import names_builtin
from holdgate.policy.classify import Classification
from holdgate.policy.destinations import DestinationSettings
from holdgate.policy.limits import LimitSettings
from holdgate.policy.patterns import Anchor, is_literal, name_matches
from holdgate.policy.people import GROUP
from holdgate.policy.rules import Preset, Rule, RuleSet, RuleSettings
from holdgate.sandbox.egress.hosts import LOCALHOST, PUBLIC, Hosts
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.packages import command
from holdgate.sandbox.packages.request import is_login, settings_in
from holdgate.sandbox.settings import Network, Paths
from holdgate.system import folders
from holdgate.system.paths import NATIVE
from holdgate.system.paths.disk import DISK

SYSTEM_FILE = Path(folders.managed(), "managed.yaml")
PREFIX = "managed:"
NOBODY = ":/:"  # a target that no server's name fits
_SERVER_FIRST = re.compile(r"\*[^/]*|(?:\{[^{}/]*\}|[^{}/])+/.*", re.DOTALL)
_KINDS = ("tools", "resources", "prompts")
_RUNNERS = {"npm": "npx", "uv": "uvx"}
_VERSION = re.compile(r"(?:(?:@|==)([\w.+-]+))?")

Sources = dict[Path, bytes | None]
Servers = Mapping[str, ServerSettings]
Entry = TypeVar("Entry", RuleSettings, LimitSettings)


class AllowedServer(Settings):
    package: Text | None = None
    """The npm or PyPI package of an `npx` or `uvx` command."""
    via: Annotated[Literal["npx", "uvx"] | None, AnyCase] = None
    """Which of the two. Give it for a name with no `@scope`, which can have different owners on npm and PyPI."""
    versions: Annotated[list[Text], OneOrMany] = []
    """Globs, such as `"2026.8.*"`. The user's command then has to name one exact version that fits."""
    extras: Annotated[list[Text], OneOrMany] = []
    """Other packages that the command may install, spelled exactly as the command spells them."""
    url: Annotated[Text, AfterValidator(web_url)] | None = None
    """In place of `package`, a remote server's address, without its query."""
    command: Annotated[list[Text], Field(min_length=1)] | None = None
    """In place of `package`, the words that the server's command starts with."""
    profile: Text | None = None
    """The profile that the user has to use: a built-in one, or a file."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.package, self.url, self.command))) != 1:
            raise ValueError("needs one of package, url and command")
        if (self.via or self.versions or self.extras) and not self.package:
            raise ValueError("has via, versions or extras, which go with package")
        return self


class ManagedLimit(LimitSettings):
    """A managed limit distrusts a profile that the user wrote, so a tool described there may have any effect."""

    self_described: frozenset[str] = frozenset()  # the servers whose profiles the user wrote

    def is_in_doubt(self, call: Call, classification: Classification) -> bool:
        return not classification.effects or classification.is_accepted or call.server in self.self_described


def _in_full(paths: list[str]) -> list[str]:
    if not all((NATIVE.is_absolute(path) or path[:1] in ("/", "~")) and not WORKSPACE.search(path) for path in paths):
        raise ValueError("must have paths that start with / or ~, since a user chooses where any other would start")
    return paths


class Requirements(Settings):
    sandbox: StrictBool = False
    """`true` bans `sandbox: none`."""
    pins: Annotated[Literal["first-use", "review"] | None, AnyCase] = None
    """Overrides a laxer `pins` setting of any server."""
    terminal: StrictBool = False
    """`true` ignores `approvals.scripted`."""


class ApprovalLimits(Settings):
    channels: Annotated[list[Annotated[Channel, AnyCase]], Field(min_length=1), OneOrMany] | None = None
    """The only channels that may approve. Default: any."""
    urls: Annotated[list[Annotated[Text, AfterValidator(service_url)]], OneOrMany] | None = None
    """The only addresses that Slack or ntfy may have. Default: any."""

    def admits(self, channel: str, own: ApprovalSettings) -> bool:
        is_listed = self.channels is None or channel in self.channels
        return is_listed and (self.urls is None or channel not in own.phones or own.phones[channel].url in self.urls)


class ManagedSettings(Settings):
    version: Literal[1] = 1
    """The format of the file."""
    servers: Annotated[dict[Text, AllowedServer], OrEmpty] = {}
    """The servers that may run, each under the name that this file's rules use for it."""
    other_servers: Annotated[Literal["allow", "deny"] | None, AnyCase] = None
    """Whether a server that is not listed may run. Default: `deny` if `servers` is given."""
    require: Requirements = Field(default_factory=Requirements)
    """Protections that users cannot switch off."""
    approvals: ApprovalLimits = Field(default_factory=ApprovalLimits)
    """Where users may approve calls."""
    network: Network | None = None
    """The most that a server's `sandbox.network` may list. It implies `require.sandbox`."""
    hide: Annotated[Paths, AfterValidator(_in_full)] = []
    """Paths that are hidden from every server. It implies `require.sandbox`."""
    preset: Annotated[Preset | None, AnyCase] = None
    """The mildest verdict for a profiled call that none of this file's rules matches. It implies `default: ask`."""
    default: Annotated[Literal["deny", "ask"] | None, AnyCase] = None
    """The mildest verdict for any other call that no rule matches. With no `preset`, that is every such call."""
    rules: Annotated[list[RuleSettings], OneOrMany] = []
    """Rules as in a policy. Their ids show as `managed:ID`. They can name people, but no groups."""
    limits: Annotated[list[LimitSettings], OneOrMany] = []
    """Limits as in a policy."""
    destinations: DestinationSettings | None = None
    """Where data may be sent without asking. If the user has a list too, a destination has to be on both."""

    @model_validator(mode="after")
    def _no_groups(self) -> Self:
        named = [name for each in (*self.rules, *self.limits) for name in (*each.people, *each.exempt)]
        if any(name.startswith(GROUP) for name in named + [name for each in self.rules for name in each.approvers]):
            raise ValueError("cannot name a group, since a user's own policy says who is in one")
        return self


def load_managed(sources: Sources, servers: Servers, base: str, environment: Environment) -> list["ManagedPolicy"]:
    """HOLDGATE_MANAGED adds a layer, for trying a file before rollout. It never replaces the system's file."""
    trial = [environment.managed_file] if environment.managed_file else []
    layers = []
    for path in dict.fromkeys([SYSTEM_FILE, *trial]):
        source, key = _if_there(path, sources), _if_there(path.with_suffix(".pub"), sources)
        if source is None and (key is not None or path in trial):
            raise PolicyError(f"The managed policy {path} is missing.")
        if source is not None:
            if key is not None:
                _check_signature(path, source, key, _if_there(path.with_name(f"{path.name}.sig"), sources))
            layers.append(ManagedPolicy(Document(path, source), servers, base, is_signed=key is not None))
    return layers


class ManagedPolicy:
    def __init__(self, document: Document, servers: Servers, base: str, *, is_signed: bool) -> None:
        self.document = document
        self.is_signed = is_signed
        self.settings = settings = validate(ManagedSettings, document)
        self._base = base
        self._listed = {name: self._listed_as(server) for name, server in servers.items()}
        # A server that only borrows a listed server's name must not match that server's rules.
        self._aliases = {name: each or name + "'" * (name in settings.servers) for name, each in self._listed.items()}
        if problems := [*self._unclear_targets()]:
            raise InvalidFile(*problems)
        own = frozenset(name for name, server in servers.items() if not self.trusts_profile(name, server))
        limits = (dict(self._renamed(each)) | {"id": PREFIX + each.id} for each in settings.limits)
        self.limits = [ManagedLimit.model_construct(None, **fields, self_described=own) for fields in limits]

    @property
    def is_closed(self) -> bool:
        """Whether only the listed servers may run."""
        others = self.settings.other_servers
        return others == "deny" or (not others and "servers" in self.settings.model_fields_set)

    def in_words(self) -> str:
        return f"The {'signed ' * self.is_signed}managed policy {self.document.path} applies too."

    def warnings(self) -> Iterator[Problem]:
        listed = self.settings.servers
        for place, target in self._written_targets() if self.is_closed else ():
            if is_literal(server := target.partition("/")[0]) and server not in (*listed, BUILTIN):
                said = f"this can never match: no server is listed as {quote(server)}.{did_you_mean(server, listed)}"
                yield self.document.problem(place, said)

    def rules(self, anchor: Anchor) -> RuleSet:
        settings, file = self.settings, str(self.document.path)
        rules = [Rule(self._renamed(each), index, anchor, PREFIX) for index, each in enumerate(settings.rules)]
        default = settings.default or ("ask" if settings.preset else None)
        return RuleSet(settings.preset, Verdict(default) if default else None, rules, managed_file=file)

    def tightened(self, server: ServerSettings) -> ServerSettings:
        pins, sandbox = self.settings.require.pins, server.sandbox
        hidden = sandbox and sandbox.model_copy(update={"hide": [*sandbox.hide, *self.settings.hide]})
        pinning = {"pins": pins} if pins and server.pins != "review" else {}
        return server.model_copy(update={"sandbox": hidden} | pinning)

    def tightened_approvals(self, own: ApprovalSettings) -> ApprovalSettings:
        channels = [each for each in own.channels if self.settings.approvals.admits(each, own)]
        scripted = own.scripted and not self.settings.require.terminal
        return own.model_copy(update={"channels": channels, "scripted": scripted})

    def trusts_profile(self, name: str, server: ServerSettings) -> bool:
        """Whether the server's profile is built in, or is the profile that this policy demands."""
        entry = self.settings.servers.get(self._listed[name] or "")
        return not _is_file(server.profile or "") or bool(entry and entry.profile)

    def lists_package(self, name: str) -> bool:
        entry = self.settings.servers.get(self._listed[name] or "")
        return bool(entry and entry.package)

    def ban(self, name: str, server: ServerSettings) -> Problem | None:
        for place, why in self._ban_reasons(name, server):
            return self.document.problem(place, f'The managed policy does not allow the server "{name}": {why}.')
        return None

    def _ban_reasons(self, name: str, server: ServerSettings) -> Iterator[tuple[Place, str]]:
        settings, listed = self.settings, self._listed[name]
        if listed:
            yield from ((("servers", listed), why) for why in self._misfits(settings.servers[listed], server))
        elif self.is_closed:
            yield ("servers",), "it is not on the list of allowed servers"
        if server.sandbox is None and (settings.require.sandbox or settings.hide or settings.network is not None):
            yield ("require", "sandbox"), "it has `sandbox: none`"
        for code in filter(self._may_show_hidden, server.sandbox.code if server.sandbox else ()):
            yield ("hide",), f"its `sandbox.code` has {quote(code)}, which could show it a hidden path"
        if server.env_file and self._may_show_hidden(server.env_file):
            yield ("hide",), f"its `env_file` is {quote(server.env_file)}, which could be a hidden path"
        if server.sandbox and settings.network is not None:
            ceiling = Hosts(settings.network)
            for entry, rule in zip(server.sandbox.network, Hosts(server.sandbox.network).rules, strict=True):
                wide = [each for each in ceiling.rules if rule.is_exact or each.host == PUBLIC or each.subdomains]
                host = f"{'any.' * rule.subdomains}{rule.host}"
                if not all(any(each.covers(host, port) for each in wide) for port in rule.ports):
                    yield ("network",), f"it would reach {quote(entry)}"
            for port in (port for port in server.sandbox.listen if not ceiling.covers(LOCALHOST, port)):
                yield ("network",), f"it would listen on {LOCALHOST}:{port}"

    def _may_show_hidden(self, code: str) -> bool:
        """Code is mounted whatever is in it, and `$workspace` may be anywhere."""
        real, *hidden = (DISK.real(expand(each, self._base)) for each in (code, *self.settings.hide))
        return any(WORKSPACE.search(code) or overlap(real, each) for each in hidden)

    def _listed_as(self, server: ServerSettings) -> str | None:
        package = _package_of(server)
        for name, entry in self.settings.servers.items():
            if entry.url and server.url and entry.url.rstrip("/") == server.url.partition("?")[0].rstrip("/"):
                return name
            if entry.command and server.command[: len(entry.command)] == entry.command:
                return name
            if entry.package and package and _is_same(package, entry.package, entry.via):
                return name
        return None

    def _misfits(self, entry: AllowedServer, server: ServerSettings) -> Iterator[str]:
        if entry.package and (package := _package_of(server)):
            found = _VERSION.fullmatch(package.requirements[0].removeprefix(package.name))
            version = found[1] or "" if found else None
            is_one = bool(version and re.match(r"\d+(\.\d+){2}" if package.manager == "npm" else r"\d", version))
            is_listed = is_one and any(name_matches(glob, version or "") for glob in entry.versions)
            if version is None or (entry.versions and not is_listed):
                yield f"its command has to name a version of {entry.package}: {', '.join(entry.versions) or 'any one'}"
            if extra := next((each for each in package.requirements[1:] if each not in entry.extras), None):
                yield f"its command also installs {quote(extra)}"
            chosen = [*settings_in(server.env | server.install_env, package.manager), *dict(package.variables)]
            chosen += ["env_file"] * bool(server.env_file)
            chosen += (key for key, _ in package.options if key not in ("isolated", "no-copy", "bun"))
            if source := next((each for each in chosen if not (is_login(each) or "PYTHON" in each)), None):
                yield f"it sets {quote(source)}, which could make {entry.package} another package"
        demanded = entry.profile and _spelled(entry.profile, str(self.document.path.parent))
        if demanded and demanded != _spelled(server.profile or "", self._base):
            yield f"it needs `profile: {demanded}`"

    def _renamed(self, entry: Entry) -> Entry:
        targets = {key: getattr(entry, key, []) for key in _KINDS}
        changes: dict[str, object] = {key: self._targets(written) for key, written in targets.items() if written}
        if isinstance(entry, RuleSettings) and entry.after:
            changes["after"] = entry.after.model_copy(update={"read": self._targets(_read_by(entry))})
        return entry.model_copy(update=changes)

    def _written_targets(self) -> Iterator[tuple[Place, str]]:
        for key in ("rules", "limits"):
            for at, entry in enumerate(getattr(self.settings, key)):
                for kind in _KINDS:
                    yield from (((key, at, kind), each) for each in getattr(entry, kind, []))
                yield from (((key, at, "after"), each) for each in _read_by(entry))

    def _unclear_targets(self) -> Iterator[Problem]:
        """A target needs a clear SERVER part, so that the user's name for that server can replace it."""
        for place, target in self._written_targets():
            if not _SERVER_FIRST.fullmatch(target):
                yield self.document.problem(place, f"{quote(target)} must be SERVER/NAME, or start with *.")

    def _targets(self, written: list[str]) -> list[str]:
        """Targets in the user's names. A target for any server stays, since its `*` also matches a URI's slashes."""
        targets = [each for each in written if "/" not in each or each.startswith(("*/", "**/"))]
        for server, _, rest in [each.partition("/") for each in written if each not in targets]:
            targets += (f"{name}/{rest}" for name, alias in self._aliases.items() if name_matches(server, alias))
        targets += (f"{BUILTIN}/{each.partition('/')[2] or '*'}" for each in written if names_builtin(each))
        return targets or [NOBODY]


def _read_by(entry: RuleSettings | LimitSettings) -> list[str]:
    written = entry.after.read if isinstance(entry, RuleSettings) and entry.after else []
    return [each if "/" in each else f"{each}/*" for each in written]


def _if_there(path: Path, sources: Sources) -> bytes | None:
    """The file's bytes, or None if it does not exist. An unreadable file is an error."""
    sources[path] = None
    try:
        os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        pass
    sources[path] = read(path)
    return sources[path]


def _check_signature(path: Path, source: bytes, key: bytes, signature: bytes | None) -> None:
    from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    try:
        if not isinstance(public := load_pem_public_key(key), Ed25519PublicKey):
            raise ValueError
        public.verify(signature or b"", source)
    except (ValueError, UnsupportedAlgorithm):
        raise PolicyError(f"{path.with_suffix('.pub')} is not an Ed25519 public key in PEM.") from None
    except InvalidSignature:
        problem = f"{path.name}.sig is missing, or is not a signature of this exact file by {path.stem}.pub."
        raise InvalidFile(Problem(path, 1, problem)) from None


def _package_of(server: ServerSettings) -> command.Package | None:
    try:
        package = command.parse(list(server.command)) if server.command else None
        return None if package and package.has("run") else package
    except SandboxError:
        return None


def _is_same(package: command.Package, listed: str, via: str | None) -> bool:
    """PyPI takes several spellings for one name. On npm, each is a package of its own."""
    names = {package.name, listed}
    if package.manager == "uv":
        names = {re.sub(r"[-_.]+", "-", name).lower() for name in names}
    return len(names) == 1 and via in (None, _RUNNERS[package.manager])


def _is_file(profile: str) -> bool:
    return profile.lower().endswith((".yaml", ".yml"))


def _spelled(profile: str, base: str) -> str:
    return expand(profile, base) if _is_file(profile) else profile.lower()
