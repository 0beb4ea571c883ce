"""Serving the console on loopback."""

import asyncio
import socket
import time
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from holdgate.console.actions import Actions
from holdgate.console.guard import Guard
from holdgate.console.pages import Pages
from holdgate.console.site import Site
from holdgate.core.errors import HoldgateError, StoreError

IDLE_SECONDS = 1800


async def serve(site: Site, listener: socket.socket, *, until_idle: bool) -> None:
    async def problem(request: Request, error: Exception) -> Response:
        request.scope["state"] = {}  # the page's frame reads the store, which may be what failed
        return site.page(
            Request(request.scope), "problem.html", 503 if isinstance(error, StoreError) else 404, message=str(error)
        )

    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"), follow_symlink=True))
    app = Starlette(
        routes=[*Pages(site).routes, *Actions(site).routes, static], exception_handlers={HoldgateError: problem}
    )
    settings = uvicorn.Config(
        Guard(app, site), lifespan="off", ws="none", log_level="warning", proxy_headers=False, server_header=False
    )
    server = uvicorn.Server(settings)

    async def watch() -> None:
        while not (server.should_exit or (until_idle and time.monotonic() - site.last_used > IDLE_SECONDS)):
            await asyncio.sleep(0.2)
        site.closing = server.should_exit = True

    await asyncio.gather(server.serve([listener]), watch())
