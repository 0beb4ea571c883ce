"""Where data can go: the one spelling of each destination, and the operator's list of them.

A value has a spelling only if every reader would take it for the same one place. Nothing vouches for any other.
"""

import re
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import AfterValidator

from holdgate.model.settings import OneOrMany, Settings, Text
from holdgate.policy import patterns
from holdgate.policy.roles import Role
from holdgate.sandbox.egress import hosts

ANY = "*"
_LONGEST = 4096
_PORTS = {"http": 80, "https": 443}
_URL = re.compile(r"(?P<scheme>https?)://(?P<authority>[^/?#]+)(?P<path>[^?#]*)(?P<rest>.*)", re.ASCII | re.IGNORECASE)
_CLIMBS = re.compile(r"(?:/|%2f|%5c)(?:\.|%2e|%252e){2}(?:$|[/;%])", re.IGNORECASE)
_MAILBOX = re.compile(r"[\w+'=-]+(?:\.[\w+'=-]+)*", re.ASCII)  # with % or !, some servers relay it
_IBAN = re.compile(r"[a-z]{2}\d{2}[a-z\d]{11,30}", re.ASCII | re.IGNORECASE)
_ONE_NAME = re.compile(r"(?!.*\.\.)[\w.@#:+=/-]+", re.ASCII)


class Destination(NamedTuple):
    kind: Role
    value: str
    is_clear: bool
    space: str = ""  # a user, channel or object means something only on one server

    @staticmethod
    def of(kind: Role, value: Any, server: str, sort: str = "") -> "Destination":
        clear = spelling(kind, str(value)) if type(value) in (str, int) else None
        space = "" if kind in (Role.URL, Role.EMAIL, Role.ACCOUNT) else f"{server} {sort}"
        return Destination(kind, clear or str(value), clear is not None, space)


def spelling(kind: Role, text: str) -> str | None:
    """Letter case is ignored only where a standard says so: in a scheme, a host and an IBAN."""
    if not (0 < len(text := text.strip(" ")) <= _LONGEST and text.isprintable()):
        return None
    if kind is Role.URL:
        return _url(text)
    if kind is Role.EMAIL:
        mailbox, _, domain = text.rpartition("@")
        host = hosts.normalise(domain)
        return f"{mailbox}@{host}" if host and _MAILBOX.fullmatch(mailbox) and not hosts.is_address(host) else None
    compact = text.replace(" ", "")
    return compact.upper() if kind is Role.ACCOUNT and _IBAN.fullmatch(compact) else text


def host_and_port(url: str) -> tuple[str, int] | None:
    found = _URL.match(url)
    return hosts.split_authority(found["authority"], _PORTS[found["scheme"].lower()]) if found else None


def _url(text: str) -> str | None:
    found, target = _URL.fullmatch(text), host_and_port(text)
    if not (found and target) or "\\" in text or " " in text or _CLIMBS.search(found["path"]):
        return None
    scheme, (host, port) = found["scheme"].lower(), target
    authority = (f"[{host}]" if ":" in host else host) + ("" if port == _PORTS[scheme] else f":{port}")
    return f"{scheme}://{authority}{found['path'] or '/'}{found['rest']}"


def _site(pattern: str) -> list[str]:
    """As globs. In a host, `*` stands only for whole labels, or `*corp.example` would cover `evilcorp.example`."""
    if pattern == ANY:
        return [ANY]
    scheme, _, rest = pattern.partition("://") if "://" in pattern else ("", "", pattern)
    authority, _, path = rest.partition("/")
    labels, _, host = authority.rpartition("*.")
    sites = [_url(f"{each}://{host}") for each in ([scheme] if scheme else _PORTS)]
    if labels or None in sites or re.search("[?#]", host):
        raise ValueError("must be a site such as https://docs.example.com/**; a host can have only `*.` at its start")
    below = "*." if authority != host else ""
    globs = [str(site).replace("[", r"\[").replace("://", f"://{below}") + (path or "**") for site in sites]
    return [glob for glob in globs if patterns.glob(glob, paths=True)]


def _address(pattern: str) -> list[str]:
    mailbox, _, domain = pattern.rpartition("@")
    host = hosts.normalise(domain.removeprefix("*."))
    if pattern != ANY and not (host and _MAILBOX.fullmatch(mailbox.replace("*", "x"))):
        raise ValueError('must be one address, or a pattern such as "*@example.com" or "*@*.example.com"')
    below = "*." * domain.startswith("*.")
    return [ANY] if pattern == ANY else [f"{each}@{below}{host}" for each in {mailbox, mailbox.lower()}]


def _checked(to_globs: Any) -> AfterValidator:
    return AfterValidator(lambda pattern: to_globs(pattern) and pattern)


class DestinationSettings(Settings):
    url: Annotated[list[Annotated[Text, _checked(_site)]], OneOrMany] = []
    """Sites, with or without a path, such as `example.com` or `https://wiki.corp.example/team/**`."""
    email: Annotated[list[Annotated[Text, _checked(_address)]], OneOrMany] = []
    """Mail addresses, such as `"*@corp.example"`."""
    account: Annotated[list[Text], OneOrMany] = []
    """Account numbers, such as an IBAN."""
    user: Annotated[list[Text], OneOrMany] = []
    """Users' names or ids in a service."""
    channel: Annotated[list[Text], OneOrMany] = []
    """Chat channels' names or ids."""
    object: Annotated[list[Text], OneOrMany] = []
    """Anything else that receives data, such as the repositories `acme/*`."""

    is_managed: ClassVar[bool] = False

    def lists(self, destination: Destination) -> bool:
        kind, value = destination.kind, destination.value
        exact, globs = self._entries[kind]
        if not destination.is_clear or value in exact or ANY in exact:
            return destination.is_clear
        is_one = kind in (Role.URL, Role.EMAIL) or bool(_ONE_NAME.fullmatch(value))
        return is_one and any(glob.found_in(value) for glob in globs)

    def lists_site_of(self, destination: Destination) -> bool:
        """Whether an entry names a link's site, if only for other paths or for the other scheme."""
        return destination.kind is Role.URL and self._whole_sites.lists(destination)

    @cached_property
    def _whole_sites(self) -> "DestinationSettings":
        return DestinationSettings.model_construct(
            url=[each.split("://", 1)[-1].partition("/")[0] for each in self.url]
        )

    @cached_property
    def _entries(self) -> dict[Role, tuple[set[str], list[patterns.Pattern]]]:
        entries = {}
        for kind in (each for each in Role if each.is_destination):
            written: list[str] = getattr(self, kind)
            to_globs = {Role.URL: _site, Role.EMAIL: _address}.get(kind)
            globs = [
                glob for each in written for glob in (to_globs(each) if to_globs else [spelling(kind, each) or ""])
            ]
            wild = [re.sub(r"[?{]", r"\\\g<0>", glob) for glob in globs if "*" in glob]  # `*` is the only wildcard
            entries[kind] = {glob.replace(r"\[", "[") for glob in globs}, [patterns.glob(g, paths=True) for g in wild]
        return entries


class ManagedDestinations(DestinationSettings):
    """The list of a managed policy, which its user cannot add to."""

    is_managed: ClassVar[bool] = True
