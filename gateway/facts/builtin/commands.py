"""The commands with which an agent could decide for the person, or get out from under its hooks."""

import re
from collections.abc import Iterator
from itertools import pairwise

from holdgate.facts.shell.files import NO_FILES, READERS
from holdgate.facts.shell.words import Command, names
from holdgate.facts.shell.wrappers import is_interpreter
from holdgate.policy.builtin import Concern

# Listing what only looks keeps a command that is added later out of an agent's reach.
_LOOKS = names("status doctor log show pending explain check test replay schema completion suggest")
_LOOKS_WITH = {
    "grants": ("", "list"),
    "tools": ("", "list"),
    "secret": ("list",),
    "token": ("list",),
    "audit": ("verify",),
    "profile": ("suggest", "list"),
}
_CHANGING_OPTIONS = ("--apply", "--fix", "--yes", "-y")
_DECIDES = "approve|allow|resume|resolve|restore|init|hook|open|grants|secret|token|undo|reject"
_HOLDGATE = re.compile(r"holdgate(?:\.__main__|\.cli|(?:@|==|\[).*)?")
_IN_CODE = re.compile(rf"\bholdgate\W{{1,6}}(?:{_DECIDES})\b|\b(?:import|from) holdgate\b")
_AGENTS = {"claude": "claude", "claude-code": "claude", "codex": "codex", "gemini": "gemini", "gemini-cli": "gemini"}
_AGENT_SETTINGS = names("mcp config hooks features plugin plugins extensions")
_AGENT_LOOKS = names("list get ls doctor help")
_INSTALLERS, _INSTALLING = names("pip pip3 pipx uv brew"), ("install", "remove", "upgrade")


def command_concerns(command: Command, words: str) -> Iterator[Concern]:
    """`words` is the command as a reason may quote it."""
    program = command.program
    wants_help = command.arguments[-1:] in (["--help"], ["-h"], ["--version"]) and not any(
        word.startswith("-") for word in command.arguments[:-1]
    )
    if wants_help or program in NO_FILES or program in READERS:
        return
    if _HOLDGATE.fullmatch(program):
        if not _only_looks(command.arguments):
            yield _tampers(f"Only the user may run {words}. Looking, as with `holdgate status`, is fine.")
    elif _runs_holdgate_some_way(command):
        yield _tampers(f"{words} may run one of Holdgate's commands that only the user may run.")
    elif _stops_holdgate(command):
        yield _tampers(f"{words} would stop or replace Holdgate.")
    elif program.partition("@")[0] in _AGENTS and command.arguments not in (["-v"], ["-V"]):
        operands = command.operands
        if not _AGENT_LOOKS.isdisjoint(operands[:2]) and (len(operands) == 1 or operands[0] in _AGENT_SETTINGS):
            return
        if _AGENT_SETTINGS.isdisjoint(operands[:3]):
            reason = f"{words} starts another agent. Its prompt would pass for the user's, and its hooks may be off."
            yield Concern("agent", reason)
        else:
            yield _tampers(f"{words} changes an AI client's settings for hooks or servers.")


def _only_looks(arguments: list[str]) -> bool:
    given = [word for before, word in pairwise(["", *arguments]) if before != "--config"]
    name, action, *_ = [*(word for word in given if not word.startswith("-")), "", ""]
    if any(word.startswith(_CHANGING_OPTIONS) or word == "$input" for word in arguments):
        return False
    return not name or name in _LOOKS or action in _LOOKS_WITH.get(name, ())


def _runs_holdgate_some_way(command: Command) -> bool:
    """Through a wrapper that is not known, or from a line of another language."""
    if is_interpreter(command) and any(map(_IN_CODE.search, (*command.arguments, *command.code))):
        return True
    if command.program == "git":
        return any(map(_IN_CODE.search, command.values_of("-c")))
    if command.program in ("gh", "glab", "man") or command.is_wrapper:
        return False
    if any(map(_IN_CODE.match, command.arguments)):  # as in: ssh localhost "holdgate resume"
        return True
    program = command.disk.rules.program
    named = (after for word, after in pairwise(command.words) if _HOLDGATE.fullmatch(program(word)))
    return any(re.fullmatch(_DECIDES, each) for each in named)


def _stops_holdgate(command: Command) -> bool:
    if command.program in ("pkill", "killall", "taskkill", "stop-process", "spps"):
        return any("holdgate" in word.lower() for word in command.arguments)
    changes = command.program in _INSTALLERS and any(word.endswith(_INSTALLING) for word in command.operands)
    return changes and any(map(_HOLDGATE.fullmatch, command.operands))


def _tampers(reason: str) -> Concern:
    return Concern("protection", reason)
