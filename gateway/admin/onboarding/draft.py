"""The policy that `init` will write. A server is added only if the policy still loads with it."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path

from holdgate.adapters.clients.entries import Entry
from holdgate.admin.onboarding import backups, company_network, sign_ins, timeouts, windows_home
from holdgate.admin.onboarding.proposal import Proposal, propose
from holdgate.admin.onboarding.tilde import with_tilde
from holdgate.admin.onboarding.variables import slug
from holdgate.config import policy_text
from holdgate.config.document import read
from holdgate.config.environment import expand
from holdgate.config.outbound import OutboundSettings, of_the_gateway, route_of
from holdgate.config.paths import WORKSPACE, WORKSPACE_OR_HOME
from holdgate.config.secret_resolver import SecretResolver
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.redaction import Redactor
from holdgate.credentials.references import REFERENCE, fill
from holdgate.credentials.settings import NAME
from holdgate.model.errors import HoldgateError, PolicyError, UsageError
from holdgate.model.values import get_object, to_json
from holdgate.policy import patterns
from holdgate.sandbox.egress.route import Route
from holdgate.sandbox.paths import has_repository, is_under
from holdgate.service.process import launch_folder, process_environment
from holdgate.system.paths import NATIVE
from holdgate.system.paths.disk import DISK

HOME_PROJECTS = "~/[!.]*/**"  # not the home folder itself, nor its hidden folders, where credentials are

_WHAT_IS_STARTED = ("command", "cwd", "env", "env_file", "url", "headers", "outbound")
_WHERE_FROM = ("install_env", "path")


class Draft:
    def __init__(self, path: Path, preset: str | None, workspaces: list[str], stored_names: set[str]) -> None:
        self.path = path
        self.source = read(path) if os.path.exists(path) else None
        try:
            self.text = (self.source or b"").decode()
        except UnicodeDecodeError:
            raise PolicyError(f"{path} cannot be edited, because it is not in UTF-8.") from None
        self.is_new = not policy_text.data_of(path, self.text)
        if self.is_new:
            gap = "" if self.text[-1:] in ("", "\n") else "\n"
            self.text += gap + policy_text.TEMPLATE.format(preset=preset or "balanced")
        self._data = policy_text.data_of(path, self.text)
        self.config = self._load(self.text) if self._data.get("servers") else None
        if preset and preset != (own := str(self._data.get("preset", "strict")).lower()):
            raise UsageError(f"{path} has the preset {own}, which its other servers rely on. Change it there.")
        self._workspaces, self._had_workspaces = workspaces, bool(self._data.get("workspaces"))
        self._stored_names = stored_names
        self._in_use = {backup.server for backup in backups.listed() if backup.policy == str(path)}
        self._values: dict[str, dict[str, str]] = {}
        self.shell = company_network.Shell()
        self.answers: sign_ins.Answers | None = None  # remote servers are asked how they sign in only if this is set

    def take_shell_network(self, can_store: Callable[[], bool]) -> None:
        if "outbound" not in self._data:
            taken = {*get_object(self._data, "secrets"), *self._stored_names}
            self.shell = company_network.from_shell(os.environ, taken, can_store)

    def propose(self, entry: Entry) -> Proposal:
        """Propose the server under the first name that is free, or that the same server already has."""
        servers = get_object(self._data, "servers")
        for name in _names_for(entry):
            others = {key: value for key, value in self._data.items() if key != "secrets"}
            others["servers"] = {key: value for key, value in servers.items() if key != name}
            own = _secrets_in(servers.get(name)) - _secrets_in(others)
            taken = {*get_object(self._data, "secrets"), *self._stored_names, *self.shell.values, backups.KEY} - own
            proposal = propose(entry, name, taken)
            sign_ins.settle(proposal, partial(self._route, proposal), self.answers)
            if name not in servers or self._is_already(proposal):
                break
        if name not in servers and name != (first := next(_names_for(entry))):
            lost = f"Rules for {first}, and what `holdgate allow` opened for it, do not apply to {name}."
            proposal.notes.append(f"The policy has another server named {first}. {lost}")
        return proposal

    def with_server(self, proposal: Proposal) -> tuple[str, ConfigSnapshot]:
        """Raises if the policy would not load, or if a managed policy forbids the server."""
        config = self._load(text := self._text_with(proposal))
        if ban := config.server(proposal.name).ban:
            raise HoldgateError(str(ban))
        return text, config

    def accept(self, proposal: Proposal, text: str, config: ConfigSnapshot) -> None:
        self.text, self.config, self._data = text, config, config.document.data
        self._in_use.add(proposal.name)
        self._values[proposal.name] = proposal.values

    def _text_with(self, proposal: Proposal) -> str:
        path, text, name, entry = self.path, self.text, proposal.name, proposal.entry
        if self.shell.block and "outbound" not in self._data:
            meaning = "Your network's proxy and CAs, from the shell that ran `holdgate init`."
            text = policy_text.add(path, text, (), {"outbound": self.shell.block}, meaning)
        if name in get_object(self._data, "servers"):
            return text
        uses_workspace = WORKSPACE.search(to_json(proposal.settings)) or WORKSPACE_OR_HOME in proposal.settings.values()
        if uses_workspace and not self._data.get("workspaces"):
            meaning = "$workspace is the folder that a client was started in, if it is one of these."
            text = policy_text.add(path, text, ("workspaces",), self._workspaces or _usual_workspaces(), meaning)
        if uses_workspace and entry.via_wsl and not self._workspaces:
            listed = policy_text.data_of(path, text)["workspaces"]
            for glob in (each for each in windows_home.project_globs() if each not in listed):
                if self._had_workspaces:
                    proposal.notes.append(f"For projects on Windows, add {glob} to the policy's `workspaces`.")
                else:
                    text = policy_text.append(path, text, ("workspaces",), glob)
        if "servers" not in self._data:
            text = policy_text.add(path, text, (), {"servers": None})
        origin = f"From {entry.client.title}: {with_tilde(str(entry.file))}"
        text = policy_text.add(path, text, ("servers",), {name: proposal.settings}, origin)
        if secrets := {key: value for key, value in proposal.secrets.items() if value}:
            meaning = "With `hosts`, a server gets a stand-in that works only there. With `expose`, it gets the value."
            text = policy_text.add(path, text, ("secrets",), secrets, meaning * ("secrets" not in self._data))
        if "profile" not in proposal.settings and str(self._data.get("default")).lower() != "ask":
            everything = {kind: [f"{name}/*"] for kind in ("tools", "resources", "prompts")}
            rule = {"id": f"{name}-asks", **everything, "verdict": "ask"}
            text = policy_text.add(
                path,
                text,
                ("rules",),
                [rule],
                f"{name} has no profile, so each call asks, except for tools that you accept as read-only.",
            )
        return text

    def _is_already(self, proposal: Proposal) -> bool:
        """Whether the policy has this server. Clients share one, unless projects, tokens or time-outs differ."""
        there = get_object(self._data["servers"], proposal.name)
        if any(there.get(key) != proposal.settings.get(key) for key in _WHAT_IS_STARTED):
            return False
        if proposal.oauth and any(
            there.get(key) != proposal.settings[key] for key in {"auth", "sandbox"} & {*proposal.settings}
        ):
            return False
        is_shareable = not proposal.entry.project and proposal.values == self._values.get(proposal.name, {})
        is_shareable = is_shareable and timeouts.are_met(proposal.settings, there)
        is_shareable = is_shareable and all(there.get(key) == proposal.settings.get(key) for key in _WHERE_FROM)
        return is_shareable or proposal.name not in self._in_use

    def _route(self, proposal: Proposal) -> Route:
        """The proxy and CAs that the server will have, though no secret is stored yet."""
        environment, config = process_environment(), self.config
        pending = {name: proposal.texts.preview(f"${{secret:{name}}}") for name in proposal.texts.secrets}

        def value_of(name: str) -> str:
            known = (pending | self.shell.values).get(name, "")
            return known or (SecretResolver(environment, Redactor("")).read(config, name) if config else "")

        def paths(files: list[str]) -> list[str]:
            return [expand(file, self.path.parent) for file in files]

        blocks = (proposal.settings.get("outbound"), self._data.get("outbound") or self.shell.block)
        layers = [OutboundSettings.model_validate(block or {}).resolved(environment.fill, paths) for block in blocks]
        layers.append(of_the_gateway(environment.variables))
        return route_of(layers, lambda url: fill(url, {name: value_of(name) for name in REFERENCE.findall(url)}))

    def _load(self, text: str) -> ConfigSnapshot:
        return ConfigSnapshot(self.path, process_environment(), draft=text.encode())


def _names_for(entry: Entry) -> Iterator[str]:
    name = (entry.name if re.fullmatch(NAME, entry.name) else slug(entry.name) or "server")[:32]
    yield name
    yield (name := f"{name}-{slug(entry.project.name if entry.project else entry.client.name)[:16]}")
    yield from (f"{name}-{number}" for number in count(2))


def _secrets_in(value: object) -> set[str]:
    return set(REFERENCE.findall(repr(value)))


def _usual_workspaces() -> list[str]:
    here, home = NATIVE.slashed(launch_folder()), DISK.real(DISK.home())
    is_elsewhere = here and not (is_under(here, home) or is_under(home, here)) and patterns.is_literal(here)
    return [HOME_PROJECTS, *([f"{here}/**"] if is_elsewhere and has_repository(here) else [])]
