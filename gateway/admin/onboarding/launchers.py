"""Which program an entry means, and from where. What only this shell knows of that is written into the policy."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

from holdgate.admin.onboarding import own_code
from holdgate.admin.onboarding.grant_list import SandboxGrants
from holdgate.admin.onboarding.named.paths import WORKSPACE
from holdgate.admin.onboarding.secret_detection import secrets_in
from holdgate.admin.onboarding.tilde import with_tilde
from holdgate.config.managed import SYSTEM_FILE
from holdgate.config.paths import WORKSPACE_OR_HOME
from holdgate.model.values import Json
from holdgate.sandbox import enforcement, programs
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.packages import command as commands
from holdgate.sandbox.packages import copies, npmrc, uv
from holdgate.sandbox.packages.command import without_login
from holdgate.sandbox.packages.request import Request, is_login, settings_in
from holdgate.sandbox.paths import deepest, is_under
from holdgate.sandbox.protected import in_home
from holdgate.sandbox.view import SYSTEM
from holdgate.service.process import launch_folder, process_environment
from holdgate.upstream.packages import logins_in

_RUNS_A_SCRIPT = {"tsx", "ts-node", "vite-node", "jiti", "esno", "bun", "node", "python", "mcp", "fastmcp"}
_SCRIPT = re.compile(r"(?!-)(.+\.(?:[cm]?[jt]s|[jt]sx|py))(?::\w+)?")
_GIT_SHORTHAND = re.compile(r"(?:(github|gitlab|bitbucket):)?[\w-][\w.-]*/[\w.-]+(?:#.*)?")
_GIT_HOSTS = {
    "github": ["github.com", "codeload.github.com"],
    "gitlab": ["gitlab.com"],
    "bitbucket": ["bitbucket.org"],
}


class Launcher:
    """`command` and `env` are as the policy will have them. `words` and `values` are what they come to here."""

    def __init__(
        self,
        command: list[str],
        words: list[str],
        env: dict[str, str],
        values: dict[str, str],
        cwd: str,
        path: str | None,
    ) -> None:
        """`path` is the entry's own PATH. It is None for a project's entry, which may not choose Holdgate's npm."""
        self.command, self.words, self.cwd = command, words, cwd
        self._env, self._values = env, values
        beside = [os.path.dirname(words[0])] * words[0].endswith(("/npx", "/npm", "/bunx"))
        self._path = () if path is None else tuple(filter(os.path.isabs, (*beside, *path.split(os.pathsep))))
        self._install_env: dict[str, str] = {}
        self._is_managed = bool(process_environment().managed_file) or os.path.exists(SYSTEM_FILE)
        self._take_local_folder()
        self._settle_folder()
        is_ours_to_find = enforcement.declared() and not self._is_managed  # with no sandbox, its launcher does that
        if is_ours_to_find and (request := self._request()) and (program := self._installed_for_all(request)):
            self._run_instead(program, len(request.package.arguments))

    @property
    def values(self) -> dict[str, str]:
        """The variables that are the server's, and not its installer's."""
        request = self._request()
        theirs = (
            {*settings_in(self._values, request.package.manager), *logins_in(self._values, request)} if request else ()
        )
        return {name: value for name, value in self._values.items() if name not in theirs}

    def complete(self, given: SandboxGrants) -> Json:
        """Add what its launcher needs to the grants. Returns more keys for the server's entry in the policy."""
        request = self._request()
        if request and not self.cwd and copies.find(replace(request, cwd=launch_folder())):
            given.cwd = WORKSPACE_OR_HOME
            given.notes.append("It runs from the open project's own copy. If the project has none, it is downloaded.")
        if request and given.sandbox is not None and (obstacle := self._obstacle(request)):
            given.sandbox, given.hosts, given.arguments, given.env, given.secret_hosts = None, [], [], {}, {}
            given.notes[:] = [f"It cannot be sandboxed as it stands. {obstacle}"]
        if given.sandbox is not None:
            self._add_code(given.sandbox, request)
        if request:
            self._record_variables(request, given)
        if request and given.sandbox is not None:
            self._add_install_needs(request, given.sandbox, given.notes)
        return {"install_env": self._install_env, "path": self._folders(request if given.sandbox is not None else None)}

    def _request(self) -> Request | None:
        with suppress(SandboxError):
            if package := commands.parse(self.words):
                here = launch_folder() or "/"
                return Request(package, self.cwd.replace(WORKSPACE, here), self._values, self._path)
        return None

    # Which program

    def _run_instead(self, program: list[str], arguments: int) -> None:
        kept = len(self.words) - arguments
        self.command, self.words = [*program, *self.command[kept:]], [*program, *self.words[kept:]]

    def _take_local_folder(self) -> None:
        """`npx ./tool` runs the program of the package in that folder."""
        rest = self.words[1 + (self.words[1:2] in (["-y"], ["--yes"])) :]
        if os.path.basename(self.words[0]) == "npx" and rest and rest[0].startswith(("/", ".", "file:")):
            folder = os.path.normpath(os.path.join(self.cwd, rest[0].removeprefix("file:")))
            if file := copies.programs_of(folder).get(copies.default_program(folder)):
                self._run_instead(["node", file], len(rest) - 1)

    def _settle_folder(self) -> None:
        """A launcher that looks in its working folder has to be given one."""
        if (request := self._request()) is None:
            return
        package = request.package
        if package.has("directory") and not self._is_managed:
            at = next(at for at, word in enumerate(self.words) if word.partition("=")[0] == "--directory")
            folder = os.path.join(self.cwd or WORKSPACE, os.path.expanduser(written := package.values("directory")[-1]))
            self.cwd = os.path.normpath(written if written.startswith(WORKSPACE) else folder)
            end = at + (1 if "=" in self.words[at] else 2)
            self.command, self.words = self.command[:at] + self.command[end:], self.words[:at] + self.words[end:]
        elif not self.cwd:
            named = _script_argument(request) or (package.name if copies.script(request) else "")
            is_by_project = not (named or package.requirements or package.has("project")) or package.has("only-copy")
            if is_by_project or (named and not (named.startswith("~") or os.path.isabs(named))):
                self.cwd = WORKSPACE

    def _installed_for_all(self, request: Request) -> list[str] | None:
        """npx prefers what `npm install -g` installed to a registry's package, and uvx what `uv tool install` did."""
        package, name = request.package, request.package.name
        if package.requirements != (name,) or package.python or package.options or package.variables or "/" in name:
            return None
        with suppress(SandboxError):
            if package.manager == "uv":
                tool = os.path.join(programs.ask([uv.uv_program(), "tool", "dir"]), name.lower().replace("_", "-"))
                program = f"{tool}/bin/{package.entry or name}"
                return [program] if os.path.isfile(f"{tool}/uv-receipt.toml") and os.path.isfile(program) else None
            if not (package.entry or copies.find(request)) and programs.which(name, self._path):
                npm = programs.locate(["npm"], self._path)
                program = f"{programs.ask([*npm.argv, 'prefix', '--global'], npm.path)}/bin/{name}"
                return [program] if os.path.isfile(program) and name not in _RUNS_A_SCRIPT else None
        return None

    def _obstacle(self, request: Request) -> str | None:
        package = request.package
        if any(re.search(r"ssh://|^git@|git://", each) for each in package.requirements):
            return "Its source is not reached by HTTPS, and an install has none of your SSH keys."
        if package.manager == "npm" and self.words[0].rpartition("/")[2] != "npx":
            try:
                npmrc.check_launcher(self.words[0], request)
                programs.find("npm", self._path)
            except SandboxError as error:
                return str(error)
        if not copies.find(request) and (wide := next(filter(_holds_hidden, copies.local_sources(request)), None)):
            return f"It is installed from {with_tilde(wide)}, which holds credentials or settings."
        return None

    def _folders(self, request: Request | None) -> list[str]:
        """Where this shell finds its program and that program's interpreter, unless any PATH would."""
        names = [self.words[0]] if request is None else ["npm", "node"] * (request.package.manager == "npm")
        names += ["bun"] * (os.path.basename(self.words[0]) in ("bunx", "bun"))
        folders: list[str] = []
        for name in names:
            with suppress(SandboxError):
                found = programs.executables(programs.anchored([name], self.cwd or "/")[0], self._path)
                is_by_name = not os.path.dirname(name), copies.text_of(found[0], 200).partition("\n")[0].count("/env ")
                folders += (os.path.dirname(each) for each, needed in zip(found, is_by_name, strict=False) if needed)
        if set(folders) <= {"/usr/bin", "/bin"}:
            return []
        order = (*self._path, *programs.search_path())
        return [with_tilde(each) for each in sorted(set(folders), key=lambda x: order.index(x) if x in order else -1)]

    # From where

    def _record_variables(self, request: Request, given: SandboxGrants) -> None:
        manager, recorded = request.package.manager, self._install_env
        if given.sandbox is not None:
            recorded |= {name: self._env.pop(name) for name in sorted(logins_in(self._values, request))}
        own = {name.lower() for name in request.settings}
        shell = {name: value for name, value in settings_in(os.environ, manager).items() if name.lower() not in own}
        for name, value in shell.items() if not self._is_managed else ():
            if not (is_login(name) or secrets_in(plain := without_login(value))):
                recorded[name] = plain
        if given.sandbox is None or copies.find(request):
            return
        wanted = npmrc.variables_used(request, by_user=False) if manager == "npm" else set()
        wanted |= set(filter(is_login, shell)) if manager == "uv" and uv.names_indexes(request) else set()
        for name in sorted((wanted - recorded.keys()) & {*self._env, *os.environ}):
            recorded[name] = self._env.get(name, f"${{env:{name}}}")
        sources = npmrc.project_registries(request) if manager == "npm" else {}
        addresses = re.findall(r"https?://([^/\s,]+)", " ".join((*sources.values(), *request.sources.values())))
        if hosts := dict.fromkeys(each.rpartition("@")[2] for each in addresses):
            given.notes.append(f"It is installed from {', '.join(hosts)}.")
        if logins := [name for name, value in recorded.items() if "${" in value]:
            given.notes.append(f"Its install gets {', '.join(logins)}.")

    def _add_install_needs(self, request: Request, sandbox: Json, notes: list[str]) -> None:
        package = request.package
        if copy := copies.find(request):
            notes.append(f"It runs from its project's own {with_tilde(re.sub(r'/bin/python$', '', copy))}.")
        for requirement in () if copy else package.requirements:
            address = re.search(r"(git\+)?(https?://[^\s#]+)", requirement)
            short = _GIT_SHORTHAND.fullmatch(requirement) if package.manager == "npm" else None
            hosts = _GIT_HOSTS[short[1] or "github"] if short else []
            if address and not (host := urlsplit(without_login(address[2])).netloc).startswith(("169.254.", "[")):
                hosts = _GIT_HOSTS["github"] if host == "github.com" else [host]
            if hosts:
                sandbox["install_network"] = list(dict.fromkeys([*sandbox.get("install_network", ()), *hosts]))
            if short or (address and not address[2].endswith((".whl", ".tgz"))):
                sandbox["install_scripts"] = True
                notes.append(f"It is built from its source at {', '.join(hosts[:1])}, in a sandbox of its own.")
        if "tsx" in (package.name, package.entry):  # which talks to its child through one
            sandbox["unix_sockets"] = True

    # Its code

    def _add_code(self, sandbox: Json, request: Request | None) -> None:
        here = self.cwd.replace(WORKSPACE, launch_folder() or "/")
        for path in self._code(request, here):
            if self.cwd.startswith(WORKSPACE) and is_under(path, here):
                path = self.cwd + path[len(here) :]
            elif deepest(path, SYSTEM) or _holds_hidden(path):
                continue
            # As code, a project would be read-only to every other server.
            is_project = path.startswith(WORKSPACE) or (self.cwd and is_under(self.cwd, path))
            key = "read" if is_project or path.endswith(".env") else "code"
            if not deepest(with_tilde(path), [each for k in ("read", "write", "code") for each in sandbox.get(k, ())]):
                kept = [each for each in sandbox.get(key, ()) if not is_under(each, with_tilde(path))]
                sandbox[key] = [*kept, with_tilde(path)]

    def _code(self, request: Request | None, here: str) -> Iterator[str]:
        if request is None:
            with suppress(SandboxError):
                yield from own_code.of_command(programs.anchored(self.words, here or "/"), self._path)
        else:
            yield from copies.local_sources(request)
            yield from map(request.absolute, request.package.values("env-file"))
            if copy := copies.find(request):
                yield from own_code.of_node(copy) if request.package.manager == "npm" else own_code.of_python(copy)
            if named := copies.script(request) or _script_argument(request):
                script = request.absolute(named.replace(WORKSPACE, launch_folder()))
                yield from [own_code.project_of(script)] if script.endswith(".py") else own_code.of_node(script)


def _script_argument(request: Request) -> str | None:
    """The script in a command such as `npx tsx server.ts`."""
    package = request.package
    found = filter(None, map(_SCRIPT.fullmatch, package.arguments))
    return next((each[1] for each in found), None) if (package.entry or package.name) in _RUNS_A_SCRIPT else None


def _holds_hidden(folder: str) -> bool:
    hidden = [str(process_environment().state_folder), *(each.path for each in in_home() if each.hidden)]
    real = os.path.realpath(folder)
    return any(is_under(path, real) or is_under(real, path) for path in hidden)
