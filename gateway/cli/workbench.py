"""Working on a policy: `check`, `test`, `replay` and `schema`."""

import logging
import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import click

from holdgate.admin.workbench import history, json_schema
from holdgate.admin.workbench.lint import lint
from holdgate.cli import terminal
from holdgate.cli.json_lists import print_json_list, reversed_on_disk
from holdgate.cli.logs import log_to_stderr
from holdgate.cli.options import ignored_json_option, json_option, policy_path, since_option
from holdgate.cli.terminal import badge, load_config, open_database, print_json, say, text
from holdgate.config.document import InvalidFile, Problem
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.model.errors import HoldgateError, PolicyError
from holdgate.model.values import Json, Kind, Verdict
from holdgate.service import policy_tests, startup
from holdgate.service.loop import run_async
from holdgate.service.process import policy_file
from holdgate.store.database import Database

_SCREENFUL = 50


@click.command()
@click.option("--strict", is_flag=True, help="Exit with status 1 if there are warnings.")
@click.option("--refresh", is_flag=True, help="Start each server, and compare with the schemas that it gives now.")
@json_option
def check(strict: bool, refresh: bool, as_json: bool) -> None:
    """Find mistakes in the policy, and run its tests.

    It also warns about rules that can never match, or that allow more than they seem to.
    """
    try:
        startup.require_own_tests(config := load_config())
    except PolicyError as error:
        if as_json:
            errors = error.problems if isinstance(error, InvalidFile) else [Problem(policy_path(), 1, str(error))]
            print_json(_check_as_json(errors, []))
        raise
    db = terminal.database_if_reachable(config)
    warnings = _list_tools(config, db) if refresh and db else []
    seen = {name: each.pins(db).latest(Kind.TOOL) if db else {} for name, each in config.servers.items()}
    warnings += lint(config, seen)
    bans = [server.ban for server in config.servers.values() if server.ban]
    if as_json:
        print_json(_check_as_json(bans, warnings))
    else:
        for ban in bans:
            say(ban, "red")
        for warning in warnings:
            say(f"{warning.file}:{warning.line}: warning: {warning.message}", "yellow")
        counts = {"server": len(config.servers), "rule": len(config.rules.own), "warning": len(warnings)}
        verdict = "loads, but has a server that is not allowed" if bans else "is valid"
        say(f"{config.path} {verdict}: " + ", ".join(f"{n} {noun}{'s' * (n != 1)}" for noun, n in counts.items()) + ".")
        for layer in config.managed:
            say(layer.in_words(), "dim")
    click.get_current_context().exit(int(bool(bans or (strict and warnings))))


def _list_tools(config: ConfigSnapshot, db: Database) -> list[Problem]:
    from holdgate.service.gateway import local_client

    log_to_stderr(logging.ERROR, db)
    problems = []
    for name in (name for name, server in config.servers.items() if not server.ban):
        try:
            run_async(local_client(config, db, name).run())
        except HoldgateError as error:
            problems.append(config.document.problem(("servers", name), f"its tools could not be listed. {error}"))
    return problems


def _check_as_json(errors: Sequence[Problem], warnings: Sequence[Problem]) -> Json:
    def rows(problems: Sequence[Problem]) -> list[Json]:
        return [{"file": str(each.file), "line": each.line, "message": each.message} for each in problems]

    return {"valid": not errors, "errors": rows(errors), "warnings": rows(warnings)}


@click.command()
@click.argument("file", metavar="[FILE]", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--managed", is_flag=True, help="Apply managed policies too.")
@json_option
def test(file: Path | None, managed: bool, as_json: bool) -> None:
    """Check that example calls get the verdicts you expect.

    The examples are in FILE, or else in a file beside the policy: holdgate.tests.yaml for holdgate.yaml.
    """
    outcomes = policy_tests.run_tests(load_config(), file, with_managed=managed)
    failures = [each.problem for each in outcomes if each.problem]
    if as_json:
        rows = [asdict(each) | {"problem": each.problem and each.problem.message} for each in outcomes]
        print_json({"ok": not failures, "tests": rows})
    else:
        for problem in failures:
            say(problem, "red")
        say(f"{len(outcomes) - len(failures)} passed, {len(failures)} failed.")
    click.get_current_context().exit(int(bool(failures)))


@click.command()
@click.argument("candidate", metavar="[CANDIDATE]", required=False, type=click.Path(dir_okay=False, path_type=Path))
@since_option
@json_option
def replay(candidate: Path | None, age: float, as_json: bool) -> None:
    """Show how a changed policy would have decided past calls.

    It lists the calls that CANDIDATE, a policy file, would decide differently. Without one, it uses your policy as it
    is now.

    \b
    Example:
      holdgate replay stricter.yaml --since 7d
    """
    db, policy = open_database(), policy_file(str(candidate)) if candidate else policy_path()
    replayed = history.replay(db, policy, time.time() - age)
    if as_json:
        print_json_list(reversed_on_disk((each.as_json() for each in replayed if each.differs), db.folder))
        return
    total, changes, newest = 0, Counter[tuple[Verdict, Verdict]](), deque[tuple[object, ...]](maxlen=_SCREENFUL)
    for each in replayed:
        total += 1
        if each.differs:
            old, new = each.record, each.finding
            changes[old.verdict, new.verdict] += 1
            what = f"{old.call.server}: {old.headline}"
            newest.appendleft((old.id, badge(old.verdict), badge(new.verdict), what, text(new.reason, "dim")))
    if newest:
        terminal.show_table(("ID", "WAS", "WOULD BE", "CALL", "WHY"), newest, wrap=(3, 4))
        if changes.total() > _SCREENFUL:
            say(f"These are the newest {_SCREENFUL}. Use --json for all.", "dim")
        say("")
    say(f"{changes.total():,} of {total:,} calls would be decided differently.", "bold")
    for (was, now), count in changes.most_common():
        say(f"{count:>6,}  {was} to {now}, which is {'stricter' if now.rank > was.rank else 'LOOSER'}")


@click.command()
@click.argument("kind", type=click.Choice(list(json_schema.MODELS)), default="policy")
@ignored_json_option
def schema(kind: str) -> None:
    """Print a JSON Schema, with which an editor can complete and check a policy."""
    print_json(json_schema.schema_of(kind))
