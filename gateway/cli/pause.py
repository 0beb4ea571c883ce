"""`pause`, `stop` and `resume`."""

import shlex
import time
from dataclasses import replace

import click

from holdgate.cli import terminal
from holdgate.cli.calls import local_time
from holdgate.cli.options import ignored_yes_option, json_option, policy_path, server_names
from holdgate.cli.terminal import load_config, open_database, print_result
from holdgate.config.environment import current_person
from holdgate.model.approvals import ALL, Pause
from holdgate.model.errors import HoldgateError, PolicyError
from holdgate.model.states import State
from holdgate.model.text import escape_controls
from holdgate.service.overview.coverage import after_a_stop
from holdgate.service.process import state_folder
from holdgate.store.connection import REPLICA_MARK
from holdgate.store.pauses import PauseReport, unrecorded_in_words
from holdgate.store.stop_files import until_recorded

_WIND_DOWN_SECONDS = 2.0


@click.command()
@click.argument("server", required=False, shell_complete=server_names)
@ignored_yes_option
@json_option
def pause(server: str | None, as_json: bool) -> None:
    """Send no more calls to SERVER, or to any server, until you resume.

    Held calls stay held.
    """
    _pause(server, as_json, stop=False)


@click.command()
@click.argument("server", required=False, shell_complete=server_names)
@ignored_yes_option
@json_option
def stop(server: str | None, as_json: bool) -> None:
    """Pause, and also cancel every held or running call.

    With a SERVER, it stops only that one. A server is asked to cancel its running calls, but may already have acted.
    """
    _pause(server, as_json, stop=True)


@click.command()
@click.argument("server", required=False, shell_complete=server_names)
@ignored_yes_option
@json_option
def resume(server: str | None, as_json: bool) -> None:
    """End a pause or a stop.

    With no SERVER, it ends the pause of every server, and a server that you paused by name stays paused. If only
    single servers are paused, it resumes them all. It needs a terminal.
    """
    _, approvals, by = terminal.open_approvals()
    report = approvals.resume(server, by)
    print_result(as_json, report.as_json(), *report.in_words(local_time))


def _pause(server: str | None, as_json: bool, *, stop: bool) -> None:
    if server:
        _check_name(server)
    pause, is_in_force = Pause(escape_controls(server or ALL), time.time(), current_person(), str(policy_path())), False
    try:
        with until_recorded(state_folder(), pause, stop=stop) as is_in_force:
            db = open_database()
            report = db.pauses.pause(pause.server, pause.person, pause.policy, stop=stop)
    except HoldgateError as error:
        if not is_in_force:
            raise HoldgateError(f"Nothing was stopped or paused, so quit the AI client instead. {error}") from None
        document = PauseReport(pause, pause.at, [], [], []).as_json() | {"recorded": False}
        print_result(as_json, document, *unrecorded_in_words(pause, error, local_time))
        has_other_machines = (state_folder() / REPLICA_MARK).exists()
        if has_other_machines:
            terminal.warn("Replicas on other machines go on until the store has recorded this.")
        click.get_current_context().exit(int(has_other_machines))
    deadline = time.monotonic() + _WIND_DOWN_SECONDS
    sent = [record.id for record in report.already_sent]
    while stop and time.monotonic() < deadline and State.ATTEMPTED in map(db.calls.state_of, sent):
        time.sleep(0.05)
    report = replace(report, already_sent=[db.calls.find(call_id) for call_id in sent])
    document, lines = report.as_json() | {"recorded": True}, report.in_words(local_time)
    if stop:
        grants = db.grants.standing(pause.server)
        document["grants"] = [each.id for each in grants]
        command = f"holdgate grants revoke {f'--server {shlex.quote(server)}' if server else '--all'}"
        lines += [after_a_stop(grants), *[f"To end the grants too, run `{command}`."] * bool(grants)]
    print_result(as_json, document, *lines)


def _check_name(server: str) -> None:
    """A misspelt name would pause nothing. A policy that does not load must not stand in the way of a stop."""
    try:
        config = load_config()
    except PolicyError:
        return
    config.target(server)
