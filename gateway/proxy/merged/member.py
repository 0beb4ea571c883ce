"""One of the merged servers. If it is slow or broken, the others do not wait for it."""

import asyncio
import copy
import logging
import time
from collections.abc import Callable

from holdgate.adapters.frames import INTERNAL_ERROR
from holdgate.model.values import Json, get_object, objects
from holdgate.proxy.connection import Send
from holdgate.proxy.listing import MAX_PAGES
from holdgate.proxy.relay import Relay
from holdgate.proxy.request import RequestContext
from holdgate.upstream.messages import envelope_of, is_stateless
from holdgate.upstream.protocol_versions.common import request

log = logging.getLogger(__name__)

TIMEOUT = 10.0
_LONGEST_DELAY = 30.0  # between two tries of a server that is down

NewRelay = Callable[[str, Send], Relay]


class Member:
    """`on_return` is called when it answers again, after the client has had an answer without it."""

    def __init__(self, name: str, new_relay: NewRelay, send: Send, on_return: Callable[["Member"], None]) -> None:
        self.name = name
        self.relay = new_relay(name, self._to_client)
        self.greeting: Json | None = None
        self.problem = f"It did not answer within {TIMEOUT:g} s, and may still be starting."
        self._send = send
        self._on_return = on_return
        self._trying: asyncio.Task[object] | None = None
        self._missed_since: float | None = None
        self._missed_lists: dict[str, tuple[Json, str, str]] = {}  # by method
        self._next_try = 0.0
        self._was_probed = False
        self._initialized: Json | None = None  # the client's notice, while it waits for the greeting

    def offers(self, feature: str) -> bool:
        return feature in get_object(self.greeting, "capabilities")

    async def open(self, hello: Json) -> bool:
        """Greet the server, or try again if that failed before."""
        if self._was_probed and not is_stateless(hello):  # a client that gave up on its probe says only now who it is
            self.greeting = self._trying = self._missed_since = None
        self._was_probed = is_stateless(hello)
        if self.greeting is None:
            if self._trying is None or self._trying.done():
                self._trying = asyncio.create_task(self._greet(hello))
            elif self._missed_since:
                return False
            await asyncio.wait([self._trying], timeout=TIMEOUT)
        if self.greeting is None:
            self.miss()
        return self.greeting is not None

    def miss(self) -> None:
        self._missed_since = self._missed_since or time.monotonic()

    def retry(self, hello: Json) -> None:
        """Try again what failed, if that is due. The delay is a quarter of the time for which it has been down."""
        now = time.monotonic()
        if self._missed_since and now >= self._next_try and (self._trying is None or self._trying.done()):
            self._next_try = now + min((now - self._missed_since) / 4, _LONGEST_DELAY)
            self._trying = asyncio.create_task(self._list_again() if self._missed_lists else self._greet(hello))

    def notified(self, frame: Json) -> None:
        if self.greeting is not None:
            self.relay.notified(frame)
        elif frame["method"] == "notifications/initialized":
            self._initialized = frame

    async def listed(self, origin: Json, method: str, key: str) -> list[Json]:
        """Every page of one of its lists, or nothing."""
        items: list[Json] = []
        params: Json = {"_meta": envelope_of(origin)} if is_stateless(origin) else {}
        seen = {""}  # an empty cursor ends a list
        is_down = True
        try:
            async with asyncio.timeout(TIMEOUT):
                for _ in range(MAX_PAGES):
                    frame = request(origin["id"], method, copy.deepcopy(params))
                    page = get_object(reply := await self.relay.answer(frame, RequestContext()), "result")
                    items += objects(page.get(key))
                    if not isinstance(cursor := page.get("nextCursor"), str) or cursor in seen:
                        break
                    seen.add(cursor)
                    params |= {"cursor": cursor}
            is_down = get_object(reply, "error").get("code") == INTERNAL_ERROR
        except TimeoutError:
            log.warning('The server "%s" did not list its %s in time.', self.name, key)
        except Exception:
            log.exception('An error while listing the %s of "%s"', key, self.name)
        if is_down:
            self._missed_lists[method] = origin | {"id": None}, method, key
            self.miss()
        elif method in self._missed_lists:
            self._return()
        return items

    def replied(self, frame: Json) -> bool:
        name, _, own = str(frame.get("id")).partition(":")
        return name == self.name and self.relay.replied(frame | {"id": int(own) if own[:20].isdecimal() else own})

    async def close(self) -> None:
        self._missed_since = None
        if self._trying:
            self._trying.cancel()
        await self.relay.close()

    async def _greet(self, hello: Json) -> None:
        try:
            reply = await self.relay.answer(copy.deepcopy(hello), RequestContext())
        except Exception:
            log.exception('An error while greeting "%s"', self.name)
            reply = {"error": {"message": "Holdgate met an error; its log has the details."}}
        if asyncio.current_task() is not self._trying:  # the client has greeted again since
            return
        if "error" in reply:
            self.problem = str(reply["error"].get("message"))
            return
        self.greeting = reply["result"]
        if self._initialized:
            self.relay.notified(self._initialized)
        if self._missed_since:
            self._return()

    async def _list_again(self) -> None:
        for asked in list(self._missed_lists.values()):
            await self.listed(*asked)

    def _return(self) -> None:
        self._missed_since, self._missed_lists = None, {}
        self._on_return(self)

    def _to_client(self, frame: Json) -> None:
        """Each session numbers its own questions."""
        if "id" in frame:
            frame = frame | {"id": f"{self.name}:{frame['id']}"}
        elif frame["method"] == "notifications/cancelled":
            frame["params"]["requestId"] = f"{self.name}:{frame['params']['requestId']}"
        if frame["method"] != "notifications/subscriptions/acknowledged":
            self._send(frame)
