"""Offering a person the suggested profile of a server, and recording what they accept. See `policy/guess/`."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from holdgate.adapters import numbers
from holdgate.config.server import Server
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.definition import Definition
from holdgate.model.text import quote
from holdgate.model.values import Json, Kind, digest
from holdgate.policy.guess.suggestion import ToolSuggestion, suggest
from holdgate.policy.guess.warnings import warnings_about
from holdgate.store.accepted_tools import AcceptedTool
from holdgate.store.database import Database


@dataclass(frozen=True)
class SuggestedTool:
    definition: Definition
    suggestion: ToolSuggestion
    warnings: list[str]
    status: str  # a key of `STATUSES`

    @property
    def name(self) -> str:
        return self.definition.name

    @cached_property
    def fingerprint(self) -> str:
        """Of all that a person is shown, and agrees to."""
        return digest([self.definition.digest, self.suggestion.profile, self.warnings])


STATUSES = {
    "offered": "looks like a read, and can be accepted",
    "accepted": "is already accepted",
    "warned": "looks like a read, but has a warning, so it is accepted only by name",
    "asks": "may do more than read",
    "withheld": "is new or has changed, so accept its definition first with `holdgate tools accept`",
    "profiled": "is described by the server's profile",
}


@dataclass(frozen=True)
class SuggestedProfile:
    server: Server
    tools: list[SuggestedTool]
    cautions: list[str]  # why a read may not run freely even after it is accepted

    def with_status(self, *statuses: str) -> list[SuggestedTool]:
        return [each for each in self.tools if each.status in statuses]

    @property
    def question(self) -> str:
        return question_about(len(self.with_status("offered", "warned")))


def question_about(count: int) -> str:
    if count == 1:
        return "This tool looks like a read. Run it without asking?"
    return f"These {count} tools look like reads. Run them without asking?"


def suggested_profile(config: ConfigSnapshot, db: Database, server: Server) -> SuggestedProfile:
    """From what the server last listed. It is not started."""
    (pins := server.pins(db)).refresh()
    listed, accepted = pins.offered(Kind.TOOL), {each.digest for each in db.accepted_tools.of(server.scope)}
    suggestions, others = suggest(listed.values()), _other_servers_tools(config, db, server, listed)
    tools = []
    for name, tool in sorted(listed.items()):
        suggestion, warnings = suggestions[name], warnings_about(tool, others)
        if described := server.tool(Kind.TOOL, name):
            why = f"The profile {quote(server.settings.profile or '')} describes it."
            suggestion, status = ToolSuggestion(described.gravest_effect, why), "profiled"
        elif not pins.accepts(tool):
            status = "withheld"
        elif tool.digest in accepted:
            status = "accepted"
        else:
            status = "asks" if not suggestion.profile else "warned" if warnings else "offered"
        tools.append(SuggestedTool(tool, suggestion, warnings, status))
    return SuggestedProfile(server, tools, _cautions(config))


def accept(db: Database, server: Server, tools: Collection[SuggestedTool], person: str) -> None:
    """Exactly what the person was shown. If a definition has changed since, the new one gets nothing."""
    profiles = [(each.definition, each.suggestion.profile) for each in tools if each.suggestion.profile]
    db.accepted_tools.accept(server.name, server.scope, profiles, person)


def accepted_as_json(db: Database, server: Server) -> list[Json]:
    listed = server.pins(db).latest(Kind.TOOL)

    def state(tool: AcceptedTool) -> str:
        if server.tool(Kind.TOOL, tool.name):
            return "replaced by the profile"
        return "in force" if tool.name in listed and listed[tool.name].digest == tool.digest else "definition changed"

    return [
        {"server": server.name, "state": state(each), **each._asdict(), "profile": numbers.loads(each.profile)}
        for each in db.accepted_tools.of(server.scope)
    ]


def _other_servers_tools(
    config: ConfigSnapshot, db: Database, own: Server, listed: dict[str, Definition]
) -> dict[str, str]:
    found: dict[str, str] = {}
    for server in (each for each in config.servers.values() if each is not own):
        for name in server.pins(db).latest(Kind.TOOL) or (server.profile.tools if server.profile else ()):
            found |= {f"{server.name}/{name}": server.name} | ({} if name in listed else {name: server.name})
    return found


def _cautions(config: ConfigSnapshot) -> list[str]:
    if not config.managed:
        return []
    return ["Your organization's managed policy goes on treating these tools as unknown, so it may still ask or deny."]
