"""Suggested profiles at a terminal: `profile suggest`, `accept`, `accepted` and `revoke`, and the screen in `init`."""

import logging
from collections.abc import Collection

import click
from rich.padding import Padding

from holdgate.approvals import suggestions
from holdgate.approvals.reviewers import require_person
from holdgate.approvals.suggestions import STATUSES, SuggestedProfile, SuggestedTool, question_about
from holdgate.cli import terminal
from holdgate.cli.logs import log_to_stderr
from holdgate.cli.options import config_option, ignored_yes_option, json_option, server_names, yes_option
from holdgate.cli.terminal import load_config, open_database, print_json, print_result, say, show_table, text
from holdgate.config.environment import current_person
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.errors import HoldgateError
from holdgate.model.text import did_you_mean, quote, shorten
from holdgate.model.values import Effect, Json
from holdgate.service.gateway import local_client
from holdgate.service.loop import run_async
from holdgate.store.database import Database

_A_GUESS = (
    "This is a guess, based on how the server describes its tools. If a tool's definition changes, it asks again."
)


@click.command()
@click.argument("server", shell_complete=server_names)
@config_option
@json_option
def suggest(server: str, as_json: bool) -> None:
    """Start SERVER, and show what each of its tools seems to do."""
    found = _start_and_suggest(load_config(), open_database(), server)
    if as_json:
        tools = {each.name: _as_json(each) for each in found.tools}
        print_json({"server": found.server.name, "tools": tools, "notes": found.cautions})
        return
    if guessed := [each for each in found.tools if each.status != "profiled"]:
        guessed.sort(key=lambda each: list(STATUSES).index(each.status))
        rows = [(shorten(each.name, 60), each.suggestion.effect, each.status, each.suggestion.why) for each in guessed]
        show_table(("TOOL", "EFFECT", "STATUS", "WHY"), rows)
        say("")
    _show_warnings(found)
    for status, meaning in STATUSES.items():
        if count := len(found.with_status(status)):
            say(f"{count} {status}: {'it' if count == 1 else 'each'} {meaning}.", "dim")
    if found.with_status("offered"):
        say(f"Nothing was changed. Next: holdgate profile accept {found.server.name}")


@click.command()
@click.argument("server", shell_complete=server_names)
@click.argument("tools", metavar="[TOOL]...", nargs=-1)
@click.option("--except", "left_out", metavar="TOOL", multiple=True, help="Leave this tool out. Can be repeated.")
@config_option
@yes_option
@json_option
def accept(server: str, tools: tuple[str, ...], left_out: tuple[str, ...], yes: bool, as_json: bool) -> None:
    """Let the tools of SERVER that look like reads run without asking.

    It shows those tools, and asks. Name some as TOOL to accept only those. It needs a terminal.

    \b
    Example:
      holdgate profile accept wiki --except export_space
    """
    config, db = load_config(), open_database()
    config.server(server)
    require_person(config.settings.approvals, terminal.reviewer())
    terminal.require_yes(yes)
    found = _start_and_suggest(config, db, server)
    chosen = _chosen(found, tools, left_out)
    if not (as_json and yes):
        _show_offer(found, chosen)
    said = "There is nothing to accept. `holdgate profile suggest` says why."
    if chosen:
        terminal.confirm(question_about(len(chosen)), yes)
        suggestions.accept(db, found.server, chosen, current_person())
        said = f"Accepted {_tools(len(chosen))}. `holdgate profile revoke {found.server.name}` undoes that."
    print_result(as_json, {"server": found.server.name, "accepted": [each.name for each in chosen]}, said)


@click.command()
@click.argument("server", required=False, shell_complete=server_names)
@config_option
@json_option
def accepted(server: str | None, as_json: bool) -> None:
    """List the tools that were accepted as reads."""
    config, db = load_config(), open_database()
    servers = [config.server(server)] if server else config.servers.values()
    found = [tool for each in servers for tool in suggestions.accepted_as_json(db, each)]
    if as_json:
        print_json(found)
    elif found:
        rows = [(each["server"], each["name"], each["accepted_by"], each["state"]) for each in found]
        show_table(("SERVER", "TOOL", "ACCEPTED BY", "STATE"), rows)
    else:
        say("No suggested profile has been accepted.")


@click.command()
@click.argument("server", shell_complete=server_names)
@click.argument("tools", metavar="[TOOL]...", nargs=-1)
@config_option
@ignored_yes_option
@json_option
def revoke(server: str, tools: tuple[str, ...], as_json: bool) -> None:
    """Make SERVER's accepted reads ask again, or only each TOOL."""
    entry, db = load_config().server(server), open_database()
    known = sorted({each.name for each in db.accepted_tools.of(entry.scope)})
    if unknown := next((name for name in tools if name not in known), None):
        raise HoldgateError(f"{quote(unknown)} is not accepted, and nothing was changed.{did_you_mean(unknown, known)}")
    said = f"Nothing is accepted for {entry.name}."
    if names := sorted(set(tools)) or known:
        db.accepted_tools.revoke(entry.name, entry.scope, names, current_person())
        said = f"Revoked {_tools(len(names))}. From the next call, only your rules and the default decide."
    print_result(as_json, {"server": entry.name, "revoked": names}, said)


