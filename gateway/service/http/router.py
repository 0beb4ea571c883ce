"""Which part a request is for, and whether it came under one of this gateway's own names."""

import re

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from holdgate.model.errors import StoreError
from holdgate.model.text import escape_multiline
from holdgate.service.console.site import Site
from holdgate.service.health import Severity
from holdgate.service.http.authentication import METADATA_PATH
from holdgate.service.http.refusals import Refusal
from holdgate.service.http.streamable import StreamableHttp
from holdgate.service.metrics import Metrics

MAX_HEAD = 64 << 10
_MCP = re.compile(r"(/mcp(?:/[\w.-]+)?)/?", re.ASCII)


class Router:
    def __init__(self, site: Site, console: ASGIApp, mcp: StreamableHttp | None) -> None:
        self._site = site
        self._console = console
        self._mcp = mcp
        self._metrics = Metrics(site.db)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._route(scope, receive, send)
        except Refusal as refusal:
            await refusal.response(scope, receive, send)
        except StoreError:  # whose message is for the operator
            outage = Refusal(503, "The store cannot be used, so nothing was run.", {"retry-after": "1"})
            await outage.response(scope, receive, send)

    async def _route(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, path = Headers(scope=scope), scope["path"]
        if sum(len(name) + len(value) for name, value in scope["headers"]) + len(path) > MAX_HEAD:
            raise Refusal(431, f"The request's headers are larger than the limit of {MAX_HEAD:,} bytes.")
        if "transfer-encoding" in headers and "content-length" in headers:
            raise Refusal(
                400, "A request cannot have both Content-Length and Transfer-Encoding.", {"connection": "close"}
            )
        # Load balancers and Prometheus call a replica by its own address. Neither path serves a person's data.
        if not (self._site.is_public and path in ("/healthz", "/metrics")):
            self._check_site(headers, is_mcp=bool(_MCP.fullmatch(path)))
        if self._mcp and (found := _MCP.fullmatch(path)):
            await self._mcp(scope, receive, send, headers, found[1])
        elif path == "/healthz":
            await (await self._health())(scope, receive, send)
        elif path == "/metrics":
            await (await self._measure(headers))(scope, receive, send)
        elif path.startswith("/.well-known/"):
            await self._metadata(path.removeprefix(METADATA_PATH))(scope, receive, send)
        else:
            await self._console(scope, receive, send)

    def _check_site(self, headers: Headers, *, is_mcp: bool) -> None:
        if headers.get("host", "").lower() not in self._site.hosts:  # DNS rebinding
            raise Refusal(
                403, "This gateway does not answer under that host name. Put its public address in `serve.url`."
            )
        allowed = [*self._site.origins, *(self._site.settings.origins if is_mcp else ())]
        if "origin" in headers and headers["origin"] not in allowed:
            raise Refusal(403, "This request came from another site.")

    async def _health(self) -> Response:
        """Anyone may ask, so a public gateway names only the kind of each fault."""
        if self._site.closing:
            return PlainTextResponse("draining", 503)
        faults = [each for each in await self._site.health.faults() if each.severity is not Severity.WARNING]
        lines = [f"{each.severity}: {each.kind if self._site.is_public else each.message}" for each in faults]
        is_down = any(each.severity is Severity.OUTAGE for each in faults)
        return PlainTextResponse(escape_multiline("\n".join(lines)) or "ok", 503 if is_down else 200)

    async def _measure(self, headers: Headers) -> Response:
        token = headers.get("authorization", "").partition(" ")[2].strip()
        if self._site.is_public and not await self._site.db.read(self._site.db.tokens.find, token, "metrics"):
            why = "This needs a token from `holdgate token create prometheus --for metrics`."
            raise Refusal(401, why, {"www-authenticate": 'Bearer realm="holdgate"'})
        text = await self._metrics.render(await self._site.health.faults())
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def _metadata(self, resource: str) -> Response:
        """RFC 9728: where an MCP client gets its token."""
        if not (provider := self._site.provider) or (resource and not _MCP.fullmatch(resource)):
            raise Refusal(404, "This gateway takes no OAuth tokens for that.")
        scopes = {"scopes_supported": provider.settings.scopes} if provider.settings.scopes else {}
        metadata = {
            "resource": self._site.address + resource,
            "resource_name": "Holdgate",
            "authorization_servers": [provider.settings.issuer],
            "bearer_methods_supported": ["header"],
        }
        return JSONResponse(metadata | scopes)
