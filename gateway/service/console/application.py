"""The console's routes, and the guard that every request must pass, even on loopback.

`http/router.py` has already checked the request's Host and Origin.
"""

import asyncio
import mimetypes
from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from holdgate.config.team import NotPermitted
from holdgate.model.errors import HoldgateError, StoreError
from holdgate.service.console.actions import Actions
from holdgate.service.console.activity import Activity
from holdgate.service.console.control_pages import ControlPages
from holdgate.service.console.controls import Controls
from holdgate.service.console.events import EventStream
from holdgate.service.console.pages import Pages
from holdgate.service.console.sign_in import SignInRoutes
from holdgate.service.console.site import SignedOut, Site

KEY_HEADER = "x-holdgate-key"
# On Windows these come from the registry, where many programs make `.js` plain text. No browser would run that.
_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
MAX_BODY = 4 << 20

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self';"
        " form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cache-control": "no-store",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_MAX_SIGN_IN = 4096
_BODY_SECONDS = 10


def application(site: Site) -> ASGIApp:
    async def problem(request: Request, error: Exception) -> Response:
        request.scope["state"] = {}  # the page's frame reads the store, which may be what failed
        status = 503 if isinstance(error, StoreError) else 403 if isinstance(error, NotPermitted) else 404
        message = "The store cannot be used." if status == 503 and site.gateway else str(error)
        return site.page(Request(request.scope), "problem.html", status, message=message)

    for suffix, kind in _STATIC_TYPES.items():
        mimetypes.add_type(kind, suffix)
    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"), follow_symlink=True))
    parts = (Pages, ControlPages, Activity, EventStream, SignInRoutes, Actions, Controls)
    routes = [*(route for part in parts for route in part(site).routes), static]
    return LoginGuard(Starlette(routes=routes, exception_handlers={HoldgateError: problem}), site)


class LoginGuard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app = app
        self._site = site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        async def in_time() -> Message:
            try:
                async with asyncio.timeout_at(deadline):
                    return await receive()
            except TimeoutError:
                raise HTTPException(408, "The request's body arrived too slowly.", {"connection": "close"}) from None

        deadline = asyncio.get_running_loop().time() + _BODY_SECONDS if scope["method"] == "POST" else None
        request, needs_login = Request(scope), scope["path"].split("/")[1:2] not in (["login"], ["static"])
        refusal = _malformed(request) or (await self._site.db.read(self._signed_out, request) if needs_login else None)
        await (refusal or self._app)(scope, in_time, with_headers)

    def _signed_out(self, request: Request) -> Response | None:
        acts = request.method not in ("GET", "HEAD")
        try:
            login, viewer = self._site.identify(request)
        except SignedOut as error:
            if acts:
                return JSONResponse({"message": f"{error} Nothing was done.", "signed_out": True}, 403)
            return self._site.signed_out(request, str(error) if self._site.cookie in request.cookies else "")
        if acts and not login.accepts(request.headers.get(KEY_HEADER, "")):
            said = "This browser no longer has the key that it got when you signed in, so nothing was done."
            return JSONResponse({"message": f"{said} Sign in again.", "go": "/login"}, 403)
        request.state.login, request.state.viewer = login, viewer
        if not acts:
            request.state.version = self._site.version()  # before the page reads anything, so it misses no change
        self._site.touch()
        return None


def _malformed(request: Request) -> Response | None:
    acts, part = request.method not in ("GET", "HEAD"), request.scope["path"].split("/")[1:2]
    if acts and "origin" not in request.headers:
        return PlainTextResponse("This request did not come from the console's own pages.", 403)
    length, most = request.headers.get("content-length", ""), _MAX_SIGN_IN if part == ["login"] else MAX_BODY
    if acts and not (length.isdecimal() and int(length) <= most and "transfer-encoding" not in request.headers):
        return JSONResponse({"message": f"A request needs a length of at most {most:,} bytes."}, 413)
    return None
