"""One reading of the policy file, with its profiles."""

import hashlib
import os
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path

from holdgate.config.authority import authority
from holdgate.config.document import Document, InvalidFile, Problem, document_of, read
from holdgate.config.environment import Environment, expand
from holdgate.config.managed import PREFIX, Sources, load_managed
from holdgate.config.outbound import ca_files_of, of_the_gateway
from holdgate.config.paths import WORKSPACE, PathResolver
from holdgate.config.people import people_errors, restricted
from holdgate.config.phones import leaked_secrets
from holdgate.config.schema import PolicySettings
from holdgate.config.secrets import SecretSettings, reference_problems, remote_problems
from holdgate.config.server import Server
from holdgate.config.server_settings import ServerSettings
from holdgate.config.team import Team, TeamRole
from holdgate.config.validation import validate
from holdgate.credentials.references import REFERENCE
from holdgate.model.errors import PolicyError
from holdgate.model.text import did_you_mean, quote
from holdgate.model.values import BUILTIN, Person, Verdict
from holdgate.policy.builtin import builtin_profile, limits_for_builtin, rules_for_builtin
from holdgate.policy.decision import Finding
from holdgate.policy.destinations import DestinationSettings, ManagedDestinations
from holdgate.policy.inputs import Policy
from holdgate.policy.limits import with_presets
from holdgate.policy.profile import Profile
from holdgate.policy.rules import Rule, RuleSet
from holdgate.sandbox.paths import deepest, links_on_the_way
from holdgate.sandbox.protected import Protected

BUILT_IN_PROFILES = Path(__file__).with_name("profiles")
SIGN_IN_KEY = "sign-in-key"  # the secret that seals the tokens of remote servers


