"""The `outbound` block: a company's proxy and CAs. The usual variables say the same, and are read into such a block."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, StrictBool

from holdgate.credentials.errors import SecretError
from holdgate.credentials.references import REFERENCE
from holdgate.model.settings import OneOrMany, Settings, Text
from holdgate.sandbox.egress import roots
from holdgate.sandbox.egress.route import Proxy, Route

PROXY_KEYS = ("https_proxy", "http_proxy")

_CA_VARIABLES = (*roots.VARIABLES, "SSL_CERT_DIR")
_OTHER_SCHEME = re.compile(r"\s*(?!https?:)\w+://", re.IGNORECASE)


def _proxy_url(url: str) -> str:
    if url and "${" not in url and Proxy.parse(url).problem:
        raise ValueError("must be an HTTP proxy, such as http://proxy.example:3128, or an empty string for no proxy")
    return url


class OutboundSettings(Settings):
    https_proxy: Annotated[Text, AfterValidator(_proxy_url)] | None = None
    """The proxy for HTTPS, or `""` for none. Default: `HTTPS_PROXY` or `ALL_PROXY`."""
    http_proxy: Annotated[Text, AfterValidator(_proxy_url)] | None = None
    """The proxy for plain HTTP. Default: `HTTP_PROXY` or `ALL_PROXY`."""
    no_proxy: Annotated[list[Text] | None, OneOrMany] = None
    """Hosts that are reached directly: a name with its subdomains, `name:port` or a range. Default: `NO_PROXY`."""
    ca_files: Annotated[list[Text], OneOrMany] = []
    """PEM files, or folders of them, to trust besides the system's. Default: `SSL_CERT_FILE` and its like."""
    proxy_resolves: StrictBool | None = None
    """`true` trusts the proxy to refuse private addresses."""

    @property
    def secrets(self) -> set[str]:
        return set(REFERENCE.findall(f"{self.https_proxy} {self.http_proxy}"))

    def resolved(self, fill: Callable[[str], str], paths: Callable[[list[str]], list[str]]) -> "OutboundSettings":
        """With its variables filled in and its paths absolute. A variable that is not set says nothing."""
        proxies = {key: text and (fill(text) or None) for key in PROXY_KEYS if (text := getattr(self, key))}
        no_proxy = self.no_proxy and ([*filter(None, map(fill, self.no_proxy))] or None)
        files = paths([*filter(None, map(fill, self.ca_files))])
        return self.model_copy(update=proxies | {"no_proxy": no_proxy, "ca_files": files})


def is_socks(name: str, value: str) -> bool:
    return name.lower() in (*PROXY_KEYS, "all_proxy") and bool(_OTHER_SCHEME.match(value))


def without_outbound(variables: Mapping[str, str]) -> dict[str, str]:
    """The variables that `from_variables` does not take."""
    names = (*PROXY_KEYS, "all_proxy", "no_proxy")
    return {
        name: value
        for name, value in variables.items()
        if is_socks(name, value) or not (name.lower() in names or name in _CA_VARIABLES)
    }


def from_variables(variables: Mapping[str, str]) -> OutboundSettings:
    def value_of(*names: str) -> str | None:
        spellings = (each for name in names for each in (name, name.upper()))
        values = [variables[each] for each in spellings if each in variables and not is_socks(each, variables[each])]
        return next(filter(None, values), "" if values else None)

    no_proxy = value_of("no_proxy")
    return OutboundSettings.model_construct(
        https_proxy=value_of("https_proxy", "all_proxy"),
        http_proxy=value_of("http_proxy", "all_proxy"),
        no_proxy=None if no_proxy is None else _entries([no_proxy]),
        ca_files=list(dict.fromkeys(filter(None, map(variables.get, _CA_VARIABLES)))),
    )


def of_the_gateway(variables: Mapping[str, str]) -> OutboundSettings:
    """Only the policy may name a secret."""
    found = from_variables({name: value for name, value in variables.items() if "${secret:" not in value})
    return found.model_copy(update={"ca_files": [*filter(os.path.isabs, found.ca_files)]})


def ca_files_of(layers: Iterable[OutboundSettings]) -> list[str]:
    return [*dict.fromkeys(file for layer in layers for file in layer.ca_files if not roots.is_the_systems(file))]


def route_of(layers: list[OutboundSettings], with_secrets: Callable[[str], str]) -> Route:
    """Each key comes from the first layer that has it, and the CAs of all are trusted. The last is the gateway's."""

    def values(key: str) -> list[object]:
        return [value for layer in layers if (value := getattr(layer, key)) is not None]

    def proxy(key: str) -> Proxy | None:
        if not (url := str(next(iter(values(key)), ""))):
            return None
        try:
            chosen = Proxy.parse(with_secrets(url))
        except SecretError as error:
            return Proxy(problem=str(error).rstrip("."))
        in_variables = (Proxy.parse(getattr(layers[-1], each) or "") for each in PROXY_KEYS)
        logins = (each.login for each in (chosen, *in_variables) if each.url == chosen.url)
        return replace(chosen, login=next(filter(None, logins), ""))

    no_proxy = next((layer.no_proxy for layer in layers if layer.no_proxy is not None), [])
    resolves = values("proxy_resolves")[:1] == [True]
    return Route(
        proxy("https_proxy"), proxy("http_proxy"), (*_entries(no_proxy),), resolves, roots.read(ca_files_of(layers))
    )


def _entries(texts: list[str]) -> list[str]:
    return re.findall(r"(?:\$\{[^}]*\}|[^\s,;])+", " ".join(texts))
