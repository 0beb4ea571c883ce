"""Reading a secret's value from wherever the policy says that it is."""

import os
import subprocess
from collections.abc import Mapping, Sequence

from holdgate.credentials.errors import SecretError
from holdgate.credentials.settings import SourceSettings
from holdgate.credentials.stored import Stored
from holdgate.system import commands

MAX_BYTES = 1 << 16
PASSPHRASE_VARIABLE = "HOLDGATE_VAULT_PASSPHRASE"

_COMMAND_SECONDS = 30


def read(
    name: str, source: SourceSettings, stored: Stored, cwd: str, path: Sequence[str], variables: Mapping[str, str]
) -> str:
    """Blocks. `file` must be absolute, and `command` is looked up on `path`."""
    try:
        if source.env:
            if source.env not in variables:
                raise SecretError(f"The variable {source.env} is not set. Set it in the client's entry for Holdgate.")
            return as_value(os.fsencode(variables[source.env]))
        if source.file:
            if os.path.exists(source.file) and not os.path.isfile(source.file):
                raise SecretError(f"{source.file} is not an ordinary file. For a pipe, use `command: [cat, PATH]`.")
            with open(source.file, "rb") as file:
                return as_value(file.read(MAX_BYTES + 1))
        return as_value(_output(source.command, cwd, path, variables)) if source.command else stored.get(name)
    except SecretError as error:
        raise SecretError(f'The secret "{name}" cannot be read. {error}') from None
    except OSError as error:
        raise SecretError(f'The secret "{name}" cannot be read. {error.filename}: {error.strerror}.') from None


def as_value(raw: bytes) -> str:
    """A value as people save or paste it, without a byte order mark or the white space around it."""
    if len(raw) > MAX_BYTES:
        raise SecretError(f"It is longer than {MAX_BYTES:,} bytes.")
    try:
        value = raw.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise SecretError("It is not text in UTF-8.") from None
    if not value or "\0" in value:
        raise SecretError("It is empty, or contains a NUL character.")
    return value


def passphrase_from(variables: Mapping[str, str], is_new: bool) -> str:
    if passphrase := variables.get(PASSPHRASE_VARIABLE):
        return passphrase
    fix = f"Set {PASSPHRASE_VARIABLE}" if is_new else f"Run `holdgate secret unlock`, or set {PASSPHRASE_VARIABLE}"
    raise SecretError(f"The vault needs its passphrase, and there is no terminal to ask at. {fix}.")


def _output(command: list[str], cwd: str, path: Sequence[str], variables: Mapping[str, str]) -> bytes:
    """What a failed command printed is not passed on, since it may hold the secret."""
    env = {name: value for name, value in variables.items() if name != PASSPHRASE_VARIABLE}
    env["PATH"] = os.pathsep.join(path)
    try:
        done = commands.output_of(commands.as_started(command), env, cwd, _COMMAND_SECONDS)
    except subprocess.TimeoutExpired:
        raise SecretError(f"Its command did not finish in {_COMMAND_SECONDS} s.") from None
    if done.returncode:
        raise SecretError(f"Its command exited with status {done.returncode}. Run it yourself to see why.")
    return done.stdout
