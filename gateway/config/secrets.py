"""The `secrets` block, and how servers refer to it."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, StrictBool, model_validator

from holdgate.config.document import Place
from holdgate.config.environment import expand
from holdgate.credentials.references import REFERENCE
from holdgate.credentials.settings import SourceSettings
from holdgate.model.settings import OneOrMany
from holdgate.model.text import did_you_mean, quote
from holdgate.model.urls import host_and_port, is_private
from holdgate.sandbox import programs
from holdgate.sandbox.egress.broker import RequestRule
from holdgate.sandbox.egress.hosts import PUBLIC, HostRule, Hosts
from holdgate.sandbox.settings import Network


def _request_rule(entry: str) -> str:
    RequestRule.parse(entry)
    return entry


class SecretSettings(SourceSettings):
    hosts: Network = []
    """The server gets a placeholder, and the gateway puts the real value into requests to these hosts."""
    requests: Annotated[list[Annotated[str, AfterValidator(_request_rule)]] | None, OneOrMany] = None
    """Narrows the requests that get the value, such as `POST /issues/*/comments`. Default: every request."""
    expose: StrictBool = False
    """Gives the server the value itself. Database passwords, gRPC and signed requests need this."""
    per: Literal["person"] | None = None
    """Gives each person, or each group, a value of their own."""

    @model_validator(mode="before")
    @classmethod
    def _not_a_value(cls, value: Any) -> Any:
        if isinstance(value, str) or (isinstance(value, dict) and "value" in value):
            raise ValueError("must not contain the value itself. Remove it, and run `holdgate secret set`")
        return {} if value is None else value

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.hosts and self.expose:
            raise ValueError("can have hosts or `expose: true`, but not both")
        if self.per and (self.env or self.command):
            raise ValueError("is per person, so its values must be stored, or be in a folder named by `file`")
        if self.requests is not None and not self.hosts:
            raise ValueError("has requests, which narrow what it may do on its hosts, but no hosts")
        if any(rule.host == PUBLIC for rule in Hosts(self.hosts).rules):
            raise ValueError("cannot have the host `public`, which would send it to anyone")
        return self

    def at(self, base: str) -> Self:
        """With its paths made absolute."""
        file = self.file and expand(self.file, base)
        words = [expand(word, base) if word.startswith("~/") else word for word in self.command or ()]
        return self.model_copy(update={"file": file, "command": self.command and programs.anchored(words, base)})


def remote_problems(
    url: str, texts: Mapping[Place, str], secrets: Mapping[str, SecretSettings]
) -> Iterator[tuple[Place, str]]:
    """A remote server's secrets need no entry, as the gateway attaches them. An entry's limits still apply."""
    target = HostRule.parse(host_and_port(url))
    for place, text in texts.items():
        for name in REFERENCE.findall(text):
            if not is_private(url):
                yield place, f'the secret "{name}" would travel unencrypted. Use an https:// address.'
            elif secrets[name].requests is not None:
                yield place, f'the secret "{name}" has `requests`, which cannot narrow what a remote server does.'
            elif secrets[name].hosts and not Hosts(secrets[name].hosts).overlaps(target) and "auth" not in place[2:3]:
                yield place, f'the secret "{name}" is for {", ".join(secrets[name].hosts)}, not {host_and_port(url)}.'


def reference_problems(
    texts: Mapping[Place, str], secrets: Mapping[str, SecretSettings], confined: bool
) -> Iterator[tuple[Place, str]]:
    for place, text in texts.items():
        for name in REFERENCE.findall(text):
            if name not in secrets:
                yield place, f"there is no secret {quote(name)} under `secrets`.{did_you_mean(name, secrets)}"
            elif not (secrets[name].hosts or secrets[name].expose):
                choice = "`hosts`, so that the server gets a placeholder, or `expose: true`"
                yield ("secrets", name), f'the secret "{name}" is used by a server, so it needs {choice}.'
            elif secrets[name].hosts and not confined:
                fix = "Remove `sandbox: none`, or use `expose: true`."
                yield place, f'"{name}" has `hosts`, which works only for a server in a sandbox. {fix}'
