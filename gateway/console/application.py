"""The console's routes, behind its guard."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from holdgate.console.actions import Actions
from holdgate.console.guard import Guard
from holdgate.console.pages import Pages
from holdgate.console.signing_in import SigningIn
from holdgate.console.site import Site
from holdgate.core.errors import HoldgateError, StoreError
from holdgate.identity.team import NotPermitted


def application(site: Site) -> ASGIApp:
    async def problem(request: Request, error: Exception) -> Response:
        request.scope["state"] = {}  # the page's frame reads the store, which may be what failed
        status = 503 if isinstance(error, StoreError) else 403 if isinstance(error, NotPermitted) else 404
        message = "The store cannot be used." if status == 503 and site.gateway else str(error)
        return site.page(Request(request.scope), "problem.html", status, message=message)

    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"), follow_symlink=True))
    routes = [*Pages(site).routes, *SigningIn(site).routes, *Actions(site).routes, static]
    return Guard(Starlette(routes=routes, exception_handlers={HoldgateError: problem}), site)