def offer_in_init(config: ConfigSnapshot, names: Collection[str], *, accepts: bool, asks: bool, quiet: bool) -> Json:
    """One screen and one question for all the servers that `init` has just tried. Gives what `--json` says of it."""
    db = open_database()
    found = [suggestions.suggested_profile(config, db, config.server(name)) for name in names]
    count = sum(len(each.with_status("offered")) for each in found)
    for each in () if quiet else found:
        if accepts or asks:
            _show_offer(each, each.with_status("offered"), is_last=False)
        else:
            _show_warnings(each)
    if count and (accepts or asks) and not quiet:
        say(_A_GUESS, "dim")
    accepts = accepts or bool(count and asks and click.confirm(question_about(count), default=False))
    report = {}
    for each in found:
        offered = each.with_status("offered")
        if offered and accepts:
            suggestions.accept(db, each.server, offered, current_person())
        if offered and not quiet:
            later = f"To run its {_tools(len(offered))} that look like reads without asking: holdgate profile accept"
            done = f"{each.server.name}: accepted {_tools(len(offered))} as read-only, to run without asking."
            say(done if accepts else f"{each.server.name}: {later} {each.server.name}")
        warnings = {tool.name: tool.warnings for tool in each.tools if tool.warnings}
        report[each.server.name] = {"reads": [tool.name for tool in offered], "accepted": accepts, "warnings": warnings}
    return report


def _start_and_suggest(config: ConfigSnapshot, db: Database, name: str) -> SuggestedProfile:
    server = config.server(name)
    log_to_stderr(logging.ERROR, db)
    run_async(local_client(config, db, server.name).run())
    if not (found := suggestions.suggested_profile(config, db, server)).tools:
        raise HoldgateError(f"The server {quote(server.name)} lists no tools, so there is nothing to suggest.")
    return found


def _chosen(found: SuggestedProfile, names: Collection[str], left_out: Collection[str]) -> list[SuggestedTool]:
    by_name = {each.name: each for each in found.tools}
    if unknown := next((name for name in (*names, *left_out) if name not in by_name), None):
        raise HoldgateError(f"The server has no tool {quote(unknown)}.{did_you_mean(unknown, by_name)}")
    for tool in (by_name[name] for name in names if by_name[name].status not in ("offered", "warned", "accepted")):
        raise HoldgateError(f"{quote(tool.name)} {STATUSES[tool.status]}. Nothing was changed.")
    wanted = [each for each in found.with_status("offered", "warned") if each.name in names]
    return [each for each in (wanted if names else found.with_status("offered")) if each.name not in left_out]


def _show_offer(found: SuggestedProfile, chosen: list[SuggestedTool], *, is_last: bool = True) -> None:
    if chosen:
        say(found.server.name, "bold")
        rows, whole = terminal.table("", ""), [each for each in chosen if not each.suggestion.only]
        groups = {
            "Read": [each.name for each in whole if each.suggestion.effect is Effect.READ],
            "Send a request": [each.name for each in whole if each.suggestion.effect is not Effect.READ],
        }
        for heading, names in groups.items():
            if names:
                rows.add_row(text(heading, "dim"), text(", ".join(names)))
        for each in (each for each in chosen if each.suggestion.only):
            rows.add_row(text("Read in part", "dim"), text(f"{each.name}, only {each.suggestion.only}"))
        if rest := [each for each in found.with_status("asks", "offered", "warned") if each not in chosen]:
            rows.add_row(text("As before", "dim"), text(", ".join(shorten(each.name, 60) for each in rest)))
        terminal.show(Padding.indent(rows, 2))
        say("")
    _show_warnings(found)
    if withheld := found.with_status("withheld"):
        next_step = f"Review with `holdgate tools accept {found.server.name}` first."
        say(f"Left out as new or changed: {_tools(len(withheld))}. {next_step}", "yellow")
    for line in (*found.cautions, *[_A_GUESS] * is_last) if chosen else ():
        say(line, "dim")


def _show_warnings(found: SuggestedProfile) -> None:
    warned = [each for each in found.tools if each.warnings]
    for tool in warned:
        say(f"Warning: {found.server.name}/{shorten(tool.name, 60)}. {' '.join(tool.warnings)}", "yellow")
    if found.with_status("warned"):
        say(f"A tool with a warning is accepted only by name: holdgate profile accept {found.server.name} TOOL", "dim")
    if warned:
        say("")


def _as_json(tool: SuggestedTool) -> Json:
    guess = tool.suggestion
    about = {"effect": guess.effect, "why": guess.why, "status": tool.status, "warnings": tool.warnings}
    return about | {"only": guess.only or None, "profile": guess.profile, "digest": tool.definition.digest}


def _tools(count: int) -> str:
    return f"{count} tool{'s' * (count != 1)}"
