"""What the gateway does with each method. One that is not in the table passes only if the policy lists it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from holdgate.adapters import mirroring
from holdgate.adapters.frames import INVALID_PARAMS, METHOD_NOT_FOUND, error_frame
from holdgate.config.watcher import ServerWatcher
from holdgate.engine.engine import Engine
from holdgate.model.definition import Definition
from holdgate.model.errors import HoldgateError, Paused
from holdgate.model.text import quote
from holdgate.model.values import Call, Json, Kind, get_object, objects, set_meta
from holdgate.policy.arguments import items
from holdgate.proxy import inputs, tasks
from holdgate.proxy.answers import REFUSED
from holdgate.proxy.calls import CallHandler
from holdgate.proxy.from_server import FromServer
from holdgate.proxy.held_tasks import HeldTasks
from holdgate.proxy.offerings import OFFERED, Offerings
from holdgate.proxy.on_demand import OnDemand
from holdgate.proxy.request import Request
from holdgate.upstream.messages import KINDS, LISTEN, PROTOCOL, SUBSCRIPTION, follows_lists
from holdgate.upstream.protocol_versions.common import LOG_LEVELS
from holdgate.upstream.server import Upstream

Handler = Callable[[Request], Awaitable[Json]]

_WITH_CLIENTS_TEXT = ("completion/complete", "resources/subscribe", "resources/unsubscribe", "tasks/update")


class Methods:
    def __init__(
        self,
        watcher: ServerWatcher,
        engine: Engine,
        upstream: Upstream,
        on_demand: OnDemand,
        calls: CallHandler,
        offerings: Offerings,
        from_server: FromServer,
    ) -> None:
        self._on_demand = on_demand
        self._from_server = from_server
        self._watcher = watcher
        self._engine = engine
        self._upstream = upstream
        self._catalog = calls.catalog
        self._results = calls.results
        self._calls = calls
        self._held_tasks = HeldTasks(engine.db, calls, self._servers_task)
        self._table: dict[str, Handler] = {
            "initialize": offerings.greeting,
            "server/discover": offerings.greeting,
            "ping": self._ping,
            "logging/setLevel": self._set_level,
            "tools/list": offerings.definitions,
            "prompts/list": offerings.definitions,
            "resources/list": offerings.resources,
            "resources/templates/list": offerings.resources,
            "resources/subscribe": self._subscribe,
            "resources/unsubscribe": self._subscribe,
            LISTEN: self._listen,
            "completion/complete": self._complete,
            **dict.fromkeys(("tasks/get", "tasks/result", "tasks/list", "tasks/cancel", "tasks/update"), self._task),
        }

    async def answer(self, request: Request) -> Json:
        server = self._watcher.server
        inputs.narrow_capabilities(server, get_object(request.params, "_meta", f"{PROTOCOL}clientCapabilities"))
        if request.method in KINDS or self._has_clients_text(request):  # which is recorded, and may hold a secret
            await self._on_demand.learn_secrets()
        if request.method in KINDS:
            return await self._mismatch(request) or await self._calls.answer(request)
        feature = request.method.partition("/")[0]
        if feature in OFFERED and not server.offers(feature):
            return _not_listed(feature)
        return await self._table.get(request.method, self._unknown)(request)

    async def _mismatch(self, request: Request) -> Json | None:
        """A load balancer may have routed on a header, so it has to say what the arguments say."""
        if request.context.headers is None or request.method != "tools/call":
            return None
        definition = self._catalog.last_seen(Kind.TOOL, name := str(request.params.get("name")))
        with suppress(HoldgateError):  # the engine will meet the same fault, and record it
            definition = definition or await self._definition(name, request)
        return mirroring.refusal(definition.schema, request.frame, request.context.headers) if definition else None

    async def _definition(self, name: str, request: Request) -> Definition | None:
        """That of the live list, unless the call would be denied without starting the server."""
        call = Call(self._watcher.server.name, Kind.TOOL, name, get_object(request.params, "arguments"))
        return (await self._calls.call_request(request, call).server.offer(call)).definition

    async def _pass(self, request: Request) -> Json:
        await self._on_demand.ready(request)
        await self._on_demand.caught_up()
        recheck = None
        if self._has_clients_text(request):
            recheck = partial(self._engine.pass_message, self._watcher, request.principal)
            await recheck()  # a pause may have come while the server was starting
        reply = await self._upstream.request(request.frame, request, recheck)
        if "error" in reply:
            self._results.marker().reply(reply)
        return reply

    def _has_clients_text(self, request: Request) -> bool:
        if request.method == LISTEN:
            return bool(get_object(request.params, "notifications").get("resourceSubscriptions"))
        return request.method in _WITH_CLIENTS_TEXT or request.method not in self._table

    async def _ping(self, request: Request) -> Json:
        return request.reply({}) if self._on_demand.is_asleep and not request.stateless else await self._pass(request)

    async def _set_level(self, request: Request) -> Json:
        is_plain = not request.stateless and request.params.get("level") in LOG_LEVELS
        reply = request.reply({}) if is_plain and self._on_demand.is_asleep else await self._pass(request)
        if "result" in reply:
            self._upstream.remember("level", request.frame)
        return reply

    async def _subscribe(self, request: Request) -> Json:
        if request.stateless:
            return error_frame(
                None, METHOD_NOT_FOUND, f"In this protocol version, {LISTEN} takes the place of that method."
            )
        await self._engine.pass_message(self._watcher, request.principal)
        uri = request.params.get("uri")
        if not self._may_read(uri):
            return error_frame(None, REFUSED, f"The policy does not let this client read {quote(str(uri))}.")
        reply = await self._pass(request)
        if "result" in reply:
            is_subscribed = request.method == "resources/subscribe"
            self._upstream.remember(("subscribe", uri), request.frame if is_subscribed else None)
        return reply

    async def _listen(self, request: Request) -> Json:
        wanted = get_object(request.params, "notifications")
        if isinstance(uris := wanted.get("resourceSubscriptions"), list):
            wanted["resourceSubscriptions"] = list(filter(self._may_read, uris))
        if "taskIds" in wanted:
            wanted["taskIds"] = [each for each in items([wanted["taskIds"]]) if await self._results.may_see_task(each)]
        if self._on_demand.is_asleep and follows_lists(request.frame):
            self._from_server.acknowledge(request.frame["id"], wanted)
            await self._on_demand.until_awake()
        reply = await self._pass(request)
        if "result" in reply:
            set_meta(reply["result"], SUBSCRIPTION, request.frame["id"])
        return reply

    async def _complete(self, request: Request) -> Json:
        await self._engine.pass_message(self._watcher, request.principal)
        reference = get_object(request.params, "ref")
        if reference.get("type") == "ref/prompt":
            name = str(reference.get("name"))
            allowed = self._catalog.can_run(Kind.PROMPT, name)
            allowed = allowed and not (await self._catalog.offer(Kind.PROMPT, name, request)).withheld
        else:
            allowed = self._may_read(reference.get("uri"))
        if not allowed:
            return error_frame(None, REFUSED, "The policy does not offer the prompt or resource to be completed.")
        reply = await self._pass(request)
        if "result" in reply:
            self._results.marker().label(reply["result"])
        return reply

    async def _task(self, request: Request) -> Json:
        is_ours = isinstance(task_id := request.params.get("taskId"), str) and task_id.startswith(tasks.PREFIX)
        return await (self._held_tasks.answer(request) if is_ours else self._servers_task(request))

    async def _servers_task(self, request: Request) -> Json:
        if request.method != "tasks/list" and not await self._results.may_see_task(request.params.get("taskId")):
            return error_frame(None, INVALID_PARAMS, "There is no such task.")
        if request.method == "tasks/update":
            await self._calls.check_task_input(request)
            inputs.vet_answers(self._watcher.server, request.params)
        reply = await self._pass(request)
        result = get_object(reply, "result")
        if "error" in reply:
            is_gone = request.method == "tasks/get" and reply["error"].get("code") == INVALID_PARAMS
            if is_gone or request.method == "tasks/result":
                await self._results.task_refused(request.params.get("taskId"))
            return reply
        if request.method == "tasks/list":
            listed = objects(result.get("tasks"))
            result["tasks"] = [each for each in listed if await self._results.may_see_task(each.get("taskId"))]
        if request.method == "tasks/result":
            await self._results.task_result(request.params.get("taskId"), reply)
        else:
            for task in objects(result.get("tasks")) if request.method == "tasks/list" else [result]:
                await self._results.task_status(task)
        return reply

    async def _unknown(self, request: Request) -> Json:
        if not self._watcher.current().server(self._watcher.server.name).offers(request.method):
            return _not_listed(request.method)
        detail = {"method": request.method, "params": request.params}
        try:
            await self._engine.pass_message(self._watcher, request.principal, on_record=detail)
        except Paused as paused:
            return error_frame(None, REFUSED, str(paused))
        reply = await self._pass(request)
        if "result" in reply:
            self._results.marker().reply(reply)
        return reply

    def _may_read(self, uri: object) -> bool:
        return isinstance(uri, str) and self._catalog.can_run(Kind.RESOURCE, uri)


def _not_listed(feature: str) -> Json:
    return error_frame(None, METHOD_NOT_FOUND, f"{quote(feature)} is not among this server's `features` in the policy.")
