"""What every request to the console must pass, even on loopback."""

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from holdgate.console.site import Site

KEY_HEADER = "x-holdgate-key"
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
_OPEN_PATHS = ("/login", "/healthz")


class Guard:
    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app = app
        self._site = site
        self._hosts = {f"{name}:{site.port}" for name in ("127.0.0.1", "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._refusal(Request(scope)) or self._app)(scope, receive, with_headers)

    def _refusal(self, request: Request) -> Response | None:
        host, origin, path = request.headers.get("host", ""), request.headers.get("origin"), request.scope["path"]
        if host.lower() not in self._hosts:  # a page elsewhere whose name now resolves to this machine
            return PlainTextResponse("This console answers only on its own loopback address.", 403)
        acts = request.method not in ("GET", "HEAD")
        if (acts or origin is not None) and origin != f"http://{host}":
            return PlainTextResponse("This request came from another site.", 403)
        if not acts and (path in _OPEN_PATHS or path.startswith("/static/")):
            return None
        login = self._site.logins.session(request.cookies.get(self._site.cookie, ""))
        if not acts and login is None:
            return self._site.page(request, "signed_out.html", status=401)
        if login is None or (acts and not login.accepts(request.headers.get(KEY_HEADER, ""))):
            return JSONResponse({"message": "You are not signed in here. Run `holdgate open`."}, 403)
        length = request.headers.get("content-length", "")
        if acts and not (length.isdecimal() and int(length) <= MAX_BODY):
            return JSONResponse({"message": f"A request needs a length of at most {MAX_BODY:,} bytes."}, 413)
        request.state.login = login
        self._site.touch()
        return None
