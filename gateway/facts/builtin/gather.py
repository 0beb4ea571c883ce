"""The facts about a call to a built-in tool."""

import glob
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from holdgate.config.snapshot import ConfigSnapshot
from holdgate.credentials.redaction import Redactor
from holdgate.facts.builtin import places
from holdgate.facts.builtin.commands import command_concerns
from holdgate.facts.builtin.own_files import own_files
from holdgate.facts.file_urls import is_file_url, path_in
from holdgate.facts.files import snapshot
from holdgate.facts.flow import FlowTracer
from holdgate.facts.project_secrets import secrets_in
from holdgate.facts.sensitive import holds_secrets
from holdgate.facts.shell import network
from holdgate.facts.shell.files import Touch, Use, touches
from holdgate.facts.shell.network import Send
from holdgate.facts.shell.script import commands_in
from holdgate.facts.shell.words import Command, TooComplex
from holdgate.facts.shell.wrappers import plain_words
from holdgate.facts.taint import Taint
from holdgate.model import digests
from holdgate.model.text import quote, shorten
from holdgate.model.values import BUILTIN, Call, Json, Kind, Principal, strings_in
from holdgate.policy.arguments import items
from holdgate.policy.builtin import FETCH, READ, SHELL, WRITE, Action, BuiltinFacts, Concern, builtin_offer
from holdgate.policy.classify import classify
from holdgate.policy.flow import MOST_DESTINATIONS
from holdgate.policy.inputs import Facts
from holdgate.sandbox.egress.hosts import Hosts
from holdgate.system.paths import Location
from holdgate.system.paths.disk import Disk

