"""What a local server evidently needs: what its profile says, its project, and what its entry names."""

import os
from collections.abc import Collection

from holdgate.admin.onboarding.grant_list import SandboxBlock, SandboxGrants
from holdgate.admin.onboarding.named.hosts import Address, named_addresses
from holdgate.admin.onboarding.named.kubeconfig import kubeconfig_at
from holdgate.admin.onboarding.named.paths import WORKSPACE, absolute, named_paths
from holdgate.admin.onboarding.named.settings import pairs, settings_of
from holdgate.admin.onboarding.tilde import with_tilde
from holdgate.config.paths import WORKSPACE_OR_HOME
from holdgate.config.snapshot import built_in_profile
from holdgate.policy.needs import Need
from holdgate.policy.profile import Profile
from holdgate.policy.roles import Role
from holdgate.sandbox import enforcement, programs
from holdgate.sandbox.egress.hosts import LOCALHOST, PUBLIC, HostRule, Hosts
from holdgate.sandbox.paths import deepest, is_under
from holdgate.sandbox.protected import in_home
from holdgate.sandbox.view import SYSTEM

_SCRIPTS = (".js", ".mjs", ".cjs", ".ts", ".py")
_NEEDS_SRV = (
    "it finds its database by a DNS lookup that a sandbox lacks. With an address that has no +srv, it can be sandboxed"
)


