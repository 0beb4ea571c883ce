"""From a text in a client's entry to the same text in a policy.

A secret becomes `${secret:NAME}`. A variable that only the client can fill in stays in the client's entry, under
`env`, and the policy takes it from there.
"""

import os
import re
from collections.abc import Container
from dataclasses import dataclass, field
from itertools import count
from urllib.parse import unquote

from holdgate.adapters.clients.entries import Entry
from holdgate.adapters.clients.errors import Unsupported
from holdgate.adapters.clients.windows import INHERITED
from holdgate.admin.onboarding.secret_detection import MASK, SecretSpan, names_a_secret, secrets_in
from holdgate.credentials.references import fill
from holdgate.service.process import process_environment

_POLICY_SYNTAX = re.compile(r"\$\{(?:secret|env):|\$workspace\b|\$\{workspace\}")


@dataclass(frozen=True)
class Secret:
    label: str  # what the person knows it as
    value: str = field(default="", repr=False)  # to be stored; empty if the secret comes from `variable`
    variable: str = ""


class Translator:
    def __init__(self, entry: Entry, server: str, taken: set[str]) -> None:
        self.secrets: dict[str, Secret] = {}
        self.kept: dict[str, str] = {}  # the `env` of the client's new entry
        self.awaited: list[str] = []  # the variables that have no value until the client gives one
        self.workspace = ""  # the client's word for the open project, if that was used
        self._entry = entry
        self._server = server
        self._taken = taken

    def text(self, written: str, name: str = "", *, is_url: bool = False) -> str:
        """`name` is that of the variable, header or option whose value this is."""
        text, variables = self._variables(written)
        masked = text
        for variable in variables:
            masked = masked[: variable.start()] + MASK * len(variable[0]) + masked[variable.end() :]
        if found := _POLICY_SYNTAX.search(masked):
            raise Unsupported(f'It has the text "{found[0]}", which means nothing to its client but would to Holdgate.')

        spots = secrets_in(masked, name, is_endpoint=is_url)
        if not (variables or is_url) and any(is_a_word(text[start:end]) for start, end, _ in spots):
            spots = [SecretSpan(0, len(text), name or spots[0].name)]  # or that word would be redacted everywhere
        pieces = {}
        for variable in variables:
            within = next((spot.name for spot in spots if spot.start <= variable.start() < spot.end), None)
            pieces[variable.span()] = self._variable(variable, within)
        for start, end, label in (part for spot in spots for part in _literal_parts(spot, masked)):
            is_escaped = is_url or fill(f"{text[:start]}${{secret:}}{text[end:]}", {"": "%"}).startswith("%25", start)
            value = unquote(text[start:end]) if is_escaped else text[start:end]
            pieces[start, end] = self._secret(Secret(label or name or "token", value))
        for (start, end), piece in sorted(pieces.items(), reverse=True):
            text = text[:start] + piece + text[end:]
        return text

    def plain(self, written: str) -> str:
        """For a text that holds no secret, and whose variables are filled in now."""
        text, variables = self._variables(written)
        for found in reversed(variables):
            name, default = found["inherited"] or found["env"] or "_", found.groupdict().get("default") or ""
            text = f"{text[: found.start()]}${{env:{name}:-{default}}}{text[found.end() :]}"
        return text

    def inherited(self, variable: str, *, is_secret: bool) -> str:
        """For a variable that will be in the gateway's environment."""
        if not re.fullmatch(r"\w+", variable):
            raise Unsupported("It passes on a variable whose name is not letters, digits and underscores.")
        self.awaited.append(variable)
        return self._secret(Secret(variable, variable=variable)) if is_secret else f"${{env:{variable}}}"

    def preview(self, text: str) -> str:
        """What a translated text would come to in this shell."""
        values = {name: each.value or os.environ.get(each.variable, "") for name, each in self.secrets.items()}
        return fill(process_environment().fill(text), values)

    def _variables(self, written: str) -> tuple[str, list[re.Match[str]]]:
        """Fill in the variables whose values are known now. Returns the text, and the variables that remain."""
        if (syntax := self._entry.client.variables) is None:
            return written, list(re.finditer(INHERITED, written))
        settled = dict.fromkeys(("HOME", "userHome"), os.path.expanduser("~")) | {"pathSeparator": "/", "/": "/"}
        if project := self._entry.project:
            settled |= dict.fromkeys(("workspaceFolder", "workspaceRoot", "CLAUDE_PROJECT_DIR"), str(project))
            settled["workspaceFolderBasename"] = project.name
        text = syntax.sub(lambda found: settled.get(found["env"] or found["own"], found[0]), written)
        return text, list(re.finditer(f"{syntax.pattern}|{INHERITED}", text))

    def _variable(self, found: re.Match[str], secret_name: str | None) -> str:
        if name := found["inherited"]:
            return self.inherited(name, is_secret=secret_name is not None or names_a_secret(name))
        name, default = found["env"], found.groupdict().get("default")
        if not name and found["own"] == "workspaceFolder" and self._entry.words:
            self.workspace = found[0]
            return "$workspace"
        if (extension := self._entry.extension) and name == "workspacePath":
            return "$workspace"
        if extension and name in extension.variables:  # its client passes these on without being asked
            return self.inherited(name, is_secret=secret_name is not None or names_a_secret(name))
        if default is not None:
            self.kept.setdefault(name, f"${{{name}:-}}")
            return f"${{env:{name}:-{self.text(default, secret_name or name)}}}"
        if not name:
            others = [key for key, written in self.kept.items() if written != found[0]]
            name = unused(re.sub(r"\W+", "_", found["own"], flags=re.ASCII).upper(), others, "_")
        self.kept[name] = found[0]
        return self.inherited(name, is_secret=secret_name is not None or names_a_secret(name))

    def _secret(self, secret: Secret) -> str:
        source = secret.value, secret.variable
        same = (name for name, each in self.secrets.items() if (each.value, each.variable) == source)
        if (name := next(same, None)) is None:
            label = slug(secret.label).removeprefix(f"{self._server.lower()}-")
            name = unused(f"{self._server}-{label}"[:60], {*self._taken, *self.secrets})
            self.secrets[name] = secret
        return f"${{secret:{name}}}"


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")


def unused(name: str, taken: Container[str], separator: str = "-") -> str:
    return next(each for n in count(1) if (each := f"{name}{separator}{n}" if n > 1 else name) not in taken)


def is_a_word(value: str) -> bool:
    return value.isalpha() and value.islower() and len(value) < 16


def _literal_parts(spot: SecretSpan, masked: str) -> list[SecretSpan]:
    """Beside a variable, a short text is only a prefix or a separator."""
    if MASK not in masked[spot.start : spot.end]:
        return [spot]
    parts = re.compile(rf"[^{MASK}\s][^{MASK}]{{6,}}[^{MASK}\s]").finditer(masked, spot.start, spot.end)
    return [SecretSpan(*part.span(), spot.name) for part in parts]
