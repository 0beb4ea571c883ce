"""What a server will be able to do, in plain words. It is read from the drafted policy, so it is what will apply."""

import os
from collections.abc import Iterator

from holdgate.admin.onboarding.beyond_project import beyond_project
from holdgate.admin.onboarding.draft import HOME_PROJECTS
from holdgate.admin.onboarding.proposal import Proposal
from holdgate.config.server import Server
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.facts.pages import why_personal
from holdgate.model.text import quote
from holdgate.model.urls import host_and_port
from holdgate.model.values import Effect, Kind, Verdict
from holdgate.policy.rule_checks import can_ever_run, usual_verdict
from holdgate.sandbox.egress.hosts import PUBLIC
from holdgate.sandbox.paths import deepest, is_under

UNPROTECTED = "Not protected"
OFFER_ROOTS = ("claude-code", "cursor", "vscode", "gemini-cli", "opencode")

Line = tuple[str, str]

_WITHOUT_A_SANDBOX = "Your rules, approvals, reviews of changed tools, redaction of secrets, and the ledger."
_HEADINGS = {
    Verdict.ALLOW: "Runs freely",
    **dict.fromkeys((Verdict.NOTIFY, Verdict.ADVISE), "Runs, tells you"),
    **dict.fromkeys((Verdict.ASK, Verdict.CONFIRM), "Asks first"),
    Verdict.DENY: "Denied",
}


def lines(config: ConfigSnapshot, proposal: Proposal, secrets_place: str) -> list[Line]:
    server = config.server(proposal.name)
    return [
        *_reach(config, server),
        *_unseen(server, proposal),
        *_verdicts(config, server),
        *_browser(server),
        *_secrets(config, server, proposal, secrets_place),
        *((UNPROTECTED, gap) for gap in _gaps(config, server, proposal)),
        *[("Still applies", _WITHOUT_A_SANDBOX)] * bool(server.command and not server.confined),
        *(("Note", note) for note in (*proposal.notes, *proposal.doubts, *server.hindrances)),
        *(("Note", note) for note in _lost_roots(server, proposal)),
    ]


def _browser(server: Server) -> Iterator[Line]:
    if why := why_personal(server):
        asks = "So all typing and clicking asks, even on a local app, as does reading a site you have not approved."
        yield "Note", f"Its browser may have your sign-ins, as {why}, and could act as you on any site. {asks}"
    elif server.profile and server.profile.browser:
        runs = "Typing and clicking run on a local app once you approve it"
        yield "Note", f"{runs}. On any other site, they count as sending to that site."


def _reach(config: ConfigSnapshot, server: Server) -> Iterator[Line]:
    if server.settings.url:
        yield "Connects to", host_and_port(server.settings.url).removesuffix(":443")
    elif server.has_grants:
        sandbox = server.sandbox
        in_home = "any folder inside your home, but no hidden one"
        folders = (in_home if each == HOME_PROJECTS else each for each in config.settings.workspaces)
        workspace = f"the project that the client has open ({'; '.join(folders)})"
        reach = {"Can change": sandbox.write, "Can read": [*sandbox.read, *sandbox.code]}
        if not server.confined:
            reach = {"Calls may write": sandbox.write, "Calls may read": sandbox.read}
        for heading, paths in ((heading, paths) for heading, paths in reach.items() if paths):
            yield heading, ", ".join(workspace if path == "$workspace" else path for path in paths)
        if sandbox.network:
            yield "Connects to", ", ".join("any public host" if host == PUBLIC else host for host in sandbox.network)
        if sandbox.listen and server.enforcement and server.enforcement.can_listen:
            yield "Listens on", ", ".join(f"localhost:{port}" for port in sandbox.listen)


def _unseen(server: Server, proposal: Proposal) -> Iterator[Line]:
    if server.settings.url or not server.confined:
        return
    sandbox = server.sandbox
    files = "your other files" if sandbox.read or sandbox.write or sandbox.code else "any of your files"
    if server.enforcement and not server.enforcement.reads_only_grants:
        files += " in home folders and mounted volumes"
    project = "" if _sees_project(server, proposal) else f", including {_the_project(server, proposal)}"
    if PUBLIC not in sandbox.network:
        hosts = "any other host" if sandbox.network else "the network"
    else:
        hosts = f"{'the rest of ' * bool(server.listed_hosts.rules)}this machine's ports and your private network"
    yield "Cannot see", f"{files}{project}; {hosts}; your shell's other variables"


def _sees_project(server: Server, proposal: Proposal) -> bool:
    project = os.path.realpath(proposal.entry.project or os.path.expanduser("~"))
    return "$workspace" in (*server.sandbox.read, *server.sandbox.write) or bool(deepest(project, server.boundary.read))


def _the_project(server: Server, proposal: Proposal) -> str:
    if project := proposal.entry.project:
        return f"{'the rest of ' * any(is_under(path, str(project)) for path in server.boundary.read)}its project"
    return "an open project in another folder" if server.boundary.read else "the open project"


