"""A server's `sandbox` block."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, StrictBool, StringConstraints

Path = Annotated[str, StringConstraints(min_length=1, pattern=r"^[^\x00]*$")]
OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])
# YAML reads a bare `~` as null.
Paths = Annotated[list[Annotated[Path, BeforeValidator(lambda value: "~" if value is None else value)]], OneOrMany]


class SandboxSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    read: Paths = []
    write: Paths = []
    hide: Paths = []  # out of reach even under a granted folder
    code: Paths = []  # what the server needs in order to run; read-only, and closed to path arguments
    install_scripts: StrictBool = False  # let a package run its own code while it is installed
