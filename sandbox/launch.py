"""What to start, in terms that every back end understands."""

import os
from dataclasses import dataclass, field

from holdgate.sandbox.egress.roots import VARIABLES as ROOTS_VARIABLES
from holdgate.sandbox.egress.sockets import Egress
from holdgate.sandbox.programs import Program
from holdgate.sandbox.view import View

_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")


@dataclass(frozen=True)
class GeneratedFile:
    """A file generated for the sandbox. A back end that cannot put it at `path` relies on the variables."""

    path: str
    data: bytes
    variables: tuple[str, ...] = ()


@dataclass(frozen=True)
class Launch:
    program: Program
    view: View
    egress: Egress
    cwd: str = "/"
    env: dict[str, str] = field(default_factory=dict, repr=False)
    files: tuple[GeneratedFile, ...] = ()
    kept_home: str | None = None  # a folder that stands in for the home folder from run to run
    unix_sockets: bool = False

    def all_files(self) -> tuple[GeneratedFile, ...]:
        if not self.egress.allowed.rules:
            return self.files
        roots = GeneratedFile("/etc/ssl/certs/ca-certificates.crt", self.egress.trusted_roots(), ROOTS_VARIABLES)
        return (*self.files, roots)


def home() -> str:
    """Inside a sandbox this is another folder at the same path, so that `~` means the same on both sides."""
    return os.path.expanduser("~")


def proxy_environment(port: int) -> dict[str, str]:
    return dict.fromkeys(_PROXY_VARIABLES, f"http://127.0.0.1:{port}") | {"NODE_USE_ENV_PROXY": "1"}
