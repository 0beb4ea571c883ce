"""The background process: `daemon status` and `daemon stop`."""

import time
from dataclasses import asdict

import click

from holdgate.cli.options import config_option, ignored_yes_option, json_option
from holdgate.cli.terminal import print_result
from holdgate.model.errors import HoldgateError
from holdgate.model.values import Json
from holdgate.service.process import state_folder
from holdgate.store import daemons
from holdgate.store.daemons import DaemonStatus
from holdgate.system import NAME, confinement

_STOP_SECONDS = 15
_WHEN_ONE_STARTS = (
    "One starts when a client needs it."
    if confinement.CAN_BE_CHECKED
    else f"{NAME} has none: each `holdgate run` does its own work."
)


@click.group(invoke_without_command=True)
@click.pass_context
def daemon(context: click.Context) -> None:
    """Show or end the background process that your clients share."""
    if context.invoked_subcommand is None:
        context.invoke(show)


@daemon.command("status")
@config_option
@json_option
def show(as_json: bool) -> None:
    """List the background processes that are running."""
    found = daemons.running(state_folder())
    lines = [*map(in_words, found)] or [f"No background process is running. {_WHEN_ONE_STARTS}"]
    print_result(as_json, [*map(as_document, found)], *lines)


@daemon.command()
@config_option
@ignored_yes_option
@json_option
def stop(as_json: bool) -> None:
    """End the background processes, and their servers.

    Running calls get a few seconds to finish. This blocks nothing, since a client's next request starts another
    process. To block calls, use `holdgate pause`.
    """
    found = daemons.running(state_folder())
    reached = [each for each in found if each.signal("SIGTERM") and each.signal("SIGCONT")]
    for stuck in _still_running(reached, _STOP_SECONDS):
        stuck.signal("SIGKILL")
    if left := _still_running(found, 2):
        raise HoldgateError(
            f"Process {left[0].pid} could not be ended from here. If it runs in a container or a sandbox, end it there."
        )
    lines = [f"Ended the background process {each.pid}." for each in found] or ["No background process is running."]
    if any(each.sessions for each in found):
        lines.append("Its clients stay connected, and start another with their next request.")
    print_result(as_json, {"stopped": [each.pid for each in found]}, *lines)


def as_document(status: DaemonStatus) -> Json:
    return {key: value for key, value in asdict(status).items() if key not in ("namespace", "network")}


def in_words(status: DaemonStatus) -> str:
    count = len(status.sessions)
    serves = f"serves {count} client connection{'s' * (count != 1)}" if count else "is idle, and will soon end"
    serves += ", and accepts no new connections" * bool(count and status.is_retired)
    return f"Background process {status.pid} (version {status.version}) {serves}. Its policy is {status.policy}."


def _still_running(some: list[DaemonStatus], seconds: float) -> list[DaemonStatus]:
    deadline = time.monotonic() + seconds
    while True:
        alive = {(each.pid, each.started_at) for each in daemons.running(state_folder())}
        if not (some := [each for each in some if (each.pid, each.started_at) in alive]) or time.monotonic() > deadline:
            return some
        time.sleep(0.05)
