"""A hook's command, in the language of the shell that its client runs it with."""

import re
import shlex
from collections.abc import Mapping

from holdgate import system

_QUOTES = "'\u2018\u2019\u201a\u201b"  # PowerShell takes each of these for '
_WORD = re.compile(rf"(?:[{_QUOTES}](?:[^{_QUOTES}]|[{_QUOTES}]{{2}})*[{_QUOTES}]|[^\s;&{_QUOTES}])+")


class PosixShell:
    def command(self, words: list[str], variables: Mapping[str, str]) -> str:
        return " ".join([*(f"{name}={shlex.quote(value)}" for name, value in variables.items()), shlex.join(words)])

    def or_deny(self, command: str) -> str:
        """Status 2 denies the tool, even if Holdgate cannot be started."""
        return f"{command} || exit 2"

    def words(self, command: str) -> list[str]:
        """With each variable as `NAME=value`. Empty if the command cannot be read."""
        try:
            return shlex.split(command)
        except ValueError:
            return []


class PowerShell(PosixShell):
    """On Windows, Codex and Gemini CLI run hooks with it, and Claude Code does if a hook says so."""

    def command(self, words: list[str], variables: Mapping[str, str]) -> str:
        settings = (f"$env:{name}={_quoted(value)};" for name, value in variables.items())
        return " ".join([*settings, "&", *(word if word.isalnum() else _quoted(word) for word in words)])

    def or_deny(self, command: str) -> str:
        """PowerShell would turn any failure into status 1, on which clients run the tool."""
        return f"{command}; if (-not $?) {{ exit 2 }}"

    def words(self, command: str) -> list[str]:
        quote = rf"[{_QUOTES}]([{_QUOTES}])?"
        return [re.sub(quote, r"\1", word).removeprefix("$env:") for word in _WORD.findall(command)]


def of_this_system() -> PosixShell:
    return PowerShell() if system.NAME == "Windows" else PosixShell()


def _quoted(text: str) -> str:
    return "'{}'".format(re.sub(f"[{_QUOTES}]", r"\g<0>\g<0>", text))
