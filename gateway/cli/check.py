import logging

import click

from holdgate import opening
from holdgate.cli.logs import log_to_stderr
from holdgate.cli.options import json_option, policy_path
from holdgate.cli.terminal import books_if_reachable, load_config, print_json, say
from holdgate.config.document import InvalidFile, Problem
from holdgate.config.load import Config
from holdgate.core.errors import HoldgateError, PolicyError
from holdgate.core.loop import run_async
from holdgate.core.values import Json, Kind
from holdgate.ledger.books import Books
from holdgate.pipeline.offerings import pins_of
from holdgate.workbench.lint import lint


@click.command()
@click.option("--strict", is_flag=True, help="Exit with status 1 if there are warnings.")
@click.option("--refresh", is_flag=True, help="Start each server, and compare with the schemas that it gives now.")
@json_option
def check(strict: bool, refresh: bool, as_json: bool) -> None:
    """Find mistakes in the policy, and run its tests."""
    try:
        opening.require_own_tests(config := load_config())
    except PolicyError as error:
        if as_json:
            errors = error.problems if isinstance(error, InvalidFile) else [Problem(policy_path(), 1, str(error))]
            print_json({"valid": False, "errors": list(map(_as_json, errors)), "warnings": []})
        raise
    books = books_if_reachable(config)
    warnings = _list_tools(config, books) if refresh and books else []
    seen = {name: pins_of(books, each).latest(Kind.TOOL) if books else {} for name, each in config.servers.items()}
    warnings += lint(config, seen)
    bans = [server.ban for server in config.servers.values() if server.ban]
    if as_json:
        print_json({"valid": not bans, "errors": list(map(_as_json, bans)), "warnings": list(map(_as_json, warnings))})
    else:
        for ban in bans:
            say(ban, "red")
        for warning in warnings:
            say(f"{warning.file}:{warning.line}: warning: {warning.message}", "yellow")
        counts = {"server": len(config.servers), "rule": len(config.policy.rules), "warning": len(warnings)}
        verdict = "loads, but has a server that is not allowed" if bans else "is valid"
        say(f"{config.path} {verdict}: " + ", ".join(f"{n} {noun}{'s' * (n != 1)}" for noun, n in counts.items()) + ".")
    click.get_current_context().exit(int(bool(bans or (strict and warnings))))


def _list_tools(config: Config, books: Books) -> list[Problem]:
    from holdgate import app

    log_to_stderr(logging.ERROR, books)
    problems = []
    for name in (name for name, server in config.servers.items() if not server.ban):
        try:
            run_async(app.survey(config, books, name).run())
        except HoldgateError as error:
            problems.append(config.document.problem(("servers", name), f"its tools could not be listed. {error}"))
    return problems


def _as_json(problem: Problem) -> Json:
    return {"file": str(problem.file), "line": problem.line, "message": problem.message}
