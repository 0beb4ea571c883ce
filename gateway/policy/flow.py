"""Flow checks: who could have chosen a call's destinations, and where its content came from.

A destination is vouched for when the policy lists it, a person has approved it, or a field that no outsider can write
has named it. Having been seen somewhere never counts: an outsider writes the sender of a mail, and a model can decode
an address that was seen nowhere. Where it was first seen only goes on the card.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from holdgate.model.approvals import FLOW
from holdgate.model.records import Record
from holdgate.model.text import escape_controls, quote, shorten
from holdgate.model.values import Call, Json, Verdict, digest, strings_in
from holdgate.policy.arguments import Gap, items, lookup
from holdgate.policy.decision import Finding
from holdgate.policy.destinations import Destination
from holdgate.policy.profile import Argument, ToolProfile
from holdgate.policy.roles import Role
from holdgate.policy.templates import fill_template

MOST_DESTINATIONS = 1000  # in one call
UNKNOWN_PAGE = "(an unknown page)"  # stands for the site of a browser's page; nothing can vouch for it
_NOUNS = {Role.URL: "link", Role.EMAIL: "address"}


class Unvouched(NamedTuple):
    """A destination that nobody has vouched for."""

    destination: Destination
    is_named: bool  # by an argument; otherwise it is a link in the content
    subject: str = ""  # what an approval of it would be stored under
    outsiders: Sequence[Destination] = ()  # for a shared object, who can see it without being vouched for
    first_seen_in: Record | None = None
    is_site_listed: bool = False  # the policy lists other links on the same site
    is_managed: bool = False  # only a managed policy's list lacks it

    @property
    def allowlist(self) -> str:
        return "the managed policy's allowlist" if self.is_managed else "your allowlist"


@dataclass(frozen=True)
class Flow:
    unvouched: Sequence[Unvouched] = ()  # the first few
    more_unvouched: Sequence[Destination] = ()
    copied_from: Record | None = None  # the call whose untrusted result has a passage that the content repeats
    secret_from: Record | None = None  # the call whose result had a secret field that this call carries
    overflow: Record | None = None  # a call whose result was not all remembered, so this call may repeat it
    is_too_long: bool = False  # for its content to be checked
    remembered: Sequence[str] = ()  # digests of the destinations that an approval or a result vouched for


def flow_findings(flow: Flow) -> Iterator[Finding]:
    yield from map(_unvouched, flow.unvouched)
    if more := flow.more_unvouched:
        yield _ask(f"{len(more):,} more destinations or links are not on your allowlist.", digest(more))
    if flow.copied_from:
        yield _ask(f"Its content repeats a passage of untrusted text from {_named(flow.copied_from)}.", "copied")
    if flow.overflow:
        full = f"Holdgate could not remember all of the result of {_named(flow.overflow)}"
        yield _ask(f"{full}, so it cannot tell whether this call passes some of that text on.", "overflow")
    if flow.is_too_long:
        yield _ask("Its content is too long to be checked for links and untrusted text.", "long")
    if flow.secret_from:
        said = f"It carries a secret field from {_named(flow.secret_from)}"
        if flow.unvouched:
            stranger, allowlist = _spoken(flow.unvouched[0].destination), flow.unvouched[0].allowlist
            yield Finding(FLOW, Verdict.DENY, f"{said}, and {stranger} is not on {allowlist}.")
        else:
            yield _ask(f"{said}.", "secret")


def destinations_of(call: Call, profile: ToolProfile, schema: Json) -> list[Destination]:
    found = []
    for argument, value in given_destinations(call, profile, schema):
        whole = fill_template(argument.spelled, call.arguments) if argument.spelled else value
        found.append(Destination.of(argument.role, whole, call.server, argument.of))
    return list(dict.fromkeys(found))


def given_destinations(call: Call, profile: ToolProfile, schema: Json) -> Iterator[tuple[Argument, Any]]:
    """Each value as it was given, so they are cheap to count."""
    for name, argument in profile.arguments.items():
        for value in items(possible_values(call, name, schema)) if argument.role.is_destination else ():
            if value is not Gap.ABSENT and value not in (None, ""):
                yield argument, value


def content_of(call: Call, profile: ToolProfile, schema: Json) -> list[str]:
    return [*strings_in([possible_values(call, name, schema) for name in profile.with_role(Role.CONTENT)], keys=True)]


def possible_values(call: Call, name: str, schema: Json) -> list[Any]:
    """An argument's values. If a server might find a nested one where the gateway cannot, all that could hold it."""
    if Gap.UNCLEAR not in (values := lookup(call.arguments, name, schema)):
        return values
    start = name.partition(".")[0].casefold()
    return [{key: value for key, value in call.arguments.items() if key.partition(".")[0].casefold() == start}]


def _unvouched(each: Unvouched) -> Finding:
    destination, spoken, outsiders = each.destination, _spoken(each.destination), each.outsiders
    noun = _NOUNS.get(destination.kind, destination.kind)
    lead = f"It {'goes to' if each.is_named else 'contains'} {spoken}"
    if destination.value == UNKNOWN_PAGE:
        return _ask("The browser's page is blank, or Holdgate cannot tell which site it is on.", digest(destination))
    if not destination.is_clear:
        return _ask(f"{lead}, which is ambiguous: Holdgate cannot read it as exactly one {noun}.", digest(destination))
    if outsiders:
        others = f" and {len(outsiders) - 1:,} more" * (len(outsiders) > 1)
        reason = f"{lead}, which {quote(outsiders[0].value)}{others} can see. They are not on {each.allowlist}."
    elif destination.kind is Role.OBJECT:
        reason = f"{lead}, and Holdgate does not know who can see that."
    elif each.first_seen_in:
        reason = f"{_not_listed(each)} The {noun} came from {_named(each.first_seen_in)}."
    else:
        reason = f"{_not_listed(each)} Holdgate has no record of where the {noun} came from."
    return Finding(FLOW, Verdict.ASK, reason, key=each.subject, destination=spoken)


def _not_listed(each: Unvouched) -> str:
    """A card shows a call's own link in full, so naming its site is enough, unless part of that site is listed."""
    destination, spoken = each.destination, _spoken(each.destination)
    if not each.is_named:
        return f"It contains {spoken}, which is not on {each.allowlist}."
    if destination.kind is Role.URL and not each.is_site_listed:
        return f"{urlsplit(destination.value).netloc} is not on {each.allowlist}."
    return f"T{spoken[1:]} is not on {each.allowlist}."


def _spoken(destination: Destination) -> str:
    noun = destination.space.partition(" ")[2] or _NOUNS.get(destination.kind, destination.kind)
    ascii_only = "" if destination.value.isascii() else " (with letters that are not ASCII)"
    return f"the {noun} {quote(destination.value)}{ascii_only}"


def _named(source: Record) -> str:
    what = f"{shorten(source.summary, 120)}; " if source.summary else ""
    return f"{escape_controls(shorten(source.call.label, 100))} ({what}call {source.id})"


def _ask(reason: str, key: str) -> Finding:
    return Finding(FLOW, Verdict.ASK, reason, key=key)
