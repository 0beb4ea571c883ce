"""A held call as an MCP task, for a client that asked for one. `relay/held_tasks.py` answers its polls."""

from holdgate.core.clock import iso
from holdgate.core.values import Json, member
from holdgate.ledger.books import Books
from holdgate.ledger.calls import Record
from holdgate.pipeline import answers
from holdgate.pipeline.exchange import PROTOCOL, Request

PREFIX = "holdgate-"
LIFETIME = 30 * 86400

_POLL_MILLISECONDS = 1000


def is_wanted(request: Request) -> bool:
    if request.method != "tools/call" or request.within_task:
        return False
    return (
        f"{PROTOCOL}tasks" in member(request.capabilities, "extensions")
        if request.stateless
        else "task" in request.params
    )


def create(books: Books, request: Request, record: Record) -> Json:
    """The request's own parameters are kept, so that any process can send the call when it is approved."""
    params = {key: value for key, value in request.params.items() if key in ("task", "_meta")}
    with books.store.transaction():
        books.unfinished.add(PREFIX + record.id, record.id, {"params": books.redactor.redact(params)}, LIFETIME)
    task = describe(request, record, "input_required", "Waiting for the user.")
    result = task | {"resultType": "task"} if request.stateless else {"task": task}
    answers.stamp(result, record)
    return request.reply(result)


def describe(request: Request, record: Record, status: str, message: str) -> Json:
    ttl, interval = ("ttlMs", "pollIntervalMs") if request.stateless else ("ttl", "pollInterval")
    times = {"createdAt": iso(record.created_at), "lastUpdatedAt": iso(record.updated_at)}
    named = {"taskId": PREFIX + record.id, "status": status, "statusMessage": message}
    return named | times | {ttl: LIFETIME * 1000, interval: _POLL_MILLISECONDS}