@dataclass(eq=False, repr=False)
class ConfigSnapshot:
    path: Path
    environment: Environment
    sources: Sources = field(default_factory=dict)  # filled with each file that is read, even if loading fails
    _: KW_ONLY
    alone: bool = False  # leave managed policies out, which is only for a policy's own tests
    draft: bytes = b""  # loaded as if it were the file at `path`

    def __post_init__(self) -> None:
        try:
            self._load()
        except (OSError, ValueError) as error:  # such as a path that is too long, or that no system can have
            detail = error.strerror if isinstance(error, OSError) else error
            raise PolicyError(f"{self.path} has a path or name that cannot be used: {detail}.") from None

    def _load(self) -> None:
        path, environment, draft = self.path, self.environment, self.draft
        if not (draft or os.path.lexists(path)):
            self.sources[path] = None
            fix = "Run `holdgate init`, or name one with --config or HOLDGATE_CONFIG."
            raise PolicyError(f"There is no policy at {path}. {fix}")
        self.sources[path] = draft
        self.document = Document(path, draft) if draft else self._open(path)
        self.settings = settings = validate(PolicySettings, self.document, environment)
        self.places = PathResolver(path, settings.workspaces, environment)
        managed = [] if self.alone else load_managed(self.sources, settings.servers, self.places.base, environment)
        self.managed = managed
        for layer in managed:
            approvals = layer.tightened_approvals(self.settings.approvals)
            self.settings = self.settings.model_copy(update={"approvals": approvals})
        self.banned_phones = [name for name in settings.approvals.phones if name not in self.settings.approvals.phones]
        lists = filter(None, (layer.settings.destinations for layer in managed))
        self.destinations: list[DestinationSettings] = [
            ManagedDestinations.model_construct(**dict(each)) for each in lists
        ]
        self.destinations += [settings.destinations] * ("destinations" in settings.model_fields_set)
        self.tests = path.with_name(f"{path.stem}.tests{path.suffix}")
        self.sources[self.tests] = read(self.tests) if os.path.lexists(self.tests) else None
        self.secrets = {name: secret.at(self.places.base) for name, secret in settings.secrets.items()}
        own = settings.outbound.resolved(environment.fill, self.places.paths)
        self.outbound = [own, of_the_gateway(environment.variables)]
        self.servers: dict[str, Server] = {}
        for name, entry in settings.servers.items():
            profile = self._profile(name, entry.profile)
            self.servers[name] = Server(
                name, entry, profile, path, self.places, lambda: self._authority, managed, self.outbound
            )
        for name in self._used_by_the_gateway() - self.secrets.keys():
            self.secrets[name] = SecretSettings()
        self._policies: dict[tuple[Person, str], Policy] = {}
        self.team = Team(settings.groups, settings.roles, settings.people, restricts_groups=any(restricted(settings)))
        rules = [Rule(rule, index, self.places.anchor) for index, rule in enumerate(settings.rules)]
        above = tuple(layer.rules(self.places.anchor) for layer in managed)
        self.rules = RuleSet(settings.preset, Verdict(settings.default), rules, settings.enforce, above)
        if problems := [
            *self._repeated_ids(),
            *self._bad_references(),
            *(self.document.problem(*error) for error in people_errors(settings)),
            *self._undefined_workspaces(),
            *self._swappable_links(),
        ]:
            raise InvalidFile(*problems)

    @cached_property
    def version(self) -> str:
        """A digest of every file that was read."""
        return hashlib.sha256(repr(list(self.sources.values())).encode()).hexdigest()

    @cached_property
    def builtin(self) -> Server:
        """Stands for a client's own tools. It is not among `servers`, since nothing can start or list it."""
        settings = ServerSettings.model_validate({"command": [BUILTIN], "sandbox": "none", "redact": "known"})
        return Server(BUILTIN, settings, builtin_profile, self.path, self.places, list, [], [])

    def target(self, name: str) -> Server:
        """What a call is made to: a server, or the client's own tools."""
        return self.builtin if self.is_builtin(name) else self.server(name)

    def is_builtin(self, name: str) -> bool:
        """A server of that name keeps it, and hooks then deny every call."""
        return name == BUILTIN and name not in self.servers

    def server(self, name: str) -> Server:
        if name not in self.servers:
            hint = did_you_mean(name, self.servers) or f" It has {', '.join(self.servers)}."
            raise PolicyError(f"{self.path} has no server {quote(name)}.{hint}")
        return self.servers[name]

    def rules_for(self, person: Person) -> RuleSet:
        return self.rules.only_for(self.team.names(person))

    def policy_for(self, person: Person, server_name: str) -> Policy:
        """Everything that `evaluate` needs from this snapshot, for one person's calls to one server."""
        if (key := (person, server_name)) not in self._policies:
            server, names = self.target(server_name), self.team.names(person)
            limits = [*self.settings.limits, *(limit for layer in self.managed for limit in layer.limits)]
            ban, rules, limits = server.ban, self.rules_for(person), [each for each in limits if each.is_for(names)]
            is_builtin = self.is_builtin(server_name)
            self._policies[key] = Policy(
                rules=rules_for_builtin(rules) if is_builtin else rules,
                limits=limits_for_builtin(limits) if is_builtin else with_presets(limits),
                destinations=self.destinations,
                names=names,
                may_use=self.team.has(person, TeamRole.USE),
                features=server.settings.features,
                ban=Finding("managed", Verdict.DENY, ban.message, managed_file=str(ban.file)) if ban else None,
                require_read_back=self.settings.require_read_back,
                is_profile_managed=server.is_profile_managed,
                max_pending=self.settings.approvals.max_pending,
            )
        return self._policies[key]

    def document_of(self, managed_file: str) -> Document:
        return next((each.document for each in self.managed if str(each.document.path) == managed_file), self.document)

    def keeps_people_apart(self, name: str) -> bool:
        """Whether a server is remote, and each person has an account of their own there."""
        server = self.target(name)
        is_personal = any(self.secrets[each].per for each in server.secrets)
        return bool(server.settings.url and (is_personal or (server.oauth and not server.oauth.shared)))

    def where(self, *place: str | int) -> str:
        return f"{self.path}:{self.document.line(place)}"

    @cached_property
    def _authority(self) -> list[Protected]:
        servers, secrets = self.servers.values(), self.secrets.values()
        commands = [command for each in servers if each.command for command in each.commands]
        commands += (each.command for each in secrets if each.command)
        code = [path for server in servers for path in (*server.code, *server.path, server.env_file) if path]
        keys = self.places.paths([tls.key]) if (tls := self.settings.serve.tls) else []
        keys += (each.file for each in secrets if each.file)
        ca_files = ca_files_of(layer for server in servers for layer in server.outbound)
        trusted = (Protected(file, "a CA that Holdgate trusts") for file in ca_files if os.path.exists(file))
        return [*authority(self.environment, self.sources, commands, code, keys), *trusted]

    def _used_by_the_gateway(self) -> set[str]:
        """Secrets that no local server gets. Without an entry under `secrets`, they come from the secret store."""
        oidc = self.settings.serve.auth.oidc
        texts = filter(None, (self.settings.store, oidc.client_secret if oidc else None))
        remote = (name for server in self.servers.values() if server.settings.url for name in server.secrets)
        key = [SIGN_IN_KEY] * any(server.oauth for server in self.servers.values())
        blocks = (self.settings.outbound, *(server.settings.outbound for server in self.servers.values()))
        logins = (name for block in blocks for name in block.secrets)
        phones = self.settings.approvals.phone_secrets
        return {*remote, *key, *logins, *phones, *(name for text in texts for name in REFERENCE.findall(text))}

    def _open(self, path: Path) -> Document:
        self.sources[path] = None
        self.sources[path] = source = read(path)
        return document_of(path, source)

    def _profile(self, server: str, name: str | None) -> Callable[[], Profile | None]:
        """A loader for the profile. A built-in profile is read on first use; the operator's is checked at once."""
        if name is None:
            return lambda: None
        place = ("servers", server, "profile")
        if name.lower().endswith((".yaml", ".yml")):
            path = Path(expand(name, self.places.base))
            if not os.path.isfile(path):
                self.sources[path] = None
                raise InvalidFile(self.document.problem(place, f"there is no profile at {path}."))
            own = validate(Profile, self._open(path))
            return lambda: own
        built_in = sorted(file.stem for file in BUILT_IN_PROFILES.glob("*.yaml"))
        if name.lower() not in built_in:
            hint = did_you_mean(name, built_in) or f" Use {', '.join(built_in)}, or the path of a .yaml file."
            raise InvalidFile(self.document.problem(place, f"there is no built-in profile {quote(name)}.{hint}"))
        return partial(built_in_profile, name.lower())

    def _repeated_ids(self) -> Iterator[Problem]:
        ids = [limit.id for limit in self.settings.limits]
        for key, names in (("limits", ids), ("rules", [rule.id for rule in self.rules.own])):
            for at in (at for at, name in enumerate(names) if name.startswith(PREFIX)):
                yield self.document.problem((key, at, "id"), f'ids that start with "{PREFIX}" are reserved.')
        for at in (at for at, name in enumerate(ids) if name in ids[:at]):
            yield self.document.problem(("limits", at, "id"), f"two limits have the id {quote(ids[at])}.")
        first: dict[str, Rule] = {}
        for rule in self.rules.own:
            if (earlier := first.setdefault(rule.id, rule)) is not rule:
                line = self.document.line(("rules", earlier.index))
                message = f"the id {quote(rule.id)} is also used on line {line}."
                yield self.document.problem(("rules", rule.index, "id"), message)

    def _bad_references(self) -> Iterator[Problem]:
        for server in self.servers.values():
            if url := server.settings.url:
                problems = remote_problems(url, server.texts, self.secrets)
            else:
                problems = reference_problems(server.texts, self.secrets, server.confined)
            yield from (self.document.problem(*problem) for problem in problems)
            leaks = leaked_secrets(server.texts, self.settings.approvals.phone_secrets)
            yield from (self.document.problem(*problem) for problem in leaks)

        notifications = self.settings.notifications
        webhook = notifications.webhook.model_dump().values() if notifications.webhook else ()
        texts = [*notifications.apprise, *webhook]
        for name in {name for text in texts for name in REFERENCE.findall(text)} - self.secrets.keys():
            yield self.document.problem(("notifications",), f"there is no secret {quote(name)} under `secrets`.")

    def _grants(self) -> Iterator[tuple[tuple[str | int, ...], str]]:
        for server in self.servers.values():
            for key in ("read", "write", "hide", "code"):
                for position, written in enumerate(getattr(server.sandbox, key)):
                    yield ("servers", server.name, "sandbox", key, position), written

    def _undefined_workspaces(self) -> Iterator[Problem]:
        for place, written in self._grants():
            if WORKSPACE.search(written) and not self.settings.workspaces:
                message = '$workspace needs a list of the folders it may stand for, such as `workspaces: ["~/src/*"]`.'
                yield self.document.problem(place, message)

    def _swappable_links(self) -> Iterator[Problem]:
        """Paths reached through a symbolic link that a server could repoint, since no mount can pin a link."""
        writable = [p for each in self.servers.values() for w in each.sandbox.write for p in self.places.real(w)]
        named = [(place, path) for place, written in self._grants() for path in self.places.paths([written])]
        named += (((), str(path)) for path in (*self.sources, self.environment.state_folder))
        for place, path in named if writable else ():
            if link := next((link for link in links_on_the_way(path) if deepest(link, writable)), None):
                message = f"{path} is reached through the link {link}, which a server could change."
                yield self.document.problem(place, f"{message} Use its real path, {self.places.disk.real(path)}.")


@cache
def built_in_profile(name: str) -> Profile:
    path = BUILT_IN_PROFILES / f"{name}.yaml"
    return validate(Profile, Document(path, read(path)))
