"""A person opens a wall: with `holdgate allow`, or while approving a call that would run into it."""

from collections.abc import Iterator, Sequence

from holdgate.approvals.reviewers import Reviewer, require_person
from holdgate.config.environment import current_person
from holdgate.config.snapshot import ConfigSnapshot
from holdgate.config.team import NotPermitted
from holdgate.config.widening import Vet, Widening
from holdgate.facts.walls import walls_of
from holdgate.model.approvals import ApprovalRequest
from holdgate.model.definition import Definition
from holdgate.model.errors import HoldgateError
from holdgate.model.values import Call, Json
from holdgate.model.walls import Opening, Wall
from holdgate.policy.classify import classify
from holdgate.store.database import Database
from holdgate.system.paths.disk import DISK


def prepare(config: ConfigSnapshot, server: str, openings: Sequence[Opening], by: Reviewer, vet: Vet) -> Widening:
    """Only the operator, who could edit the policy file anyway, may have it edited."""
    require_person(config.settings.approvals, by)
    if by.person != current_person():
        raise NotPermitted("Only the gateway's operator can widen a sandbox. Nothing was changed.")
    return Widening(config, config.server(server), openings, vet)


def carry_out(db: Database, widening: Widening, by: Reviewer, call_id: str | None = None) -> None:
    """The caller holds a transaction, so the ledger has the change only if the file does."""
    if not widening.openings:
        return
    said = f"{by.person} let {widening.server} {'; '.join(each.in_words for each in widening.openings)}."
    detail: Json = {"server": widening.server, "policy": str(widening.path), "outcome": said}
    detail |= {"openings": [list(each) for each in widening.openings]}
    db.ledger.append("widen", by.person, detail, call_id)
    db.failures.forget(widening.server)  # a call that kept failing on the wall may be tried again at once
    widening.write()


def described(server: str, opening: Opening) -> str:
    """What a person reads before they agree."""
    return f"This lets {server} {opening.in_words}.{_remark(opening)}"


def _remark(opening: Opening) -> str:
    if opening.key == "network":
        return " A host that is listed by name no longer asks as a new destination."
    if opening.key not in ("read", "write"):
        return ""
    if DISK.rules.key(real := DISK.real(path := str(opening.value))) != DISK.rules.key(path):
        return f" That leads to {real}."
    missing = " It will be made, as a folder." if opening.key == "write" else " It does not exist yet."
    return "" if DISK.exists(real) else missing


def standing(config: ConfigSnapshot, call: Call, request: ApprovalRequest) -> list[Wall]:
    """A held call's walls under the policy of this moment, which may have changed since its card was written."""
    if not (server := config.servers.get(call.server)):
        return []
    schema = Definition(call.kind, call.name, request.definition).schema if request.definition else {}
    return walls_of(server, call, classify(server.profile, call, schema), schema)


def refusal(call: Call, walls: Sequence[Wall], by: Reviewer) -> HoldgateError:
    how = "To allow that access as you approve, use `holdgate approve ID --open` or the console."
    way = how if all(each.opening for each in walls) and by.person == current_person() else ""
    said = (each.said + (f" {each.obstacle}" if each.obstacle else "") for each in walls)
    commands = [f"`{each.opening.command(call.server)}` opens it." for each in walls if each.opening]
    return HoldgateError(" ".join(filter(None, ["The call would fail.", *said, *commands, way, "It is still held."])))


def card_lines(server: str, walls: Sequence[Wall]) -> Iterator[str]:
    for wall in walls:
        yield wall.said + (
            " The call would fail." if wall.is_sure else " That matters only if the server itself needs that access."
        )
        if wall.obstacle:
            yield wall.obstacle
    openings = list(dict.fromkeys(each.opening for each in walls if each.opening))
    for opening in openings:
        unasked = ", and not ask about it as a destination again" * (opening.key == "network")
        yield f"Allowing that would let {server} {opening.in_words} from now on{unasked}: `{opening.command(server)}`."
    if openings:
        yield "You can allow it as you approve, in a terminal or the console. The server then restarts."
