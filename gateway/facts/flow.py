"""Tracing a call's destinations and content. `policy/flow.py` says what follows from that."""

from collections.abc import Callable, Sequence

from holdgate.config.server import Server
from holdgate.facts.links import at_most, links_in, links_within
from holdgate.facts.taint import MOST_TEXT, Taint, without_files
from holdgate.model import digests
from holdgate.model.values import Call, Json, Kind, Principal, strings_in
from holdgate.policy.classify import Classification
from holdgate.policy.destinations import Destination, DestinationSettings, host_and_port
from holdgate.policy.flow import Flow, Unvouched, content_of, destinations_of
from holdgate.policy.roles import Role

_LISTED = 10


class FlowTracer:
    def __init__(
        self, server: Server, lists: Sequence[DestinationSettings], taint: Taint, principal: Principal
    ) -> None:
        self._server = server
        self._lists = lists
        self._taint = taint
        self._principal = principal
        self._remembered: list[str] = []

    def trace(self, call: Call, known: Classification, schema: Json, stays_here: Callable[[], bool]) -> Flow:
        """Each link in the content counts as a destination. Content that stays on this machine is not searched."""
        profile = known.profile
        assert profile
        named = [*destinations_of(call, profile, schema), *(Destination.of(*each, call.server) for each in known.found)]
        urls = [each.value for each in named if each.kind is Role.URL]
        texts = content_of(call, profile, schema)
        if texts and not named and stays_here():
            texts = []
        if is_too_long := sum(map(len, without_files(texts))) > MOST_TEXT:
            texts = []
        urls += (links := [*at_most(link for text in texts for link in links_in(text))])
        links += at_most(link for url in urls for link in links_within(url))
        linked = (_destination_of(link) for link in dict.fromkeys(links))
        strangers = [each for each in dict.fromkeys([*named, *linked]) if not self.is_vouched(each)]
        sent = [call.name, call.arguments] if call.kind is Kind.RESOURCE else call.arguments
        passage = self._taint.source_of_passage(self._principal, texts)
        secret = self._taint.source_of_secret(self._principal, "\n".join(strings_in(sent, keys=True)))
        return Flow(
            unvouched=[self.describe(each, is_named=each in named) for each in strangers[:_LISTED]],
            more_unvouched=strangers[_LISTED:],
            copied_from=passage.record if passage and not passage.is_overflow else None,
            secret_from=secret.record if secret and not secret.is_overflow else None,
            overflow=next((each.record for each in (passage, secret) if each and each.is_overflow), None),
            is_too_long=is_too_long,
            remembered=self._remembered,
        )

    def is_vouched(self, destination: Destination) -> bool:
        if not destination.is_clear:
            return False
        if self._lists and all(each.lists(destination) for each in self._lists):
            return True
        target = host_and_port(destination.value) if destination.kind is Role.URL else None
        if target and self._server.listed_hosts.covers(*target):
            return True
        outsiders = self._outsiders(destination)
        is_known = outsiders == [] or self._taint.is_approved(self._subject(destination, outsiders))
        if is_known := is_known or self._taint.was_typed(self._principal, destination):
            self._remembered.append(digests.short_destination(destination))
        return is_known

    def _outsiders(self, destination: Destination) -> list[Destination] | None:
        audience = self._taint.audience(self._principal, destination)
        return audience and [each for each in audience if each.kind is Role.OBJECT or not self.is_vouched(each)]

    def _subject(self, destination: Destination, outsiders: list[Destination] | None) -> str:
        return digests.destination_subject(self._principal, self._server.scope, destination, outsiders or ())

    def describe(self, destination: Destination, *, is_named: bool) -> Unvouched:
        if not destination.is_clear:
            return Unvouched(destination, is_named)
        outsiders = self._outsiders(destination)
        is_plain = not outsiders and destination.kind is not Role.OBJECT
        source = self._taint.source_of_name(self._principal, destination.value) if is_plain else None
        subject = self._subject(destination, outsiders)
        is_site_listed = any(each.lists_site_of(destination) for each in self._lists)
        lacking = [each for each in self._lists if not all(map(each.lists, outsiders or [destination]))]
        is_managed = bool(lacking) and all(each.is_managed for each in lacking)
        return Unvouched(destination, is_named, subject, outsiders or (), source, is_site_listed, is_managed)


def _destination_of(link: str) -> Destination:
    is_address = link[:7].lower() == "mailto:"
    return Destination.of(Role.EMAIL if is_address else Role.URL, link[7:] if is_address else link, "")
