"""A company's proxy and CAs, from an entry's variables or this shell's, as `outbound` blocks of the policy."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import unquote

from holdgate.adapters.clients.errors import Unsupported
from holdgate.admin.onboarding.tilde import with_tilde
from holdgate.admin.onboarding.variables import Translator, is_a_word, unused
from holdgate.config import outbound
from holdgate.config.environment import expand
from holdgate.config.outbound import PROXY_KEYS
from holdgate.credentials.references import fill
from holdgate.model.values import Json
from holdgate.sandbox.egress.route import Proxy


@dataclass
class Shell:
    """A desktop client passes none of these variables on, so they go in the policy."""

    block: Json = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict, repr=False)  # the secrets to store
    notes: list[str] = field(default_factory=list)


def from_shell(variables: Mapping[str, str], taken: Collection[str], can_store: Callable[[], bool]) -> Shell:
    found, shell = outbound.of_the_gateway(variables), Shell()
    for key in PROXY_KEYS:
        if (url := getattr(found, key)) and not (proxy := Proxy.parse(url)).problem:
            shell.block[key] = proxy.url
            if proxy.login and can_store():
                shell.block[key] = _with_login(shell, proxy, _with_scheme(url), taken)
            elif proxy.login:
                fix = "Run this at a terminal to use a vault, or start your client from this shell."
                shell.notes = [f"There is no keyring here for the proxy's login, so it is not kept. {fix}"]
    if shell.block and found.no_proxy:
        shell.block["no_proxy"] = found.no_proxy
    if files := outbound.ca_files_of([found]):
        shell.block["ca_files"] = [*map(with_tilde, files)]
    if said := ", and ".join(in_words(shell.block, partial(fill, values=shell.values))):
        shell.notes.insert(0, f"As in this shell, every server {said}. No server gets a proxy's login.")
    if not shell.block.keys() & PROXY_KEYS and any(outbound.is_socks(*each) for each in variables.items()):
        shell.notes.append("This shell has a SOCKS proxy, which Holdgate does not use. It needs an HTTP proxy.")
    return shell


def from_entry(env: Mapping[str, str], texts: Translator, folder: str) -> Json:
    """`folder` is where a relative path starts. Raises `Unsupported`."""
    found, block = outbound.from_variables(env), dict[str, object]()
    if not (found.https_proxy or found.http_proxy) and any(outbound.is_socks(*each) for each in env.items()):
        raise Unsupported("It uses a SOCKS proxy, and Holdgate can use only an HTTP proxy.")
    for key in PROXY_KEYS:
        if (url := getattr(found, key)) is not None:
            block[key] = texts.text(_with_scheme(url) if "@" in url else url, key)
    if found.no_proxy is not None:
        block["no_proxy"] = [*map(texts.text, found.no_proxy)]
    if files := [texts.text(file, "ca_file") for file in found.ca_files]:
        block["ca_files"] = [file if file[:1] == "$" else with_tilde(expand(file, folder)) for file in files]
    return block


def in_words(block: Json, filled: Callable[[str], str]) -> Iterator[str]:
    urls = (filled(block[key]) for key in PROXY_KEYS if block.get(key))
    if proxies := dict.fromkeys(proxy.authority for proxy in map(Proxy.parse, urls) if not proxy.problem):
        yield f"connects through the proxy {' and '.join(proxies)}"
    if files := block.get("ca_files"):
        yield f"also trusts the CAs in {', '.join(files)}"


def _with_scheme(url: str) -> str:
    return url if "://" in url else f"http://{url}"


def _with_login(shell: Shell, proxy: Proxy, url: str, taken: Collection[str]) -> str:
    """The password becomes a secret. If that is a plain word, which would be redacted everywhere, the address does."""
    user, _, password = url.partition("://")[2].rpartition("@")[0].partition(":")
    is_whole = not password or is_a_word(password) or "$" in user
    value = url if is_whole else unquote(password)
    same = (name for name, each in shell.values.items() if each == value)
    name = next(same, None) or unused("proxy-login", {*taken, *shell.values})
    shell.values[name], reference = value, f"${{secret:{name}}}"
    return reference if is_whole else proxy.url.replace("://", f"://{user}:{reference}@")
