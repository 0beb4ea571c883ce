"""The JSON under which holds, cards and grants are stored.

The keys here are the stored format. The classes' fields can be renamed freely, and these keys cannot.
"""

import re
from dataclasses import replace

from holdgate.adapters import numbers
from holdgate.model.approvals import ApprovalRequest, Card, GrantScope, Highlights, Quorum
from holdgate.model.values import Json, to_json
from holdgate.model.walls import Opening, Wall


def decode_card(stored: Json) -> Card:
    """The reverse of `Card.as_json`."""
    keys = ("action", "scope", "impact", "why", "alternatives", "undo", "diff", "claims")
    card = Card(*(stored[key] for key in keys))
    return replace(card, **{key: stored[key] for key in Card.OPTIONAL if key in stored})


def encode_scope(scope: GrantScope) -> Json:
    return {
        "subject": scope.subject,
        "asks": scope.asks,
        "folders": scope.folders,
        "exactly": scope.exactly,
        "at_most": scope.at_most,
        "names": scope.names,
        "tool": scope.tool,
        "group": scope.group,
        "destination": scope.destination,
    } | {key: text for key, text in (("always", scope.always), ("words", scope.words)) if text}


def decode_scope(stored: Json) -> GrantScope:
    keys = ("subject", "asks", "folders", "exactly", "at_most", "names", "tool", "group", "destination")
    scope = GrantScope(*(stored[key] for key in keys))
    return replace(scope, always=stored.get("always", ""), words=stored.get("words", ""))


def encode_request(request: ApprovalRequest) -> str:
    quorum, highlights = request.quorum, request.highlights
    stored: Json = {
        "binding": request.digest,
        "card": request.card.as_json(),
        "targets": request.targets,
        "reach": request.grant_scope and encode_scope(request.grant_scope),
        "definition": request.definition,
        "asks": request.asks,
        "quorum": {"among": quorum.among, "people": quorum.people, "self_approval": quorum.self_approval},
        "vouches": request.destinations,
        "highlights": [highlights.impact, highlights.links, highlights.arguments],
    }
    if request.walls:
        stored["walls"] = [[wall.said, wall.opening, wall.obstacle, wall.is_sure] for wall in request.walls]
    if request.always:
        stored["always"] = list(map(encode_scope, request.always))
    if request.is_card_whole:
        stored["card_whole"] = True
    if request.is_always_whole:
        stored["always_whole"] = True
    return to_json(stored)


def decode_request(text: str) -> ApprovalRequest:
    stored = numbers.loads(text)
    quorum, card = stored["quorum"], decode_card(stored["card"])
    return ApprovalRequest(
        digest=stored["binding"],
        card=card,
        targets=stored["targets"],
        grant_scope=stored["reach"] and decode_scope(stored["reach"]),
        definition=stored["definition"],
        asks=stored["asks"],
        quorum=Quorum(quorum["among"], quorum["people"], quorum["self_approval"]),
        destinations=stored["vouches"],
        walls=[Wall(said, opening and Opening(*opening), *rest) for said, opening, *rest in stored.get("walls", ())],
        always=list(map(decode_scope, stored.get("always", ()))),
        is_card_whole=stored.get("card_whole", False),
        is_always_whole=stored.get("always_whole", False),
        highlights=Highlights(*stored["highlights"]) if "highlights" in stored else _highlights_in(card),
    )


def _highlights_in(card: Card) -> Highlights:
    """Version 0.1.0 stored only the card, so these come from the words that it wrote."""
    links = (line.rpartition(", which leads to ") for line in card.scope)
    names = [re.split("[ :]", line)[0] for line in card.scope]
    return Highlights(links=[real.removesuffix(".") for _, found, real in links if found], arguments=names)
