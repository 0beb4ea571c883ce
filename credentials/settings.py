"""Where a secret's value comes from."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"


class SourceSettings(BaseModel):
    """With none of these, the value is the one given to `holdgate secret set`."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    env: str | None = None
    """Takes the value from this variable of the gateway's. Default: the value given to `holdgate secret set`."""
    file: str | None = None
    """Takes the value from this file, which is hidden from every server."""
    command: Annotated[list[str], Field(min_length=1)] | None = None
    """Takes the value that this command prints within 30 seconds, such as `[op, read, ...]`."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.env, self.file, self.command)) > 1:
            raise ValueError("can have only one of env, file and command")
        return self

    @property
    def origin(self) -> str:
        return "env" if self.env else "file" if self.file else "command" if self.command else "stored"
