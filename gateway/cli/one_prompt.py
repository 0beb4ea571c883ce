"""What `init` and `restore` say and ask about a client's own prompt."""

import os
from pathlib import Path

import click

from holdgate.adapters.clients.entries import ConfigFile
from holdgate.adapters.clients.errors import BadFile
from holdgate.adapters.clients.table import CLIENTS
from holdgate.admin.onboarding import one_prompt
from holdgate.admin.onboarding.one_prompt import Candidate
from holdgate.admin.onboarding.switches import ONE_PROMPT, Switch, recorded, turn_off, turn_on
from holdgate.admin.onboarding.tilde import with_tilde
from holdgate.cli.terminal import load_config, say
from holdgate.model.errors import HoldgateError
from holdgate.model.values import Json
from holdgate.service.process import launch_folder

MEANING = (
    "If you switch off the client's prompt, only Holdgate asks about these servers. "
    "A call that your policy allows then runs with no "
    "question at all. Other servers, and a client's own tools, are asked about as before. `holdgate restore` undoes it."
)
_NAMESAKES = {
    "claude-code": "Claude Code will not start a project's own server that has one of these names.",
    "codex": "Codex would not ask about a trusted project's own server of the same name. `holdgate status` names any, "
    "and with `holdgate init --hooks` its calls are denied.",
}
_NONE = "There is no prompt to switch off. Holdgate can do that for its entries in Claude Code, Codex and Gemini CLI."


def offer(found: list[ConfigFile], only: tuple[str, ...], *, accepts: bool, asks: bool, quiet: bool) -> list[Json]:
    """`found` is the files as `init` has left them. Gives what `--json` says of each entry."""
    tell = (lambda *_: None) if quiet else say
    entries = [each for file in found for each in file.entries if not only or each.name.rpartition(":")[2] in only]
    is_wanted = (accepts or asks) and any(each.through_holdgate for each in entries)
    listed = one_prompt.candidates(entries, load_config(), Path(launch_folder() or "/")) if is_wanted else []
    if possible := [each for each in listed if not each.obstacle]:
        tell("")
        tell("Your clients also ask before each call, so you would be asked twice:", "bold")
        for each in possible:
            tell(f"  {_label(each)}  ({with_tilde(each.switches[0].file)})")
        tell(MEANING)
        for client in sorted(
            {each.entry.client.name for each in possible if not each.entry.project} & _NAMESAKES.keys()
        ):
            tell(_NAMESAKES[client])
        if not (accepts or click.confirm("Switch off their own prompt for these?", default=False)):
            return []
    elif not accepts:
        return []
    elif not listed:
        tell(_NONE)
    report = [_switch(each) for each in listed]
    for each, done in zip(listed, report, strict=True):
        if done["switched"]:
            tell(f"{_label(each)}: only Holdgate asks, once the client has been restarted.", "green")
        else:
            tell(f"{_label(each)}: the client still asks. {done['why_not']}", "yellow")
    return report


def chosen(client: str | None, file: str | None, only: tuple[str, ...]) -> list[Switch]:
    """Those that `restore` would undo, newest first."""
    return [
        each
        for each in reversed(recorded(ONE_PROMPT))
        if client in (None, each.client)
        and (not file or os.path.realpath(file) in map(os.path.realpath, (each.file, each.entry_file)))
        and (not only or {each.name, each.name.rpartition(":")[2], *each.words} & set(only))
    ]


def announce(switches: list[Switch]) -> None:
    for client in dict.fromkeys(each.client for each in switches):
        names = dict.fromkeys(each.name for each in reversed(switches) if each.client == client)
        say(f"{CLIENTS[client].title} will ask again before each call to {', '.join(names)}.")


def undo(switches: list[Switch]) -> set[str]:
    """Gives the files whose entries have to stay behind Holdgate, because their client would not ask about them."""
    stuck = set()
    for switch in switches:
        try:
            turn_off(switch)
        except (HoldgateError, BadFile) as error:
            if switch.entry_file not in stuck:
                say(f"{with_tilde(switch.file)} was left as it is, so its servers stay behind Holdgate. {error}", "red")
            stuck.add(switch.entry_file)
    return stuck


def _switch(candidate: Candidate) -> Json:
    entry, why_not, file = candidate.entry, candidate.obstacle, candidate.switches[0].file
    try:
        if not why_not:
            turn_on(candidate.switches)
    except (HoldgateError, BadFile) as error:
        why_not = f"{with_tilde(file)} was left as it is. {error}"
    done = {"switched": not why_not, "why_not": why_not or None, "failed": why_not != candidate.obstacle}
    return {"client": entry.client.name, "name": entry.name, "file": file} | done


def _label(candidate: Candidate) -> str:
    return f"{candidate.entry.name}, in {candidate.entry.client.title}"
