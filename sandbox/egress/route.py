"""How the gateway itself gets out: through which company proxy, and trusting which CAs."""

import base64
import ipaddress
import re
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote

from holdgate.sandbox.egress import roots
from holdgate.sandbox.egress.hosts import LOCALHOST, Blocked, is_address, normalise, split_authority

Protocol = Literal["https", "http", "other"]

PROXY_ADVICE = "If this network needs a proxy, set `outbound.https_proxy` in the policy"

_URL = re.compile(r"(?:(?P<scheme>https?)://|(?!.*://))(?:(?P<login>.*)@)?(?P<authority>[^/@]+)/?", re.IGNORECASE)


@dataclass(frozen=True)
class Proxy:
    host: str = ""
    port: int = 0
    is_tls: bool = False
    login: str = field(default="", repr=False)  # user:password
    problem: str = ""  # why it cannot be used. Only a connection that needs it fails.

    @staticmethod
    def parse(url: str) -> "Proxy":
        found = _URL.fullmatch(url.strip())
        is_tls = bool(found and (found["scheme"] or "").lower() == "https")
        if not (found and (place := split_authority(found["authority"], 443 if is_tls else 80))):
            return Proxy(problem="Its address must look like http://proxy.example:3128")
        user, _, password = (found["login"] or "").partition(":")
        return Proxy(*place, is_tls, f"{unquote(user)}:{unquote(password)}" if found["login"] else "")

    @property
    def authority(self) -> str:
        return authority(self.host, self.port)

    @property
    def url(self) -> str:
        """Without the login."""
        return f"http{'s' * self.is_tls}://{self.authority}"

    @property
    def headers(self) -> list[tuple[bytes, bytes]]:
        return [(b"Proxy-Authorization", b"Basic " + base64.b64encode(self.login.encode()))] if self.login else []

    def unreachable(self, host: str, port: int, error: Exception) -> Blocked:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return self._failure(host, port, f"has a certificate that is not trusted. {roots.ADVICE}")
        fix = (
            "Check `outbound` in the policy, and HTTPS_PROXY. Away from that network, set the proxy to an empty string"
        )
        return self._failure(host, port, f"did not answer. {fix}")

    def refusal(self, host: str, port: int, status: int, target: str) -> Blocked:
        """`target` is the name or address that the proxy was asked for. None of the proxy's own text is repeated."""
        if status == 407:
            what = "refused the login" if self.login else "wants a login"
            fix = f"Under `outbound` in the policy, write http://USER:${{secret:NAME}}@{self.authority}"
            return self._failure(host, port, f"{what} (HTTP 407). {fix}. For NTLM or Kerberos, use a local relay")
        fix = "Ask its operator to allow the host, or add the host to `outbound.no_proxy` in the policy"
        if target != host:
            fix = "If it takes only names, allow this host by name, or set `outbound.proxy_resolves` in the policy"
        return self._failure(host, port, f"did not connect to it (HTTP {status}). {fix}")

    def _failure(self, host: str, port: int, what: str) -> Blocked:
        return Blocked(host, port, f"the proxy {self.authority} {what}", fate="failed")


@dataclass(frozen=True)
class Route:
    https: Proxy | None = None
    http: Proxy | None = None
    no_proxy: tuple[str, ...] = ()
    proxy_resolves: bool = False  # the proxy is trusted to keep a name from leading to a private address
    own_roots: bytes = field(default=b"", repr=False)

    @property
    def proxies(self) -> list[Proxy]:
        return [each for each in (self.https, self.http) if each]

    @property
    def verifying(self) -> ssl.SSLContext:
        return roots.verifying(self.own_roots)

    def proxy_for(self, host: str, port: int, protocol: Protocol) -> Proxy | None:
        """To a proxy, `localhost` would be its own machine, so that never goes to one."""
        if is_this_machine(host) or any(_exempts(entry, host, port) for entry in self.no_proxy):
            return None
        return self.http if protocol == "http" else self.https


DIRECT = Route()


def authority(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_this_machine(host: str) -> bool:
    return ipaddress.ip_address(host).is_loopback if is_address(host) else f".{host}".endswith(f".{LOCALHOST}")


def _exempts(entry: str, host: str, port: int) -> bool:
    """An entry of NO_PROXY: `*`, a name with its subdomains, an address or a range of them, perhaps with a port."""
    with suppress(ValueError):
        network = ipaddress.ip_network(entry, strict=False)
        return is_address(host) and ipaddress.ip_address(host) in network
    name, wanted = split_authority(entry.lstrip("*."), port) or (normalise(entry), port)
    return entry == "*" or (wanted == port and name is not None and f".{host}".endswith(f".{name}"))
