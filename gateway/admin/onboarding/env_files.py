"""An entry's `envFile`. The gateway reads it for the server, so that nothing in it applies to the gateway itself."""

import os
from dataclasses import dataclass, field

from holdgate.adapters.clients.entries import Entry
from holdgate.adapters.clients.errors import Unsupported
from holdgate.admin.onboarding.named.paths import WORKSPACE
from holdgate.admin.onboarding.secret_detection import secrets_in
from holdgate.admin.onboarding.tilde import with_tilde
from holdgate.admin.onboarding.variables import Translator
from holdgate.config.env_file import read_env_file
from holdgate.config.environment import VARIABLE, expand
from holdgate.config.outbound import without_outbound


@dataclass(frozen=True)
class EnvFile:
    path: str = ""  # as in the policy
    values: dict[str, str] = field(default_factory=dict, repr=False)
    secrets: dict[str, str] = field(default_factory=dict)  # the policy's text for each variable that holds a secret
    outbound: dict[str, str] = field(default_factory=dict, repr=False)  # its proxy and CAs, which go in the policy

    @property
    def notes(self) -> list[str]:
        if self.path.startswith(WORKSPACE):
            return [
                f"It gets the variables from {self.path} in the open project, including the real value of any "
                "token there."
            ]
        if not self.secrets:
            return []
        unchanged = f"{self.path} is not changed, as other programs may read it."
        stored = "The server gets the stored value, which `holdgate secret set` changes."
        return [f"{unchanged} If no other program needs them, delete {', '.join(self.secrets)} from it. {stored}"]


def env_file_of(entry: Entry, written: str, texts: Translator, overridden: dict[str, str]) -> EnvFile:
    """A variable that is `overridden` by the entry's own `env` is left out."""
    if not (path := texts.text(written)):
        return EnvFile()
    if VARIABLE.search(path):
        path = texts.preview(path)
        if not (path.startswith(("~", WORKSPACE)) or os.path.isabs(path)):
            raise Unsupported("Its `envFile` depends on a variable that gives no full path here.")
    if path.startswith(WORKSPACE):
        return EnvFile(path)
    path = expand(texts.preview(path), entry.project or entry.file.parent)
    values = {name: value for name, value in read_env_file(path).items() if name not in overridden}
    own = without_outbound(values)
    secrets = {name: texts.text(value, name) for name, value in own.items() if secrets_in(value, name)}
    return EnvFile(with_tilde(path), own, secrets, {name: values[name] for name in values.keys() - own.keys()})