class EntryGrants:
    """`folder` is the server's working folder, and `project` the one that its entry belongs to. Either can be empty."""

    def __init__(
        self,
        profile: str | None,
        arguments: list[str],
        env: dict[str, str],
        secrets: Collection[str],
        *,
        folder: str,
        project: str,
    ) -> None:
        self._result, self._block = SandboxGrants(profile), SandboxBlock(project)
        self._profile = built_in_profile(profile) if profile else Profile()
        self._arguments, self._folder, self._project = arguments, folder, project
        self._settings = settings_of(arguments, env, secrets)
        are_paths = self._profile.needs.paths == "folders"
        self._paths = list(named_paths(self._settings, folder or WORKSPACE, arguments_are_paths=are_paths))
        self._given = {*env, *(name for name, _ in pairs(arguments))}
        named = (each for each in self._paths if each.setting.is_argument and not each.path.endswith(_SCRIPTS))
        if any(named) or "" in arguments:  # that is a variable with no value yet
            self._given.add("path")
        self._needs = list(self._profile.needs.of_entry(self._given))

    def grants(self, program: str, code: list[str], *, offline: bool) -> SandboxGrants:
        result, block = self._result, self._block
        addresses = named_addresses(self._settings, program)
        reasons = [need.unconfined for need in self._needs if need.unconfined]
        if reasons := reasons or [_NEEDS_SRV for each in addresses if each.scheme.endswith("+srv")]:
            result.notes += [f"It cannot be sandboxed, as {reasons[0].removesuffix('.')}."]
            result.notes += (need.note for need in self._needs if need.unconfined and need.note)
            return self._unconfined()
        if why := self._beyond_this_system():
            result.notes.append(why)
            self._limit_path_arguments()
            return self._unconfined()

        block.keys["code"] += (path for path in code if path != self._folder)
        block.keys["network"] += self._profile.hosts
        self._add_named_paths(code)
        self._add_project(is_code=self._folder in code)
        for need in self._needs:
            self._add_need(need)
        self._add_addresses(addresses)
        for path in [*block.keys["read"], *block.keys["write"]]:
            self._add_kubeconfig(path)
        self._add_secrets([each for each in addresses if not each.listens])
        if result.profile is None:
            block.keys["network"] += [PUBLIC] * (not offline)
            block.keys["home"] = "keep"
        if self._profile.needs.paths != "folders" and _works_on_files(self._profile):
            result.other_paths = "ask"
        result.sandbox, result.doubts = block.finished(), list(dict.fromkeys(block.doubts))
        return result

    def _beyond_this_system(self) -> str:
        if not (enforced := enforcement.declared()):
            return enforcement.not_confined()
        if self._profile.browser and any(need.unix_sockets for need in self._needs) and not enforced.runs_chromium:
            return f"It is not confined, as {enforcement.NO_CHROMIUM}."
        return ""

    def _unconfined(self) -> SandboxGrants:
        if not self._folder and any(need.folder for need in self._needs):
            self._result.cwd = WORKSPACE_OR_HOME  # so that a relative path has somewhere to start
        return self._result

    def _limit_path_arguments(self) -> None:
        """The folders that a sandbox would have been given still bound the paths in its calls."""
        if not _works_on_files(self._profile):
            return
        self._add_named_paths([])
        self._add_project(is_code=False)
        result, folders = self._result, self._block.finished()
        result.path_arguments = {key: folders[key] for key in ("read", "write") if key in folders} or {"read": []}
        result.other_paths = "" if self._profile.needs.paths == "folders" else "ask"

    def _add_named_paths(self, code: list[str]) -> None:
        for each in self._paths:
            holder = deepest(each.path, code)
            is_written = each.use in ("data", "output") and os.path.dirname(each.path) != holder
            if is_written or not holder:
                self._block.add_named(each, self._profile.needs.paths)
            if each.path.startswith(WORKSPACE) and WORKSPACE not in each.setting.value and not self._folder:
                self._result.cwd = WORKSPACE_OR_HOME  # its path is relative

    def _add_project(self, *, is_code: bool) -> None:
        """With no profile to say otherwise, a project's server works on that project."""
        access = next((need.project for need in reversed(self._needs) if need.project), None)
        if self._result.profile is None and self._project:
            access = "write"
        project = self._project or self._folder or WORKSPACE
        if access and _can_be_a_project(project):
            self._block.add(access, project)
            if not self._folder and self._profile.needs.paths != "folders":
                self._result.cwd = WORKSPACE_OR_HOME
            if project == WORKSPACE and (folder := next((need.folder for need in self._needs if need.folder), None)):
                self._block.add("write", folder)
                self._result.cwd = f"${{workspace:-{folder}}}"
        elif access and not (self._paths and self._result.profile is None):
            why = "is too broad to grant automatically" if os.path.isdir(project) else "does not exist"
            self._block.doubts.append(f"It will not see its project, {with_tilde(project)}, which {why}.")
        is_chosen = self._result.profile is None and self._folder not in ("", self._project, WORKSPACE)
        if is_code or (is_chosen and _can_be_a_project(self._folder)):
            self._block.add("read", self._folder)  # as code, it would be read-only to every other server

    def _add_need(self, need: Need) -> None:
        result, block = self._result, self._block
        for key, paths in (("read", need.read), ("write", need.write), ("code", need.code)):
            for path in (absolute(self._in_project(path), self._project or WORKSPACE) for path in paths):
                if key == "write" or path.startswith(WORKSPACE) or os.path.exists(path):
                    block.add(key, path)
        for key in ("network", "listen", "install_network"):
            block.keys[key] += getattr(need, key)
        block.keys |= {
            key: value for key in ("unix_sockets", "home", "install_scripts") if (value := getattr(need, key))
        }
        is_absent = True
        for word in need.arguments:
            if word.startswith("-") or word is need.arguments[0]:
                is_absent = word.partition("=")[0] not in (*self._given, *self._arguments, *result.arguments)
            result.arguments += [self._in_project(word)] * is_absent
        result.env |= {name: self._in_project(value) for name, value in need.env.items() if name not in self._given}
        for name, candidates in need.finds.items():
            if name not in self._given and (program := next(filter(None, map(programs.which, candidates)), None)):
                result.arguments += [name, program] * name.startswith("-")
                result.env |= {} if name.startswith("-") else {name: program}
                block.keys["code"] += [program] * (not deepest(program, SYSTEM))
        result.notes += filter(None, [need.note])

    def _in_project(self, text: str) -> str:
        return text.replace(WORKSPACE, self._project or WORKSPACE)

    def _add_addresses(self, addresses: list[Address]) -> None:
        """Inside a sandbox, a port is either the server's own or a way out, and cannot be both."""
        keys = self._block.keys
        keys["listen"] += (each.port for each in addresses if each.listens)
        keys["network"] += (
            each.entry for each in addresses if not (each.host == LOCALHOST and each.port in keys["listen"])
        )
        local = Hosts(entry for entry in keys["network"] if entry.startswith(LOCALHOST))
        keys["listen"] = [port for port in keys["listen"] if not local.covers(LOCALHOST, port)]

    def _add_kubeconfig(self, path: str) -> None:
        """A project's kubeconfig may have come with a clone, so it cannot name a file outside that project."""
        if not (os.path.isabs(path) and (found := kubeconfig_at(path))):
            return
        block, project = self._block, os.path.realpath(self._project) if self._project else ""
        block.keys["network"] += found.hosts
        is_projects = project and is_under(os.path.realpath(found.path), project)
        for file in filter(os.path.isfile, found.files):
            if is_projects and not is_under(os.path.realpath(file), project):
                block.doubts.append(f"It will not see {with_tilde(file)}, which a kubeconfig in its project names.")
            elif not is_under(file, path):
                block.add("read", file)
        for program in found.programs:
            block.doubts.append(f"Its kubeconfig signs in with {program}, whose own files and hosts are not granted.")

    def _add_secrets(self, addresses: list[Address]) -> None:
        """A secret is swapped in only over HTTPS, so one that is for any other address has to be exposed."""
        result, network = self._result, self._block.keys["network"]
        listed = {name: hosts for need in self._needs for name, hosts in need.secrets.items()}
        if not listed and self._profile.hosts and PUBLIC not in self._profile.hosts:
            result.hosts = list(dict.fromkeys([*self._profile.hosts, *(a.entry for a in addresses if a.is_https)]))
        for name, hosts in ((name, hosts) for name, hosts in listed.items() if name in self._given):
            fixed = [host for host in hosts if not host.startswith("$")]
            origins = [host[1:] for host in hosts if host.startswith("$")] or _own_addresses(name) * bool(fixed)
            named = [each for each in addresses if each.origin in origins]
            network += (host for host in fixed if not _is_covered(host, network))
            if plain := next((each for each in named if not each.is_https), None):
                result.notes.append(
                    f"{name} cannot be hidden from the server, because {plain.entry} is not reached by HTTPS."
                )
            result.secret_hosts[name] = [] if plain else [*fixed, *(each.entry for each in named)]


def _works_on_files(profile: Profile) -> bool:
    return bool(profile.needs.project) or any(tool.with_role(Role.PATH) for tool in profile.tools.values())


def _own_addresses(secret: str) -> list[str]:
    """Where an entry would say that it has its own copy of the service: JIRA_URL, for JIRA_API_TOKEN."""
    return [f"{secret.partition('_')[0]}_{end}" for end in ("URL", "API_URL", "BASE_URL", "HOST")]


def _is_covered(entry: str, network: list[str]) -> bool:
    rule = HostRule.parse(entry)
    return entry in network or (rule.is_exact and all(Hosts(network).covers(rule.host, port) for port in rule.ports))


def _can_be_a_project(folder: str) -> bool:
    """A client that was once started in the home folder files servers under it."""
    if folder.startswith(WORKSPACE):
        return True
    real, protected = os.path.realpath(folder), [each.path for each in in_home()]
    is_wide = is_under(os.path.realpath(os.path.expanduser("~")), real)
    return os.path.isdir(real) and not (is_wide or deepest(real, (*protected, "/etc")))
