"""A server that drives a browser: how its profile says to ask which page is open, and how that answer is read.

The answer has text that a page chose, such as its title. That text can make the site unknown, and never another site.
"""

import re
from collections.abc import Iterable
from typing import Annotated, NamedTuple

from pydantic import JsonValue

from holdgate.model.settings import OneOrMany, Settings
from holdgate.model.urls import is_loopback
from holdgate.model.values import Json, get_object
from holdgate.policy import patterns
from holdgate.policy.destinations import host_and_port, spelling
from holdgate.policy.matchers import Regex
from holdgate.policy.roles import Role
from holdgate.sandbox.egress.hosts import LOCALHOST

_SCHEMES = "https?|data|blob|about|file|filesystem|javascript|view-source|devtools|chrome[a-z-]{0,20}"
# Wherever a page's own address could start on its line. Only the scheme and host of each are taken.
_ADDRESS = re.compile(rf"(?:\(|^\d+: )((?:{_SCHEMES}):(?://[^/?#\s]{{0,300}}/)?)")
_ORIGIN = re.compile(r"https?://[^/?#]+", re.IGNORECASE)
_LONGEST_LINE = 100_000


class Page(NamedTuple):
    """What the browser said of the page that a call is for."""

    site: str = ""  # its origin, such as http://localhost:3000/; empty if that is unknown
    url: str = ""

    @property
    def is_local(self) -> bool:
        return bool(self.site) and is_local_site(self.site)


class PageList(Settings):
    """A read tool that lists the open pages, one on each line."""

    tool: str
    """The tool to call."""
    arguments: dict[str, JsonValue] = {}
    """Its arguments."""
    current: Regex
    """An RE2 expression that is found in the line of the page that calls go to, whatever its title."""
    url: Regex
    """An RE2 expression whose first group is the address on such a line."""
    by: str | None = None
    """The argument with which a call names another page, by its number."""
    numbered: Regex = r"^(\d+): "
    """An RE2 expression whose first group is a line's number."""


class Opener(Settings):
    tool: str
    """The tool to call."""
    argument: str
    """The argument that takes the address."""
    arguments: dict[str, JsonValue] = {}
    """Its other arguments."""


class Browser(Settings):
    pages: PageList
    """The read that lists the open pages, one on each line."""
    opens: Opener | None = None
    """The call that loads an address, which brings a local app's page back after a restart."""
    personal: Annotated[list[str], OneOrMany] = []
    """Options and variables with which the browser may have a person's sign-ins."""

    def page_in(self, listing: str, arguments: Json, schema: Json) -> Page:
        """A dialog's text can add lines, but cannot remove the true one. So all that claim to be it have to agree."""
        pages, lines = self.pages, listing.split("\n")
        if pages.by and pages.by in arguments and (not schema or pages.by in get_object(schema, "properties")):
            number, wanted = patterns.regex(pages.numbered), str(arguments[pages.by])
            lines = [line for line in lines if number.group_in(line) == wanted]
        else:
            lines = [*filter(patterns.regex(pages.current).found_in, lines)]
        found = {self._page_on(line) for line in lines}
        return found.pop() if len(found) == 1 else Page()

    def personal_setting(self, words: Iterable[str]) -> str | None:
        """The first such setting among a command's words and variables. `--userDataDir` is `--user-data-dir`."""
        wanted = set(map(_plain, self.personal))
        parts = (part for word in words for part in re.split(r"[=\s'\"]+", word))
        return next((part for part in parts if _plain(part) in wanted), None)

    def _page_on(self, line: str) -> Page:
        """A title can imitate an address, and an address a title. So every address on the line has to agree too."""
        if len(line) > _LONGEST_LINE:
            return Page()
        site = site_of(url := patterns.regex(self.pages.url).group_in(line) or "")
        return Page(site, url) if site and all(site_of(each) == site for each in _ADDRESS.findall(line)) else Page()


def site_of(url: str) -> str:
    """The origin of a web address in its one spelling, so 127.0.0.1 is localhost. Empty for anything else."""
    found = _ORIGIN.match(url)
    return (found and spelling(Role.URL, f"{found[0]}/")) or ""


def is_local_site(site: str) -> bool:
    host, _ = host_and_port(site) or ("", 0)
    return host == LOCALHOST or is_loopback(host)


def _plain(setting: str) -> str:
    return "-" + setting.replace("-", "").lower() if setting.startswith("-") else setting
