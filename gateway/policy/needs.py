"""What a profile says that its server needs. Only `init` acts on it, by writing it into the policy for all to see."""

import re
from collections.abc import Container, Iterator
from typing import Annotated, Literal

from pydantic import AfterValidator, StrictBool

from holdgate.model.settings import AnyCase, OneOrMany, OrEmpty, Settings, Text
from holdgate.sandbox.egress.hosts import PUBLIC, HostRule
from holdgate.sandbox.settings import Network, Paths

Words = Annotated[list[Text], OneOrMany]


def _host_or_setting(entry: str) -> str:
    if not re.fullmatch(r"\$[\w-]+", entry) and HostRule.parse(entry).host == PUBLIC:
        raise ValueError("cannot be `public`, which would send the secret to anyone")
    return entry


# `$JIRA_URL` or `$--host` stands for the host that the entry gives in that variable or option.
SecretHosts = Annotated[list[Annotated[str, AfterValidator(_host_or_setting)]], OneOrMany]


class Need(Settings):
    """A setting, here, is one of an entry's variables (`API_URL`) or options (`--api-url`)."""

    secrets: Annotated[dict[str, SecretHosts], OrEmpty] = {}
    """For each variable or option with a secret, the hosts that may get it. With no host, the server gets it."""
    project: Annotated[Literal["read", "write"] | None, AnyCase] = None
    """Grants the open project, and starts the server there."""
    folder: str = ""
    """With `project`: where the server starts, and may write, when no project is open."""
    read: Paths = []
    """For `sandbox.read`. A path that does not exist is left out."""
    write: Paths = []
    """For `sandbox.write`."""
    code: Paths = []
    """For `sandbox.code`. A path that does not exist is left out."""
    network: Network = []
    """For `sandbox.network`, besides the profile's `hosts`."""
    listen: Annotated[list[int], OneOrMany] = []
    """For `sandbox.listen`."""
    unix_sockets: StrictBool = False
    """For `sandbox.unix_sockets`."""
    home: Annotated[Literal["fresh", "keep"] | None, AnyCase] = None
    """For `sandbox.home`."""
    install_scripts: StrictBool = False
    """For `sandbox.install_scripts`."""
    install_network: Network = []
    """For `sandbox.install_network`."""
    arguments: Words = []
    """Options, each followed by its values, that are added to the command unless it has them."""
    env: Annotated[dict[str, Text], OrEmpty] = {}
    """Variables that are set unless the client's entry has them."""
    finds: Annotated[dict[str, Words], OrEmpty] = {}
    """For each option or variable that the entry lacks, programs to look for. It gets the first one found."""
    unconfined: str = ""
    """Why no sandbox can hold the server. It completes "It cannot be sandboxed, as ..."."""
    note: str = ""
    """One sentence for `init` to show."""


class ConditionalNeed(Need):
    given: Words = []
    """Applies only if the client's entry has one of these variables or options."""
    unless: Words = []
    """Applies only if the entry has none of these. The word `path` stands for any path among its arguments."""


class Needs(Need):
    paths: Annotated[Literal["folders", "data", "read"] | None, AnyCase] = None
    """What the paths in the client's entry are: `folders` to work in, `data` files to keep, or only to `read`."""
    roots: StrictBool = False
    """`true` if the server works on the folders that its client offers as roots."""
    cases: Annotated[list[ConditionalNeed], OneOrMany] = []
    """More needs, for some entries only."""

    def of_entry(self, settings: Container[str]) -> Iterator[Need]:
        yield self
        for case in self.cases:
            is_given = not case.given or any(name in settings for name in case.given)
            if is_given and not any(name in settings for name in case.unless):
                yield case
