import click

from holdgate.cli.options import json_option, policy_path
from holdgate.cli.terminal import books_if_reachable, load_config, print_json, say
from holdgate.config.document import InvalidFile, Problem
from holdgate.config.lint import lint
from holdgate.core.errors import PolicyError
from holdgate.core.values import Json, Kind
from holdgate.pipeline.offerings import pins_of


@click.command()
@click.option("--strict", is_flag=True, help="Exit with status 1 if there are warnings.")
@json_option
def check(strict: bool, as_json: bool) -> None:
    """Find mistakes in the policy. No server is started."""
    try:
        config = load_config()
    except PolicyError as error:
        if as_json:
            errors = error.problems if isinstance(error, InvalidFile) else [Problem(policy_path(), 1, str(error))]
            print_json({"valid": False, "errors": list(map(_as_json, errors)), "warnings": []})
        raise
    books = books_if_reachable(config)
    seen = {name: pins_of(books, each).latest(Kind.TOOL) if books else {} for name, each in config.servers.items()}
    warnings = lint(config, seen)
    if as_json:
        print_json({"valid": True, "errors": [], "warnings": list(map(_as_json, warnings))})
    else:
        for warning in warnings:
            say(f"{warning.file}:{warning.line}: warning: {warning.message}", "yellow")
        counts = (
            (len(config.servers), "server"),
            (len(config.policy.rules), "rule"),
            (len(warnings), "warning"),
        )
        say(f"{config.path} is valid: " + ", ".join(f"{n} {noun}{'s' * (n != 1)}" for n, noun in counts) + ".")
    if strict and warnings:
        click.get_current_context().exit(1)


def _as_json(problem: Problem) -> Json:
    return {"file": str(problem.file), "line": problem.line, "message": problem.message}
