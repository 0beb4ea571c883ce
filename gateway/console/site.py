"""What the console's handlers share."""

import time
from datetime import datetime
from pathlib import Path
from typing import Any

import jinja2
from starlette.requests import Request
from starlette.responses import HTMLResponse

from holdgate.approvals.brakes import Brakes
from holdgate.approvals.grants import USUAL_USES
from holdgate.approvals.logins import Logins
from holdgate.config.load import Config
from holdgate.core.text import shorten, visible, visible_lines
from holdgate.desk import Decider, Desk, confirming_word
from holdgate.ledger.books import Books
from holdgate.ledger.states import State

_STATES = {"input_required": "waiting", "attempted": "running", "authorized": "approved"}


class Site:
    def __init__(self, books: Books, policy: Path, port: int) -> None:
        self.books = books
        self.policy = policy
        self.port = port
        self.cookie = f"holdgate-{port}"
        self.desk = Desk(books)
        self.logins = Logins(books.store)
        self.closing = False
        self.last_used = time.monotonic()
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=_inert,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.globals["usual_uses"] = USUAL_USES
        self._templates.filters |= {
            "line": _line,
            "clock": lambda moment: datetime.fromtimestamp(moment).strftime("%b %d %H:%M:%S"),
            "state": lambda state: _STATES.get(state, state),
            "confirming_word": confirming_word,
        }

    def touch(self) -> None:
        self.last_used = time.monotonic()

    def config(self) -> Config:
        return Config(self.policy, "")

    def decider(self, request: Request) -> Decider:
        return Decider(request.state.login.person, "console", request.state.login.attended)

    def page(self, request: Request, template: str, status: int = 200, **values: Any) -> HTMLResponse:
        if signed_in := hasattr(request.state, "login"):
            values |= {"head": self.books.ledger.head(), "waiting": self.desk.holds.count_pending()}
            unknown = [each for each in self.desk.settling.effects.unsettled() if each.state is State.UNRESOLVED]
            values |= {"pauses": Brakes(self.books).pauses(), "unknown": len(unknown)}
        return HTMLResponse(
            self._templates.get_template(template).render(values, signed_in=signed_in, path=request.url.path), status
        )


def _inert(value: Any) -> Any:
    """Everything that a template prints has its invisible characters spelled out, and is then escaped."""
    return visible_lines(value) if type(value) is str else value


def _line(value: object, limit: int = 200) -> str:
    return visible(shorten(str(value), limit))