_MOST_PATHS, _LONGEST_PATH = 10_000, 4096
_FOLDER_VARIABLES = (  # no other variable's value is looked up, so none can end up on a card
    *("HOME", "USER", "TMPDIR", "HOLDGATE_CONFIG", "HOLDGATE_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"),
    *("XDG_RUNTIME_DIR", "CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "CODEX_HOME", "GEMINI_PROJECT_DIR"),
    *("USERPROFILE", "APPDATA", "LOCALAPPDATA"),
)
_SHARE = re.compile(r"\\+[\w.?-]+[\\/]+[^\\/]+[\\/]+[^\\/]")  # as opposed to //src:all, //F or a regex
_VERBS = {Use.READ: "read", Use.NAME: "could change", Use.WRITE: "change", Use.REPLACE: "change"}
_TOO_COMPLEX = "It is too long or too deeply nested for Holdgate to read. Split it up, or put it in a script."


@dataclass
class Reach:
    """All that a call touches."""

    actions: list[Action] = field(default_factory=list)
    files: list[tuple[Location, Touch]] = field(default_factory=list)
    sends: list[Send] = field(default_factory=list)
    commands: list[Command] = field(default_factory=list)

    def secret_files(self) -> list[str]:
        """Those whose content it reads. `source .env` only sets variables."""
        sourced = {word for each in self.commands if each.program in ("source", ".") for word in each.operands}
        read = (at for at, touch in self.files if touch.use is Use.READ and touch.word not in sourced)
        return [at.real for at in read if not at.is_folder and holds_secrets(at.real, at.real, at.rules)]


def gather(config: ConfigSnapshot, redactor: Redactor, taint: Taint, principal: Principal, call: Call) -> Facts:
    server, offer, policy = config.builtin, builtin_offer(call.name), config.policy_for(principal.who, BUILTIN)
    known = classify(server.profile, call, {})
    misfit = offer.definition and offer.definition.misfit(call.arguments)
    if misfit or not offer.definition:
        return Facts(known, offer, schema_errors=[misfit] if misfit else [], builtin=BuiltinFacts())
    try:
        reach = reach_of(config, call)
    except TooComplex:
        return Facts(known, offer, boundary_error=_TOO_COMPLEX, builtin=BuiltinFacts())

    tracer = FlowTracer(server, policy.destinations, taint, principal)
    flow = places.trace(reach.sends, tracer, taint, principal, redactor)
    leaves = [each for each in reach.sends if not places.is_on_this_machine(each.address)]
    if leaves and (found := taint.source_of_secret(principal, "\n".join(strings_in(call.arguments)))):
        flow = replace(flow, overflow=found.record) if found.is_overflow else replace(flow, secret_from=found.record)
    concerns = [
        *sorted(_protection(config, redactor, reach), key=lambda each: each.check != "protection")[:10],
        *_secrets(config, redactor, call, reach, leaves),
    ]

    locations = dict(each for action in reach.actions if call.name != SHELL for each in action.locations.items())
    subject = digests.subject(principal, tool := digests.tool(server.scope, Kind.TOOL, offer.definition.digest))
    bound = [at.real for at in locations.values()] or [_folder(config, call)]
    has_after = any(rule.settings.after for layer in policy.rules.layers for rule in layer.own)
    assert known.profile
    return Facts(
        classification=replace(known, decided_by=("command", "cwd")),
        offer=offer,
        person=principal.person,
        summary=known.profile.sentence(redactor.redact(call.arguments)),
        locations=locations,
        path_rules=server.disk.rules,
        flow=flow,
        read_at=taint.reads(principal) if has_after else {},
        tool=tool,
        subject=subject,
        request_digest=digests.request(subject, call, bound),
        builtin=BuiltinFacts(reach.actions, concerns),
    )


def reach_of(config: ConfigSnapshot, call: Call) -> Reach:
    """Raises `TooComplex`."""
    reach, folder, disk = Reach(), _folder(config, call), config.places.disk
    if call.name == SHELL:
        variables = config.environment.variables
        folders = {name: value for name in _FOLDER_VARIABLES if (value := variables.get(name))}
        folders = {"HOME": home} | folders if (home := folders.get("USERPROFILE")) else folders  # as Git Bash sets it
        reach.commands = commands_in(call.arguments["command"], folder, folders, disk)
        sends = network.sends(reach.commands, call.arguments["command"])
        for command in reach.commands:
            _add_command(reach, command, [send for sender, send in sends if sender is command])
    for url in items([call.arguments["url"]]) if call.name == FETCH else ():
        if is_file_url(url):
            _add_file(reach, _locate(disk, path_in(url, disk.rules) or url, folder), Touch(url, Use.READ))
        _add_send(reach, Send(url if "://" in url else f"https://{url}", is_download=True))
    for path in items([call.arguments["path"]]) if call.name in (READ, WRITE) else ():
        _add_file(reach, _locate(disk, path, folder), Touch(path, Use.READ if call.name == READ else Use.WRITE))
    return reach


def _add_command(reach: Reach, command: Command, sends: list[Send]) -> None:
    located: dict[tuple[str, str], Location] = {}
    disk = command.disk
    for touch in dict.fromkeys(touches(command)):
        if (
            not touch.word
            or len(touch.word) > _LONGEST_PATH
            or re.match(r"/dev/(null|std|tty|fd/|tcp|udp)", touch.word)
        ):
            continue
        for folder in command.folders:
            for at in (_locate(disk, each, folder) for each in _matches(disk, touch.word, folder)):
                is_likely = folder == command.folders[0] and (touch.use is not Use.NAME or disk.exists(at.real))
                _add_file(reach, at, touch, is_action=is_likely and touch.use is not Use.NAME)
                located |= {("path", at.spelled): at} if is_likely else {}
    for send in sends:
        _add_send(reach, send)
    if command.words or located:
        named: Json = {"path": [path for _, path in located], "url": [each.address for each in sends if each.address]}
        arguments = {"command": " ".join(plain_words(command))} | {name: each for name, each in named.items() if each}
        if command.words:
            reach.actions.append(Action(Call(BUILTIN, Kind.TOOL, SHELL, arguments), located))


def _add_file(reach: Reach, at: Location, touch: Touch, *, is_action: bool = True) -> None:
    if len(reach.files) >= _MOST_PATHS:
        raise TooComplex
    reach.files.append((at, touch))
    if is_action:
        call = Call(BUILTIN, Kind.TOOL, READ if touch.use is Use.READ else WRITE, {"path": touch.word})
        reach.actions.append(Action(call, {("path", touch.word): at}))


def _add_send(reach: Reach, send: Send) -> None:
    if len(reach.sends) >= MOST_DESTINATIONS:
        raise TooComplex
    reach.sends.append(send)
    reach.actions.append(Action(Call(BUILTIN, Kind.TOOL, FETCH, {"url": send.address}), {}))


def _matches(disk: Disk, word: str, folder: str) -> list[str]:
    """The word itself, and the files that it stands for as a pattern."""
    if not glob.has_magic(word) or " " in word or not disk.is_local(disk.from_shell(word, folder)):
        return [word]
    found = glob.iglob(disk.from_shell(word.replace("\0", ""), ""), root_dir=folder)
    return list(islice(found, _MOST_PATHS // 4)) or [word]


def _locate(disk: Disk, word: str, folder: str) -> Location:
    return disk.guess(disk.from_shell(word.replace("\0", "").encode(errors="replace").decode(), folder), folder)


def _folder(config: ConfigSnapshot, call: Call) -> str:
    rules = config.places.disk.rules
    folder = rules.join(config.environment.launch_folder or "/", rules.from_shell(call.arguments.get("cwd", "")))
    return folder if rules.is_root(folder) else folder.rstrip("/") or "/"


def _protection(config: ConfigSnapshot, redactor: Redactor, reach: Reach) -> Iterator[Concern]:
    """Text is redacted before it is shortened, since half of a secret would not be recognised."""
    own = own_files(config)
    for at, touch in dict.fromkeys(reach.files):
        if what := own.refusal(at, touch.use, touch.only):
            lead = "It could change" if touch.use is Use.NAME else f"It would {_VERBS[touch.use]}"
            path = quote(shorten(redactor.redact(at.spelled), 300))
            yield Concern("protection", f"{lead} {path}, which is {what}. Only the user may do that.")
        elif at.doubt and (touch.use is not Use.NAME or _SHARE.match(touch.word) or not at.rules.is_remote(touch.word)):
            yield Concern("protection", f"The path {quote(shorten(redactor.redact(touch.word), 300))} {at.doubt}.")
    for command in reach.commands:
        yield from command_concerns(command, quote(shorten(redactor.redact(" ".join(command.words)), 100)))


def _secrets(config: ConfigSnapshot, redactor: Redactor, call: Call, reach: Reach, leaves: list[Send]) -> list[Concern]:
    reasons = []
    if call.name in (SHELL, FETCH) and (name := redactor.secret_in(call.arguments)):
        reasons.append(f'It carries the secret "{name}".')
    for name, secret in config.secrets.items() if leaves and call.name == SHELL else ():
        is_used = secret.env and re.search(rf"\$\{{?{re.escape(secret.env)}\b", call.arguments["command"])
        if is_used and not all(Hosts(secret.hosts).covers(places.host_of(each.address), 443) for each in leaves):
            reasons.append(f'It may send the secret "{name}", from ${secret.env}, to a host that it is not for.')
    for file in reach.secret_files()[:3] if leaves else ():
        reasons.append(f"It reads {quote(file)}, which holds secrets, and sends something off this machine.")
    return [Concern("secrets", reason) for reason in reasons]


def secrets_shown(config: ConfigSnapshot, call: Call, output: Sequence[str]) -> list[str]:
    """The values in a file of secrets that a call has shown to the model. A hook cannot mask them."""
    with suppress(TooComplex):
        files, shown = reach_of(config, call).secret_files()[:10], "\n".join(output)
        return [value for file in files for _, value in secrets_in(snapshot(file).text or "") if value in shown]
    return []
