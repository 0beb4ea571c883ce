"""A server of the handshake era, for a stateless client. The server's requests become input rounds of a call."""

import secrets
from dataclasses import dataclass, field

from holdgate.adapters.frames import INVALID_PARAMS, METHOD_NOT_FOUND, error_frame, notification
from holdgate.model.errors import ReplyLost, ServerError
from holdgate.model.values import Json, get_object, set_meta
from holdgate.upstream.messages import KINDS, PROTOCOL, SUBSCRIPTION, envelope_of, meta_of
from holdgate.upstream.protocol_versions import common
from holdgate.upstream.protocol_versions.common import LOG_LEVELS, request, result, without
from holdgate.upstream.transport import Listener, Transport

_NOT_FOUND = -32002  # a resource; the stateless era says "invalid params"


@dataclass
class _OpenRequest:
    """A request that the server has not answered, or whose answer waits for the client's next round."""

    frame: Json  # its latest round
    waiting: bool = True  # false between rounds
    state: str = field(default_factory=secrets.token_hex)
    questions: dict[str, Json] = field(default_factory=dict)
    outcome: Json | ServerError | None = None


class AsStateless(common.Direct):
    def __init__(self, server: Transport, client: Listener, greeting: Json) -> None:
        super().__init__(server, client)
        self._greeting = greeting
        self._open: dict[object, _OpenRequest] = {}  # by the id that the server knows, oldest first
        self._filters: dict[object, Json] = {}  # by subscription
        self._logs = False
        server.send(notification("notifications/initialized"))

    def send(self, frame: Json) -> None:
        method, params = frame.get("method"), get_object(frame, "params")
        if method == "notifications/cancelled":
            self._cancel(params)
        elif method is None or "id" not in frame:
            self._server.send(frame)
        elif method == "subscriptions/listen":
            self._listen(frame["id"], get_object(params, "notifications"))
        elif params.get("requestState") is not None:
            self._resume(frame)
        else:
            self._forward(frame)

    def received(self, frame: Json) -> None:
        if "method" not in frame:
            self._finish(frame.get("id"), frame)
        elif "id" in frame:
            self._asked(frame)
        else:
            self._notified(frame)

    def failed(self, request_id: object, error: ServerError) -> None:
        self._finish(request_id, error)

    def _forward(self, frame: Json) -> None:
        if common.LOG_LEVEL in meta_of(frame) and not self._logs:
            self._logs = True
            self._server.send(request(next(self._ids), "logging/setLevel", {"level": LOG_LEVELS[0]}))
        self._open[frame["id"]] = _OpenRequest(frame)
        meta = without(meta_of(frame), *envelope_of(frame))
        params = without(get_object(frame, "params"), "_meta") | ({"_meta": meta} if meta else {})
        is_probe = frame["method"] == "server/discover"  # which also asks whether the server is alive
        self._server.send(frame | request(frame["id"], "ping" if is_probe else frame["method"], params))

    def _finish(self, request_id: object, outcome: Json | ServerError) -> None:
        if not (call := self._open.get(request_id)):
            return
        if not call.waiting:
            call.outcome = ReplyLost(str(outcome)) if isinstance(outcome, ServerError) else outcome
            return
        del self._open[request_id]
        if isinstance(outcome, ServerError):
            self._client.failed(call.frame["id"], outcome)
            return
        method = call.frame["method"]
        if method == "server/discover":
            outcome = result(None, self._discovery())
        if "result" in outcome:
            outcome["result"]["resultType"] = "complete"
            if method.endswith(("/list", "/read", "/discover")):
                outcome["result"] |= {"ttlMs": 0, "cacheScope": "private"}
        elif outcome["error"].get("code") == _NOT_FOUND:
            outcome["error"]["code"] = INVALID_PARAMS
        self._client.received(outcome | {"id": call.frame["id"]})

    def _discovery(self) -> Json:
        found = without(self._greeting, "protocolVersion", "serverInfo") | {
            "supportedVersions": [common.STATELESS_VERSION],
            "capabilities": common.without_tasks(get_object(self._greeting, "capabilities")),
        }
        set_meta(found, f"{PROTOCOL}serverInfo", get_object(self._greeting, "serverInfo") or common.OWN_INFO)
        return found

    def _asked(self, question: Json) -> None:
        """A server's request does not name its call, so it goes with the latest call whose client can answer."""
        needs = question["method"].partition("/")[0]
        calls = (call for call in self._open.values() if call.frame["method"] in KINDS)
        able = [call for call in calls if needs in get_object(meta_of(call.frame), f"{PROTOCOL}clientCapabilities")]
        if question["method"] == "ping":
            self._server.send(result(question["id"], {}))
        elif call := max(reversed(able), key=lambda call: call.waiting, default=None):
            call.questions[next(self._ids)] = question
            self._put_questions(call)
        else:
            self._server.send(
                error_frame(
                    question["id"],
                    METHOD_NOT_FOUND,
                    "The client can be asked only during a call, and no call is running.",
                )
            )

    def _put_questions(self, call: _OpenRequest) -> None:
        if call.waiting and call.questions:
            call.waiting = False
            asked = {key: without(question, "jsonrpc", "id") for key, question in call.questions.items()}
            body = {"resultType": "input_required", "inputRequests": asked, "requestState": call.state}
            self._client.received(result(call.frame["id"], body))

    def _resume(self, frame: Json) -> None:
        state = frame["params"]["requestState"]
        request_id = next((key for key, call in self._open.items() if call.state == state and not call.waiting), None)
        if request_id is None:
            self._client.failed(frame["id"], ReplyLost("The server was restarted while it waited for input."))
            return
        call = self._open[request_id]
        call.frame, call.waiting = frame, True
        for key, answer in get_object(frame["params"], "inputResponses").items():
            if isinstance(answer, dict) and (question := call.questions.pop(key, None)):
                self._server.send(result(question["id"], answer))
        if call.outcome:
            self._finish(request_id, call.outcome)
        else:
            self._put_questions(call)

    def _listen(self, subscription: object, wanted: Json) -> None:
        for uri in _uris(wanted) - self._watched():
            self._server.send(request(next(self._ids), "resources/subscribe", {"uri": uri}))
        self._filters[subscription] = wanted
        params = {"notifications": wanted, "_meta": {SUBSCRIPTION: subscription}}
        self._client.received(notification("notifications/subscriptions/acknowledged", params))

    def _cancel(self, params: Json) -> None:
        for uri in _uris(self._filters.pop(params["requestId"], {})) - self._watched():
            self._server.send(request(next(self._ids), "resources/unsubscribe", {"uri": uri}))
        for request_id, call in self._open.items():
            if call.frame["id"] == params["requestId"]:
                call.frame = call.frame | {"params": {}}  # it can still get a late reply, but carries no question
                self._server.send(notification("notifications/cancelled", params | {"requestId": request_id}))

    def _notified(self, frame: Json) -> None:
        method, params = frame["method"], get_object(frame, "params")
        if method == "notifications/message":
            least = (meta_of(call.frame).get(common.LOG_LEVEL) for call in self._open.values() if call.waiting)
            if any(
                each in LOG_LEVELS and params.get("level") in LOG_LEVELS[LOG_LEVELS.index(each) :] for each in least
            ):
                self._client.received(frame)
        elif method == "notifications/resources/updated" or method in common.LIST_CHANGES.values():
            listening = [key for key, wanted in self._filters.items() if _wants(wanted, method, params)]
            for subscription in listening or [None]:  # with none, only the gateway hears of it
                self._client.received(notification(method, params | {"_meta": {SUBSCRIPTION: subscription}}))
        elif method != "notifications/cancelled":
            self._client.received(frame)

    def _watched(self) -> set[str]:
        return {uri for wanted in self._filters.values() for uri in _uris(wanted)}


def _wants(wanted: Json, method: str, params: Json) -> bool:
    changes = (name for key, name in common.LIST_CHANGES.items() if wanted.get(key))
    return method in changes or str(params.get("uri")) in _uris(wanted)


def _uris(wanted: Json) -> set[str]:
    return set(map(str, uris)) if isinstance(uris := wanted.get("resourceSubscriptions"), list) else set()
