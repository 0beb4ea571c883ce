"""From a server's entry in the policy to a running process."""

import logging
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache

from holdgate.config.environment import current_person
from holdgate.config.outbound import without_outbound
from holdgate.config.secret_resolver import ServerCredentials
from holdgate.config.server import Server
from holdgate.config.snapshot import BUILT_IN_PROFILES, built_in_profile
from holdgate.credentials.references import fill
from holdgate.model.values import Person, digest
from holdgate.policy.profile import LaunchHabits
from holdgate.sandbox import containers, programs
from holdgate.sandbox.egress.hosts import Blocked, Hosts
from holdgate.sandbox.egress.route import DIRECT, Route
from holdgate.sandbox.egress.sockets import Egress
from holdgate.sandbox.errors import SandboxError
from holdgate.sandbox.launch import GeneratedFile, Launch, home
from holdgate.sandbox.packages import background
from holdgate.sandbox.process import Process
from holdgate.sandbox.programs import Program
from holdgate.sandbox.view import View, plan
from holdgate.system import commands
from holdgate.upstream.packages import backend_of, give_credentials, installation_of, logins_in

log = logging.getLogger(__name__)


async def start(
    server: Server, person: Person, credentials: ServerCredentials, on_blocked: Callable[[Blocked], None]
) -> tuple[Process, View | None]:
    if missing := server.lacks_workspace(server.settings.cwd, *server.settings.command, *server.settings.env.values()):
        raise SandboxError(missing)
    env = {name: fill(value, credentials.values) for name, value in server.env.items()}
    is_container = bool(containers.explanation(server.command))  # which has a network and files of its own
    env = env if is_container else without_outbound(env)
    if not server.confined:  # its launcher installs it
        env |= {name: fill(value, credentials.values) for name, value in server.install_env.items()}
        program = _with_secrets(programs.locate(server.command, server.path), credentials)
        return await _start_unconfined(server, program, env, DIRECT if is_container else credentials.route), None

    program, settings = _with_secrets(await _program(server, credentials), credentials), server.sandbox
    cwd = server.cwd
    if request := server.package_request():
        logins = logins_in(server.env, request)
        env = {name: value for name, value in env.items() if name not in logins}
        cwd = request.folder if request.package.has("directory") else cwd
    habits = _habits(server, os.path.basename(program.argv[0]))
    proxy = habits.proxy if settings.proxy is None else settings.proxy
    launch = Launch(
        program,
        plan(server.boundary, program.code, server.code),
        Egress(Hosts(settings.network), on_blocked, credentials.brokered, proxy, credentials.route, settings.listen),
        cwd=cwd,
        env=({"PATH": program.path[0]} if habits.own_path_only else {}) | env,
        files=(_git_identity(person),) if server.profile and server.profile.git_identity else (),
        kept_home=_kept_home(server, person) if settings.home == "keep" else None,
        unix_sockets=settings.unix_sockets,
    )
    return await backend_of(server).start(launch), launch.view


def _habits(server: Server, program: str) -> LaunchHabits:
    """A known program needs these to work at all, so it gets them under any profile or none."""
    if server.profile and server.profile.launch:
        return server.profile.launch
    known = (built_in_profile(name) for name, text in _with_habits().items() if os.fsencode(program) in text)
    return next((each.launch for each in known if each.launch and program in each.packages), LaunchHabits())


@cache
def _with_habits() -> dict[str, bytes]:
    """The text of each built-in profile that has any. Parsing them all would slow every start."""
    texts = {file.stem: file.read_bytes() for file in BUILT_IN_PROFILES.glob("*.yaml")}
    return {name: text for name, text in texts.items() if b"\nlaunch:" in text}


async def _program(server: Server, credentials: ServerCredentials) -> Program:
    if explanation := containers.explanation(server.command):
        raise SandboxError(explanation)
    installation = installation_of(server)
    if installation is None:
        return programs.locate(server.command, server.path)
    if not installation.is_complete:
        log.info("Installing %s for %s", installation.package.label, server.name)
        give_credentials(installation, server, credentials)
        await (installation.install() if installation.copy else background.install(installation))
    return installation.program()


async def _start_unconfined(server: Server, program: Program, env: dict[str, str], route: Route) -> Process:
    log.warning('The server "%s" runs unconfined, with no sandbox.', server.name)
    env = commands.basic_variables((*program.path, *server.path, *programs.search_path())) | env
    with ExitStack() as relays:
        if route != DIRECT:
            from holdgate.sandbox.egress import unconfined

            env = await unconfined.variables(route, server.environment.state_folder / "roots", relays) | env
        process = await Process.start(program.argv, env, server.cwd)
        process.cleanup.callback(relays.pop_all().close)
    process.tie_to_gateway()
    return process


def _with_secrets(program: Program, credentials: ServerCredentials) -> Program:
    return Program(tuple(fill(word, credentials.values) for word in program.argv), program.code, program.path)


def _kept_home(server: Server, person: Person) -> str:
    whose = "" if person.name == current_person() else f"-{digest(person.name)[:24]}"
    folder = server.environment.state_folder.resolve() / "homes" / f"{server.home_name}{whose}"
    folder.mkdir(parents=True, exist_ok=True)
    return str(folder)


def _git_identity(person: Person) -> GeneratedFile:
    """The operator's name and address, without the rest of their git settings. Anyone else commits as themselves."""
    lines = ["[user]"]
    for key in ("name", "email"):
        with suppress(SandboxError):
            value = person.name
            if person.name == current_person():
                value = programs.ask([programs.find("git"), "config", "--get", f"user.{key}"])
            lines.append('{} = "{}"'.format(key, value.replace("\\", "\\\\").replace('"', '\\"')))
    return GeneratedFile(f"{home()}/.gitconfig", "\n".join([*lines, ""]).encode(), ("GIT_CONFIG_GLOBAL",))
