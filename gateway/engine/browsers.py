"""Finding out which page a call to a browser is for, just before the call is decided.

The browser is asked each time, and no earlier answer is relied on. So redirects, tabs, a page that moves by itself,
restarts and other clients need no tracking.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from holdgate.config.server import Server
from holdgate.engine.types import Authorization, CallRequest, Held, Permit
from holdgate.facts.pages import depends_on_page
from holdgate.model.errors import HoldgateError
from holdgate.model.values import Call, Json, Kind
from holdgate.policy.browser import Browser, Page

_POLL_SECONDS = 0.01


class EngineSteps(NamedTuple):
    """What the engine lends for one session."""

    authorize: Callable[[CallRequest], Awaitable[Authorization]]
    read: Callable[[CallRequest, str, Json], Awaitable[str | None]]  # the gateway's own call to a read tool
    run_unasked: Callable[[CallRequest], Awaitable[None]]  # makes a call, unless it would need approval


class _HeldSave(NamedTuple):
    """A call that waits for a person, and would save a file from a local app's page."""

    tool: str
    process: str
    url: str


@dataclass
class BrowserQueue:
    """Calls to one browser run one at a time. Otherwise one could change the page on which another was judged."""

    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    _running: Permit | None = None
    _held: _HeldSave | None = None

    async def authorize(self, server: Server, browser: Browser, request: CallRequest, do: EngineSteps) -> Authorization:
        async with self._lock:
            await self._wait_for_running(server.settings.timeout)
            if depends_on_page(server, request.call):
                request = replace(request, page=await self._page(browser, request, do))
            answer, tool = await do.authorize(request), server.tool(request.call.kind, request.call.name)
            self._running = answer if isinstance(answer, Permit) else None
            if isinstance(answer, Held) and tool and tool.outputs and request.page and request.page.is_local:
                self._held = _HeldSave(request.call.name, request.server.process, request.page.url)
            return answer

    async def _wait_for_running(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while self._running and not self._running.is_completed:
            if time.monotonic() > deadline:
                raise HoldgateError("This call waited too long for another call to the browser to finish.")
            await asyncio.sleep(_POLL_SECONDS)

    async def _page(self, browser: Browser, request: CallRequest, do: EngineSteps) -> Page:
        """Opening a folder restarts the server. The page that the approved call is to save is then opened again."""
        page, held = await _ask(browser, request, do), self._held
        if not (held and held.tool == request.call.name):
            return page
        self._held = None
        if page.site or held.process == request.server.process or not browser.opens:
            return page
        opens = browser.opens
        call = Call(request.call.server, Kind.TOOL, opens.tool, opens.arguments | {opens.argument: held.url})
        await do.run_unasked(CallRequest(request.principal, call, request.server, precondition=request.precondition))
        return await _ask(browser, request, do)


async def _ask(browser: Browser, request: CallRequest, do: EngineSteps) -> Page:
    listing = await do.read(request, browser.pages.tool, dict(browser.pages.arguments))
    if not (definition := (await request.server.offer(request.call)).definition):
        return Page()
    return browser.page_in(listing or "", definition.convert(request.call.arguments), definition.schema)
