import sys
import time
from pathlib import Path

import click

from holdgate.cli import terminal
from holdgate.cli.json_lists import print_json_list
from holdgate.cli.options import config_option, duration, ignored_json_option, json_option, yes_option
from holdgate.cli.terminal import open_database, print_result, say
from holdgate.config.environment import current_person
from holdgate.model.errors import HoldgateError
from holdgate.model.values import to_json
from holdgate.service.process import state_folder
from holdgate.store import audit as trail
from holdgate.store import pruning

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.group()
def audit() -> None:
    """Verify, export or prune the ledger, the signed record of every call."""


@audit.command()
@click.argument("export_file", metavar="[EXPORT]", type=_FILE, required=False)
@click.option("--checkpoint", "files", type=_FILE, multiple=True, help="A file of checkpoints that you kept elsewhere.")
@click.option("--public-key", metavar="HEX", help="The `public_key` that every checkpoint must have.")
@config_option
@json_option
def verify(export_file: Path | None, files: tuple[Path, ...], public_key: str | None, as_json: bool) -> None:
    """Check that no entry in the ledger was changed or removed.

    With an EXPORT, it checks that file, and needs no state folder.
    """
    own = export_file or state_folder() / "checkpoints.jsonl"
    signed = [line for line in trail.read_lines(own) if "signature" in line] if export_file or own.exists() else []
    if export_file and not signed:
        raise HoldgateError(f"{export_file} has no checkpoint at its end, so it may have been cut short.")
    for file in files:
        if not (kept := list(trail.read_lines(file))):
            raise HoldgateError(f"{file} contains no checkpoint.")
        signed += kept
    rows = trail.rows_in(export_file) if export_file else open_database().ledger.rows()
    entries, head = trail.verify(rows, signed, public_key)
    if not export_file:
        trail.check_calls(open_database())
    covered = max((each["seq"] for each in signed), default=0)
    if export_file and covered < entries:
        raise HoldgateError(
            f"{export_file} has entries after its last checkpoint. "
            "No signature covers them, so they cannot be verified."
        )
    document = {"entries": entries, "head": head, "checkpoints": len(signed), "signed_through": covered}
    share = "all" if covered == entries else f"the first {covered:,}" if covered else "none"
    summary = f"The ledger's {entries:,} entries are intact. Signed checkpoints cover {share} of them."
    print_result(as_json, document, summary)
    if not (as_json or files or public_key):
        say(
            "To prove that nobody rewrote the whole ledger, pass a --checkpoint or --public-key that you "
            "kept elsewhere.",
            "dim",
        )


@audit.command()
@config_option
@ignored_json_option
def checkpoint() -> None:
    """Print a checkpoint: a signed statement of what the ledger holds now.

    Keep it on another machine. `holdgate audit verify` can then tell if the ledger was rewritten or cut short.
    """
    click.echo(to_json(trail.checkpoint(open_database())))


@audit.command()
@click.option("--trace", is_flag=True, help="One line for each call, with the evidence for each stage.")
@config_option
@json_option
def export(trace: bool, as_json: bool) -> None:
    """Print the ledger as JSON Lines, ending in a checkpoint."""
    lines = (trail.trace if trace else trail.export)(open_database())
    if as_json:
        print_json_list(lines)
    else:
        sys.stdout.writelines(f"{to_json(line)}\n" for line in lines)


@audit.command()
@click.option(
    "--older-than",
    "age",
    metavar="TIME",
    required=True,
    callback=duration,
    help="The age of the calls to prune, such as 90d.",
)
@click.option("--rewrite", is_flag=True, help="Then rewrite the whole store, which shrinks it. Calls wait meanwhile.")
@config_option
@yes_option
def prune(age: float, rewrite: bool, yes: bool) -> None:
    """Delete the arguments and results of old, finished calls.

    The ledger can still be verified afterwards. It needs a terminal.

    \b
    Example:
      holdgate audit prune --older-than 90d
    """
    terminal.require_attended()
    terminal.confirm("Drop them for good?", yes)
    with terminal.console.status("Verifying the ledger") as status:

        def show(count: int) -> None:
            status.update(f"Pruned {count:,} calls so far")

        count = pruning.prune(open_database(), time.time() - age, current_person(), show, rewrite=rewrite)
    say(f"Pruned {count:,} calls.")
