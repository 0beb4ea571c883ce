"""One server's entry, with its paths resolved and its profile loaded."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from holdgate.config.document import Place
from holdgate.config.env_file import read_env_file
from holdgate.config.environment import VARIABLE, expand
from holdgate.config.managed import ManagedPolicy
from holdgate.config.outbound import OutboundSettings, from_variables, without_outbound
from holdgate.config.paths import WORKSPACE, PathResolver
from holdgate.config.server_settings import ServerSettings
from holdgate.credentials.references import REFERENCE
from holdgate.model import digests
from holdgate.model.definition import Offer
from holdgate.model.urls import host_and_port
from holdgate.model.values import Effect, Kind, digest
from holdgate.policy.classify import mildest_effect
from holdgate.policy.profile import Profile, ToolProfile
from holdgate.sandbox import programs
from holdgate.sandbox.boundary import Boundary
from holdgate.sandbox.egress.hosts import PUBLIC, Hosts
from holdgate.sandbox.enforcement import Enforcement, declared
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.packages import command as launchers
from holdgate.sandbox.packages import copies
from holdgate.sandbox.packages.request import Request
from holdgate.sandbox.protected import Protected, in_home
from holdgate.sandbox.settings import SandboxSettings
from holdgate.store.database import Database
from holdgate.store.pins import Pins
from holdgate.system.commands import as_started


@dataclass(eq=False, repr=False)
class Server:
    name: str
    settings: ServerSettings  # tightened by each managed policy once the server is built
    load_profile: Callable[[], Profile | None]
    policy: Path
    places: PathResolver
    authority: Callable[[], list[Protected]]
    managed: list[ManagedPolicy]
    shared_outbound: list[OutboundSettings]  # the policy's block, and the gateway's variables

    def __post_init__(self) -> None:
        self.ban = next(filter(None, (layer.ban(self.name, self.settings) for layer in self.managed)), None)
        self.is_profile_managed = all(layer.trusts_profile(self.name, self.settings) for layer in self.managed)
        for layer in self.managed:
            self.settings = layer.tightened(self.settings)
        settings, entry = self.settings, ("servers", self.name)
        self.environment, self.disk = self.places.environment, self.places.disk
        self.confined = settings.sandbox is not None
        self.has_grants = self.confined or settings.path_arguments is not None
        self.sandbox = settings.sandbox or SandboxSettings(**dict(settings.path_arguments or ()))
        self.scope = self.scope_under(str(self.policy))
        self.home_name = f"{self.name}-{digest(str(self.policy))[:12]}"
        self.texts: dict[Place, str] = {(*entry, "command", at): word for at, word in enumerate(settings.command)}
        self.texts |= {(*entry, "env", variable): value for variable, value in settings.env.items()}
        self.texts |= {(*entry, "install_env", variable): value for variable, value in settings.install_env.items()}
        self.texts |= {(*entry, "headers", header): value for header, value in settings.headers.items()}
        self.texts |= {(*entry, "url"): settings.url} if settings.url else {}
        self.oauth = settings.auth.oauth if settings.auth else None
        if self.oauth and self.oauth.client_secret:
            self.texts[*entry, "auth"] = self.oauth.client_secret
        self.secrets = {secret for text in self.texts.values() for secret in REFERENCE.findall(text)}

    @cached_property
    def profile(self) -> Profile | None:
        return self.load_profile()

    @cached_property
    def cwd(self) -> str:
        return self.places.folder(self.environment.fill(self.settings.cwd))

    @cached_property
    def command(self) -> list[str]:
        words = [self._expand(word) for word in as_started(self.settings.command)]
        return words and programs.anchored(words, self.cwd)

    @cached_property
    def network(self) -> list[str]:
        """A remote server's address, and a chosen issuer's, allow their own hosts."""
        urls = filter(None, (self.settings.url, self.oauth.issuer if self.oauth else None))
        return [*map(host_and_port, urls), *(self.sandbox.network if self.confined else [PUBLIC])]

    @property
    def is_offline(self) -> bool:
        """Whether its sandbox has no way out. A server that is remote or has no sandbox always has a `network`."""
        return not (self.network or self.sandbox.listen or self.sandbox.unix_sockets)

    @cached_property
    def outbound(self) -> list[OutboundSettings]:
        """The settings for its proxy and CAs, its own first, unless those could get round a managed list."""
        if any(layer.settings.network is not None or layer.lists_package(self.name) for layer in self.managed):
            return self.shared_outbound
        own = self.settings.outbound.resolved(self.environment.fill, self.places.paths)
        in_env = from_variables(self._own_env).resolved(str, lambda files: [expand(file, self.cwd) for file in files])
        return [own, in_env, *self.shared_outbound]

    @cached_property
    def listed_hosts(self) -> Hosts:
        """The hosts that the operator has allowlisted by name, without `public`."""
        return Hosts(entry for entry in self.network if entry.strip().lower().partition(":")[0].rstrip(".") != PUBLIC)

    @cached_property
    def env(self) -> dict[str, str]:
        return self._file_env | self._own_env

    @cached_property
    def _own_env(self) -> dict[str, str]:
        """A variable that only forwards an unset `${env:NAME}` stays unset."""
        filled = {name: self._expand(value) for name, value in self.settings.env.items()}
        return {name: value for name, value in filled.items() if value or not VARIABLE.match(self.settings.env[name])}

    @property
    def _file_env(self) -> dict[str, str]:
        """The server, or a clone, may have made the file. So it may not link out of their folder, or to a secret."""
        if not (path := self.env_file):
            return {}
        disk, rules = self.disk, self.disk.rules
        real, writable = disk.real(path), self.places.paths([*self.sandbox.write, "$workspace"])
        folder = max((each for each in writable if rules.may_be_under(path, each)), key=len, default=None)
        leaves = folder and not rules.is_under(real, disk.real(folder))
        secret = (str(self.environment.state_folder), *(each.path for each in in_home(disk) if each.hidden))
        leads_to_secret = real != path and any(rules.may_be_under(real, each) for each in secret)
        return {} if leaves or leads_to_secret else without_outbound(read_env_file(real))

    @cached_property
    def env_file(self) -> str:
        return next(iter(self.places.paths([*filter(None, [self.settings.env_file])])), "")

    @cached_property
    def install_env(self) -> dict[str, str]:
        return {name: value for name, text in self.settings.install_env.items() if (value := self._expand(text))}

    @cached_property
    def path(self) -> tuple[str, ...]:
        return tuple(self.places.paths(self.settings.path))

    def package_request(self) -> Request | None:
        """What its launcher is asked for. No project can stand in for a package that a managed policy lists."""
        if not (self.confined and self.command and (package := launchers.parse(self.command))):
            return None
        has_project = self.settings.cwd != "." or package.manager == "uv" or package.has("project")
        has_project &= not any(layer.lists_package(self.name) for layer in self.managed)
        return Request(package, self.cwd * has_project, self.env | self.install_env, self.path)

    @cached_property
    def commands(self) -> list[list[str]]:
        """Its command as it is found, and that of its project's own copy. No server may change their code."""
        found = [[programs.which(self.command[0], self.path) or self.command[0], *self.command[1:]]]
        with suppress(SandboxError):
            if request := self.package_request():
                found += ([file] for file in (copies.find(request), copies.script(request)) if file)
        return found

    @cached_property
    def code(self) -> list[str]:
        return self.places.paths(self.sandbox.code)

    @cached_property
    def boundary(self) -> Boundary:
        """A server with no grants is granted everything. Its path arguments still avoid what is protected."""
        paths = self.places.paths
        write = paths(self.sandbox.write) if self.has_grants else ["/"]
        return Boundary(paths(self.sandbox.read), write, self.protections, self.environment.variables, self.disk)

    @property
    def protections(self) -> list[Protected]:
        hidden = (Protected(path, "hidden by the policy", True) for path in self.places.paths(self.sandbox.hide))
        return [*self.authority(), *hidden]

    @cached_property
    def launch_settings(self) -> object:
        if self.settings.url:
            return self.settings.url, self.settings.headers, self.oauth, self.network
        protections = (self.boundary.protected, self.boundary.hidden)
        variables = (self.env, self.install_env, self.path)
        return self.command, variables, self.cwd, self.settings.sandbox, self.places.workspace, protections

    def scope_under(self, policy: str) -> str:
        return digests.server_scope(policy, self.name, self.settings.url or self.settings.command)

    def boundary_in_words(self) -> str:
        if self.settings.url:
            return f"It is a remote server, so it has no sandbox. Holdgate reaches it at {', '.join(self.network)}."
        if not self.confined:
            folders = ", ".join(dict.fromkeys([*self.sandbox.write, *self.sandbox.read])) or "no folder"
            checked = f" Holdgate lets calls to it use paths only in {folders}." * self.has_grants
            return f"It has no sandbox, so it can reach all of your files and the whole network.{checked}"
        if not (enforced := self.enforcement):
            return "It needs a sandbox that this system lacks."
        write = self.sandbox.write
        reach = {
            "read": [p for p in self.sandbox.read if p not in write],
            "write": write,
            "connect to": ["any public host" if each == PUBLIC else each for each in self.sandbox.network],
            "listen on port": [*map(str, self.sandbox.listen)] * enforced.can_listen,
        }
        granted = [f"{verb} {', '.join(places)}" for verb, places in reach.items() if places]
        if gaps := " ".join(self.gaps):
            return (
                f"Its sandbox lets it {'; '.join(granted)}. {gaps}"
                if granted
                else f"It is given no folders and no network. {gaps}"
            )
        if not granted:
            return "Its sandbox gives it no files and no network."
        return f"Its sandbox only lets it {'; '.join(granted)}."

    @property
    def enforcement(self) -> Enforcement | None:
        """What its back end enforces. None if it is remote or unconfined, or if this system lacks that back end."""
        return declared(self.sandbox.backend) if self.confined and self.settings.command else None

    @property
    def gaps(self) -> list[str]:
        """What it can reach beyond its `sandbox` block."""
        grants = self.places.paths([*self.sandbox.read, *self.sandbox.write])
        return [*self.enforcement.gaps(self.sandbox, grants)] if self.enforcement else []

    @property
    def hindrances(self) -> list[str]:
        """What its sandbox allows, and its back end may keep from working."""
        starts_browser = bool(self.sandbox.unix_sockets and self.profile and self.profile.browser)
        return [*self.enforcement.hindrances(self.sandbox, starts_browser=starts_browser)] if self.enforcement else []

    def lacks_workspace(self, *texts: str) -> str | None:
        """If any of the texts uses `$workspace` and it stands for nothing, why that is."""
        if self.places.workspace or not any(map(WORKSPACE.search, texts)):
            return None
        return (
            f"$workspace has no value here, because {self.places.launch_folder} is not among the policy's `workspaces`."
        )

    @property
    def keeps_state(self) -> bool:
        """Unless the policy or its profile says otherwise, a server may hold something that a stop would lose."""
        if self.settings.keeps_state is None:
            return self.profile is None or self.profile.keeps_state
        return self.settings.keeps_state

    def pins(self, db: Database) -> Pins:
        return db.pins(self.name, self.scope, self.settings.pins)

    def with_accepted(self, db: Database, offer: Offer) -> Offer:
        """The store is read for each call, so a revocation holds at once. The server's own profile comes first."""
        is_described = offer.definition and self.tool(offer.definition.kind, offer.definition.name)
        return offer if is_described else db.accepted_tools.added_to(offer, self.scope)

    def offers(self, feature: str) -> bool:
        return feature in self.settings.features

    def tool(self, kind: Kind, name: str) -> ToolProfile | None:
        return self.profile.tools.get(name) if self.profile and kind is Kind.TOOL else None

    def effect(self, kind: Kind, name: str) -> Effect | None:
        return mildest_effect(self.profile, kind, name)

    def _expand(self, text: str) -> str:
        """Only what is plainly a path is treated as one, since most arguments are not."""
        option, equals, value = text.partition("=") if text.startswith("--") else ("", "", text)
        value = self.environment.fill(self.places.fill(value))
        if (path := self.disk.rules.slashed(value)).partition("/")[0] in ("~", ".", ".."):
            full = self.disk.full(path, self.cwd)
            value = self.disk.rules.shown(self.disk.rules.join(full, "") if path.endswith("/") else full)
        return f"{option}{equals}{value}"
