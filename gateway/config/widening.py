"""Widening a server's sandbox: whether an opening may be made, and making it in the policy file."""

from collections.abc import Iterable
from functools import partial

from holdgate.config import policy_text
from holdgate.config.paths import WORKSPACE
from holdgate.config.policy_change import PolicyChange
from holdgate.config.policy_change import Vet as Vet
from holdgate.config.server import Server
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.errors import HoldgateError
from holdgate.model.text import quote
from holdgate.model.walls import Opening, Wall
from holdgate.sandbox.boundary import Boundary
from holdgate.sandbox.egress.hosts import HostRule, Hosts
from holdgate.sandbox.view import SYSTEM
from holdgate.system.paths import BadPath

KERNEL = ("/proc", "/sys", "/dev")


def is_open(server: Server, opening: Opening) -> bool:
    key, value = opening
    setting = getattr(server.sandbox, key)
    if key in ("read", "write"):
        path = server.disk.with_home(str(value))
        return not server.boundary.refusal(path, server.disk.real(path), write=key == "write")
    if key in ("network", "install_network"):  # only a host that is listed by name may be a private one
        rule, listed = HostRule.parse(str(value)), Hosts(setting)
        return rule in listed.rules or (rule.is_exact and all(listed.names_exactly(rule.host, p) for p in rule.ports))
    return value in setting if opening.is_item else bool(setting == value)


def obstacle_to(server: Server, opening: Opening) -> str | None:
    """Why nobody may make this opening, if that is so."""
    key, value = opening
    if not (server.has_grants if key in ("read", "write") else server.confined):
        return f'The server "{server.name}" has no sandbox, so there is nothing to allow.'
    if server.settings.url and key != "network":
        return f'The server "{server.name}" is remote, so only hosts can be allowed for it.'
    if key in ("read", "write"):
        return _protection(server, server.disk.with_home(str(value)), write=key == "write")
    if not opening.is_item:
        return None
    wider = server.sandbox.model_copy(update={"listen" if key == "listen" else "network": [value]})
    settings = server.settings.model_copy(update={"sandbox": wider})
    ban = next(filter(None, (layer.ban(server.name, settings) for layer in server.managed)), None)
    return f'The managed policy {ban.file} does not let "{server.name}" {opening.in_words}.' if ban else None


def wall(server: Server, said: str, opening: Opening, *, is_sure: bool = True) -> Wall:
    """A wall that offers its opening only if a person could make it."""
    obstacle = obstacle_to(server, opening)
    return Wall(said, None if obstacle else opening, obstacle or "", is_sure)


def _protection(server: Server, path: str, *, write: bool) -> str | None:
    """Granting a folder of credentials by name would lift its protection, so this asks as if `/` were granted."""
    real, rules = server.disk.real(path), server.disk.rules
    if "*" in path or WORKSPACE.search(path) or not path.isprintable():
        return f"{quote(path)} cannot be written in a policy as a plain path."
    try:
        rules.check(path)
    except BadPath as error:
        return f"{quote(path)} {error}."
    system = (*KERNEL, *SYSTEM, "/etc") if write else KERNEL
    if rules.is_root(real) or any(rules.may_be_under(real, each) for each in system):
        return f"{quote(path)} is part of the system, so it cannot be allowed."
    everything = Boundary([], ["/"], server.protections, server.environment.variables, server.disk)
    refusal = everything.refusal(path, real, write=write)
    return f"{quote(path)} {refusal}. `holdgate allow` does not open it." if refusal else None


class Widening(PolicyChange):
    """The change that makes those of the openings which are not there yet."""

    def __init__(self, config: ConfigSnapshot, server: Server, openings: Iterable[Opening], vet: Vet) -> None:
        self.server, self._block = server.name, "sandbox" if server.confined else "path_arguments"
        self.openings: list[Opening] = []
        for opening in dict.fromkeys(openings):
            if obstacle := obstacle_to(server, opening):
                raise HoldgateError(f"{obstacle} Nothing was changed.")
            self.openings += [] if is_open(server, opening) else [opening]
        super().__init__(config, [partial(self._opened, each) for each in self.openings], vet)

    def _opened(self, opening: Opening, text: str) -> str:
        edit = policy_text.append if opening.is_item else policy_text.assign
        return edit(self.path, text, ("servers", self.server, self._block, opening.key), opening.value)
