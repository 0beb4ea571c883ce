import click

from holdgate.adapters.frames import parse_json
from holdgate.admin.workbench.explanation import explain_call
from holdgate.cli.options import json_option, person
from holdgate.cli.terminal import badge, console, database_if_reachable, load_config, print_json, say, show, table, text
from holdgate.config.environment import current_person
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.errors import UsageError
from holdgate.model.text import quote
from holdgate.model.values import Call, Json, Kind, Person
from holdgate.policy.decision import Finding

_KINDS = [Kind.TOOL.value, Kind.RESOURCE.value, Kind.PROMPT.value]
_SERVER_KEY = {"boundary": "sandbox", "profile": "profile", "pin": "pins", "features": "features"}
_NOT_IN_THE_POLICY = ("history", "pause", "grant", "approval", "builtin", "protection", "agent")


@click.command()
@click.argument("target", metavar="SERVER/TOOL")
@click.argument("arguments", metavar="[JSON]", default="{}")
@click.option(
    "--kind",
    type=click.Choice(_KINDS),
    default="tool",
    help="Whether the name is a tool's, a resource's or a prompt's.",
)
@click.option("--as", "name_of_person", metavar="PERSON", callback=person, help="Who makes the call. Default: you.")
@click.option("--group", "groups", metavar="NAME", multiple=True, help="A group that their identity provider claims.")
@click.option("--client", metavar="NAME", help="Their AI client. Default: the one that last called this server.")
@click.option("--page", metavar="URL", help="For a browser: the open page. Default: the last one on record.")
@json_option
def explain(
    target: str,
    arguments: str,
    kind: str,
    name_of_person: str | None,
    groups: tuple[str, ...],
    client: str | None,
    page: str | None,
    as_json: bool,
) -> None:
    """Say what would happen to a call, and why, without making it.

    JSON is the call's arguments. The exit status is 0 whatever the verdict.

    \b
    Example:
      holdgate explain files/write_file '{"path": "~/notes/a.md", "content": "Hello"}'
    """
    config = load_config()
    server_name, _, name = target.partition("/")
    if not name:
        raise UsageError(f"Name the call as SERVER/TOOL, not {quote(target)}.")
    who = config.team.known_as(Person(name_of_person or current_person(), tuple(group.lower() for group in groups)))
    call = Call(config.target(server_name).name, Kind(kind), name, read_arguments(arguments))
    found = explain_call(config, database_if_reachable(config), who, client, call, page)

    findings = [_as_json(config, call, each) for each in found.findings]
    if as_json:
        known, unenforced = found.classification, found.unenforced
        about: Json = {"server": call.server, "tool": name, "arguments": call.arguments, "client": found.client or None}
        about |= {"effect": known.effect, "effects": sorted(known.effects, key=lambda each: each.gravity)}
        rest: Json = {"source": known.source, "next": found.next, "schema_checked": found.schema_checked}
        rest |= {"sent_arguments": found.arguments}
        would_be = unenforced and _as_json(config, call, unenforced)
        print_json(about | _as_json(config, call, found.answer) | rest | {"would_be": would_be, "findings": findings})
        return
    console.print(badge(found.answer.verdict) + text(f"  {found.reason}"), soft_wrap=True)
    say("")
    rows = table("CHECK", "VERDICT", "LAYER", "WHERE", "WHY", wrap=(3, 4))
    for each in findings:
        file = each["file"] if each["layer"] == "managed" else config.path.name
        where = "" if each["check"] in _NOT_IN_THE_POLICY else f"{file}:{each['line']}"
        rows.add_row(
            text(each["check"]), badge(each["verdict"]), text(each["layer"]), text(where), text(each["reason"])
        )
    show(rows)
    for note in found.notes:
        say(note, "dim")


def read_arguments(typed: str) -> Json:
    try:
        arguments = parse_json(typed)
    except ValueError as error:
        raise UsageError(f"The arguments cannot be read: {error}.") from None
    if not isinstance(arguments, dict):
        raise UsageError("""The arguments must be a JSON object, such as '{"path": "/tmp/a.txt"}'.""")
    return arguments


def _as_json(config: ConfigSnapshot, call: Call, finding: Finding) -> Json:
    place: tuple[str | int, ...] = ("servers", call.server, _SERVER_KEY.get(finding.check, ""))
    document, ban = config.document_of(finding.managed_file), config.target(call.server).ban
    if finding.rule:
        place = ("rules", finding.rule.index)
    elif finding.check == "limit" and finding.key in (ids := [each.id for each in config.settings.limits]):
        place = ("limits", ids.index(finding.key))
    elif finding.check == "flow" and "destinations" in config.settings.model_fields_set:
        place = ("destinations",)
    elif finding.check in ("preset", "default", "enforce") and (finding.check in document.data or finding.managed_file):
        place = (finding.check if finding.check in document.data else "preset",)
    return {
        "check": finding.check,
        "verdict": finding.verdict,
        "reason": finding.reason,
        "rule": finding.rule.id if finding.rule else None,
        "layer": "managed" if finding.managed_file else "user",
        "file": str(document.path),
        "line": ban.line if ban and finding.check == "managed" else document.line(place),
    }