def _lost_roots(server: Server, proposal: Proposal) -> Iterator[str]:
    """Roots are the folders that a client tells its servers to work in. The gateway narrows them to the grants."""
    client, profile = proposal.entry.client, server.profile
    is_offered = client.name in OFFER_ROOTS and (profile is None or profile.needs.roots)
    if not (is_offered and server.command and server.has_grants) or _sees_project(server, proposal):
        return
    if profile:
        lost = f"It used to get the open project from {client.title}, as a root. Now it gets only what is listed above."
        yield f"{lost} To give it a project: `holdgate allow {server.name} --write FOLDER`."
    else:
        yield f"If it follows {client.title}'s roots, they will no longer give it the open project."


def _verdicts(config: ConfigSnapshot, server: Server) -> Iterator[Line]:
    tools = server.profile.tools if server.profile else {}
    groups: dict[str, list[str]] = {heading: [] for heading in _HEADINGS.values()}

    def call(name: str, effect: Effect) -> tuple[str, Effect, Effect | None]:
        return f"{server.name}/{name}", effect, effect if server.is_profile_managed else None

    def verdict(name: str, effect: Effect) -> Verdict:
        return usual_verdict(config.rules, *call(name, effect))

    on_approved_site = Effect.EXECUTE if why_personal(server) else Effect.WRITE
    as_input: dict[str, object] = {"effect": on_approved_site, "cases": []}
    tools = {name: tool.model_copy(update=as_input) if tool.page == "input" else tool for name, tool in tools.items()}
    for name, tool in tools.items():
        usual = verdict(name, tool.effect)
        has_exceptions = usual is Verdict.DENY and can_ever_run(config.rules, Kind.TOOL, *call(name, tool.effect))
        groups[_HEADINGS[usual]].append("some uses of " * has_exceptions + name)
    for name, tool in tools.items():
        usual, gravest = verdict(name, tool.effect), verdict(name, tool.gravest_effect)
        if gravest.rank >= Verdict.ASK.rank > usual.rank or (gravest is Verdict.DENY and usual.holds):
            groups[_HEADINGS[gravest]].append(f"some uses of {name}")
    if any(argument.role.is_destination for tool in tools.values() for argument in tool.arguments.values()):
        groups["Asks first"].insert(0, "any address or recipient that you have not approved")
    if server.settings.other_paths == "ask":
        groups["Asks first"].insert(0, "any path outside its folders")
    for heading, names in ((heading, names) for heading, names in groups.items() if names):
        yield heading, ", ".join(names if len(names) <= 4 else [*names[:3], f"and {len(names) - 3} more"])
    if not server.profile:
        is_allowlisted = any(layer.default is Verdict.DENY for layer in config.rules.managed)
        yield from [("Denied", "any call that no managed rule covers")] * is_allowlisted
        yield "Asks first", f"every {'other ' * is_allowlisted}call, as Holdgate has no profile of its tools"
    labels = [f"{server.name}/{name}" for name in tools or ["*"]]
    for layer in config.rules.layers:
        ids = dict.fromkeys(rule.id for label in labels for rule, _ in layer.rules_about(Kind.TOOL, label))
        if named := [quote(each) for each in ids if each != f"{server.name}-asks"]:
            whose = "the managed" if layer.managed_file else "your"
            yield "Rules", f"{', '.join(named)} in {whose} policy may change which calls ask"
    if not config.rules.enforces:
        yield UNPROTECTED, "The policy has `enforce: false`, so its verdicts are only recorded."


def _secrets(config: ConfigSnapshot, server: Server, proposal: Proposal, place: str) -> Iterator[Line]:
    for name, secret in proposal.texts.secrets.items():
        source = f"moves to the {place}" if secret.value else "still comes from the client"
        hosts = config.secrets[name].hosts if server.command else []
        use = f"; the server gets a stand-in that works only at {', '.join(hosts)}" if hosts else ""
        yield "Secret", f"{secret.label} {source}{use}"


def _gaps(config: ConfigSnapshot, server: Server, proposal: Proposal) -> Iterator[str]:
    if beyond := beyond_project(server, proposal):
        yield f"A project's file chose this server, and gives it more than that project: {'; '.join(beyond)}."
    if server.settings.url:
        yield "It is remote: Holdgate checks only what is sent to it, and what comes back."
        return
    if not server.confined:
        yield "It has no sandbox, so it can reach all of your files and the whole network."
    elif PUBLIC in server.sandbox.network and not server.profile:
        yield "Holdgate does not know which hosts it needs, so it can send data to any public host."
    yield from server.gaps
    if deepest(os.path.realpath(os.path.expanduser("~")), server.boundary.write) and server.confined:
        yield "It can change your whole home folder, apart from credentials and settings that run programs."
    package = server.package_request()
    own = str([package.package.arguments if package else server.command, server.env])  # and not only its install's
    given = {name: each for name, each in proposal.texts.secrets.items() if not package or f":{name}}}" in own}
    if exposed := [each.label for name, each in given.items() if config.secrets[name].expose]:
        yield f"The server itself sees the real value of {', '.join(exposed)}."
