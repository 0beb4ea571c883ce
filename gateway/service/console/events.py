"""The event stream that keeps an open page current.

(unnamed)    `Site.version`, when it changes and with each heartbeat. A page that hears nothing is stale.
faults       the messages of the gateway's faults, as a JSON list, with each heartbeat
signed-out   the last event, once the session has ended or its person has no role left
"""

import asyncio
import json
import time
from collections.abc import AsyncIterator

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from holdgate.engine.reconciler import Reconciler
from holdgate.model.text import escape_multiline
from holdgate.service.console.site import SignedOut, Site

_POLL_SECONDS, _HEARTBEAT_SECONDS = 0.1, 2.0


class EventStream:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._db = site.db
        self.routes = [Route("/events", self.stream)]

    async def stream(self, request: Request) -> Response:
        return StreamingResponse(self._events(request), media_type="text/event-stream")

    async def _events(self, request: Request) -> AsyncIterator[str]:
        sent, beat_at = None, 0.0
        while not self._site.closing:
            if beat := time.monotonic() >= beat_at:
                try:
                    await self._db.read(self._heartbeat, request)
                except SignedOut:
                    yield "event: signed-out\ndata: signed-out\n\n"
                    return
                beat_at = time.monotonic() + _HEARTBEAT_SECONDS
                await self._site.health.faults(timeout=_POLL_SECONDS)
                faults = [escape_multiline(each) for each in self._site.faults_for(request.state.viewer)]
                yield f"event: faults\ndata: {json.dumps(faults)}\n\n"
            if (version := await self._db.read(self._site.version)) != sent or beat:
                yield f"data: {(sent := version)}\n\n"
            await asyncio.sleep(_POLL_SECONDS)

    def _heartbeat(self, request: Request) -> None:
        """A console may run with no gateway, so it does these chores itself."""
        request.state.login, request.state.viewer = self._site.identify(request)
        self._site.touch()
        self._db.write_later(self._site.logins.watching, request.state.login)
        self._db.write_later(self._db.holds.expire_overdue)
        self._db.write_later(Reconciler(self._db, self._site.environment).sweep)
