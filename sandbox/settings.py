"""A server's `sandbox` block."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, StringConstraints

from holdgate.sandbox.egress.hosts import HostRule, Hosts


def _no_wildcard(path: str) -> str:
    if "*" in path:
        raise ValueError("must be a plain path; for a pattern, write a rule with the matcher `glob`")
    return path


Path = Annotated[str, StringConstraints(min_length=1, pattern=r"^[^\x00]*$"), AfterValidator(_no_wildcard)]
OneOrMany = BeforeValidator(lambda value: [value] if isinstance(value, str) else value or [])
# YAML reads a bare `~` as null.
Paths = Annotated[list[Annotated[Path, BeforeValidator(lambda value: "~" if value is None else value)]], OneOrMany]
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
BackendName = Literal["bubblewrap", "sandbox-runtime"]


def _host(entry: str) -> str:
    HostRule.parse(entry)
    return entry


def _hosts(entries: list[str]) -> list[str]:
    Hosts(entries)
    return entries


Network = Annotated[list[Annotated[str, AfterValidator(_host)]], AfterValidator(_hosts), OneOrMany]
Port = Annotated[int, Field(strict=True, ge=1, le=65535)]
OneOrManyPorts = BeforeValidator(lambda value: [value] if isinstance(value, int) else value or [])
Ports = Annotated[list[Port], Field(max_length=64), OneOrManyPorts]


class PathArguments(BaseModel):
    """The grants of a server that has no sandbox. Only the paths that its calls name are checked against them."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    read: Paths = []
    """Folders or files that a call may name in order to read them."""
    write: Paths = []
    """Folders or files that a call may name in order to read or change them."""


class SandboxSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    read: Paths = []
    """Folders or files that the server may read. One that does not exist is skipped until it does."""
    write: Paths = []
    """Folders or files that the server may read and change. One that does not exist is made, as a folder."""
    hide: Paths = []
    """Paths that stay out of reach, even inside `read` or `write`."""
    code: Paths = []
    """What the server needs in order to run, such as its checkout. It is read-only, and no call may name it."""
    install_scripts: StrictBool = False
    """Lets npm run a package's install scripts, and lets uv build from source."""
    network: Network = []
    """The hosts that it may reach, as `host`, `host:port` or `*.example.com`. `public` is any public address."""
    listen: Ports = []
    """Loopback ports on which this machine's programs may reach the server."""
    install_network: Network = []
    """Hosts that the install of its package may reach, besides the registry."""
    proxy: StrictBool | None = None
    """`true` lets it reach the network only through proxy variables. Default: as its profile says."""
    home: Annotated[Literal["fresh", "keep"], AnyCase] = "fresh"
    """`fresh` gives it an empty home folder at each start. `keep` gives it a private one that lasts."""
    unix_sockets: StrictBool = False
    """Lets it use unix sockets, as browsers need to."""
    backend: Annotated[BackendName | None, AnyCase] = None
    """The program that confines it. Default: `bubblewrap` on Linux, and `sandbox-runtime` on macOS."""
