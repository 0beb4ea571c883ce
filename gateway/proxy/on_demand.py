"""Starting a server only when a request needs it. Until then, the client gets its stored answers.

1. While the server is asleep, `find` gives what it last answered to this kind of client.
2. Anything else calls `ready`, which starts it. Its answers are then compared with what the client was told.
3. What a run answers before its first call is stored. Later answers may depend on what the session has done.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from holdgate.model.errors import HoldgateError, ServerError
from holdgate.model.values import Json, digest, get_object
from holdgate.proxy.request import Request
from holdgate.upstream.launcher import Launcher
from holdgate.upstream.messages import PROTOCOL, envelope_of
from holdgate.upstream.server import Upstream
from holdgate.upstream.stored import ABLE, LISTS, ROOTS, ClientKind, Found, Pages, StoredAnswers

log = logging.getLogger(__name__)

TRY_DOCTOR = "Run `holdgate doctor` to test the server and see details."

_COMPARE_SECONDS = 4.0  # how long a call waits for the comparison; it always waits for its own definition
_ROOTS_SECONDS = 2.0
_TAKING_IN_ROOTS = 0.05  # a server does not say when it has applied the roots that it asked for


class OnDemand:
    """One session's use of one server. A client of the gateway's own always gets the server's live answers."""

    compare: Callable[[Request], Awaitable[None]]  # asks again for all that the client was told, and announces changes

    def __init__(self, launcher: Launcher, upstream: Upstream, *, passes_probe: bool, is_own_client: bool) -> None:
        self.handshake: Json = {}  # the client's `initialize`, if it sent one
        self._launcher = launcher
        self._watcher = launcher.watcher
        self._upstream = upstream
        self._stored = StoredAnswers(launcher, passes_probe=passes_probe)
        self._is_own_client = is_own_client
        self._latest: Request | None = None  # the gateway's own requests take their era from it
        self._comparing: asyncio.Task[None] | None = None
        self._must_compare, self._compare_until = False, 0.0
        self._is_failing = False
        self._awake = asyncio.Event()
        self._identified: object = None  # the run whose launch digest was taken
        self._config = self._watcher.last_valid
        self._kept: dict[str, Pages] = {}  # the lists that this run has given
        self._asking_roots: asyncio.Task[None] | None = None
        self._roots_answered: asyncio.Event | None = None  # once the present run has asked
        self._requests, self._used_at = 0, time.monotonic()

    @property
    def is_asleep(self) -> bool:
        return self._upstream.supervisor.is_asleep and self._is_lazy and not self._is_own_client

    # While it is asleep

    async def find(self, method: str, request: Request) -> Found | None:
        if not self.is_asleep:
            return None
        kind = self._kind(request)
        if method in LISTS and self._roots_matter(kind) and await self._stored.asks_for_roots(kind):
            self._asking_roots = self._asking_roots or asyncio.create_task(self._ask_for_roots(request))
            await asyncio.wait([self._asking_roots])
            if self._stored.roots is None:
                return None
        found = await self._stored.find(kind, method)
        if not (found and self.is_asleep):
            return None
        self._latest, self._must_compare = request, True
        return found

    async def learn_secrets(self) -> None:
        if self._upstream.supervisor.is_asleep:
            await self._launcher.learn_secrets()

    async def until_awake(self) -> None:
        await self._awake.wait()

    # Starting and stopping

    async def ready(self, request: Request) -> None:
        """Start the server if need be. Raises `ServerError`."""
        if self._upstream.run is None:
            self._latest = request
        try:
            await self._upstream.ready()
        finally:
            self._forget_if_failing()
        if self._identified is not self._upstream.run:
            self._identified, self._kept = self._upstream.run, {}
            if self._is_lazy:
                self._stored.identify()
            if self._must_compare:
                self._must_compare, self._comparing = False, asyncio.create_task(self._catch_up(request))
                self._compare_until = time.monotonic() + _COMPARE_SECONDS
            elif not self._comparing:
                self._awake.set()

    async def caught_up(self) -> bool:
        """Wait until the server is as it would be, had it started with the client. Gives whether that took a wait."""
        if comparing := self._comparing:
            await asyncio.wait([comparing], timeout=self._compare_until - time.monotonic())
        return comparing is not None

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self._requests += 1
        try:
            yield
        finally:
            self._requests, self._used_at = self._requests - 1, time.monotonic()

    async def tick(self, *, is_owed_work: bool) -> None:
        """Stop a server that is idle. Start one that an edit of the policy has made into another."""
        server, supervisor = self._watcher.server, self._upstream.supervisor
        self._forget_if_failing()
        before, self._config = self._config, self._watcher.last_valid
        if supervisor.is_asleep and before is not self._config and self._must_compare:
            told = self._stored.launch
            await asyncio.to_thread(self._stored.identify)
            if self._watcher.is_open and (self._stored.launch != told or not self._is_lazy):
                await self._wake()
        elif is_owed_work or self._requests or self._comparing or not self._upstream.is_quiet:
            self._used_at = time.monotonic()
        elif supervisor.is_steady and self._has_idled_enough():
            log.info('The server "%s" is idle, so it is stopped until its next call.', server.name)
            supervisor.put_to_sleep()
            self._awake.clear()
            self._must_compare, self._roots_answered = True, None

    def close(self) -> None:
        self._forget_if_failing()
        for task in filter(None, (self._comparing, self._asking_roots)):
            task.cancel()

    # Storing what it answers

    def keep(self, method: str, request: Request, pages: Pages | None) -> None:
        """Store a live answer. None stands for one that cannot be stored."""
        if self._is_lazy and not self._upstream.was_called:
            if pages and method in LISTS:
                self._kept[method] = pages
            self._stored.save(self._kind(request), method, pages)

    def lists_changed(self, feature: str) -> None:
        """A change may outlast the run, so the next session asks the server."""
        for method in LISTS:
            if method.startswith(f"{feature}/") and method in self._kept and self._latest:
                del self._kept[method]
                self._stored.save(self._kind(self._latest), method, None)

    # Roots. A server that asks for them before any call may choose its lists by them.

    def roots_asked(self) -> None:
        self._roots_answered = asyncio.Event()
        if kind := self._kind_with_roots():
            self._stored.save(kind, ROOTS, [(None, {})])

    def roots_given(self, reply: Json) -> None:
        if self._roots_answered:
            self._roots_answered.set()
        if kind := self._kind_with_roots():
            were_known, self._stored.roots = self._stored.roots is not None, _roots_digest(reply)
            for method, pages in () if were_known else self._kept.items():  # they were listed just before it asked
                self._stored.save(kind, method, pages)

    async def roots_changed(self) -> None:
        self._asking_roots = None
        if self.is_asleep and self._stored.roots:
            await self._wake()

    def _kind_with_roots(self) -> ClientKind | None:
        kind = self._latest and self._is_lazy and not self._upstream.was_called and self._kind(self._latest)
        return kind if kind and self._roots_matter(kind) else None

    def _roots_matter(self, kind: ClientKind) -> bool:
        profile = self._watcher.server.profile
        has_roots = kind is ABLE or (self.handshake and "roots" in (kind.capabilities or ()))
        return bool(has_roots) and not (profile and profile.lists_ignore_roots)

    async def _ask_for_roots(self, request: Request) -> None:
        self._stored.roots = None
        replies: asyncio.Queue[Json] = asyncio.Queue()
        withdraw = request.client.ask(ROOTS, {}, replies.put_nowait)
        try:
            with suppress(TimeoutError):
                self._stored.roots = _roots_digest(await asyncio.wait_for(replies.get(), _ROOTS_SECONDS))
        finally:
            withdraw()

    # The rest

    @property
    def _is_lazy(self) -> bool:
        return self._watcher.server.settings.start == "on-demand"

    def _forget_if_failing(self) -> None:
        """Then the next client starts the server at once, and so does not show a broken one as working."""
        was_failing, self._is_failing = self._is_failing, self._upstream.failure is not None
        if self._is_failing and not was_failing:
            self._stored.forget()
            if not self._is_own_client:
                log.warning("%s %s", self._upstream.failure, TRY_DOCTOR)

    def _has_idled_enough(self) -> bool:
        server = self._watcher.server
        is_due = time.monotonic() > self._used_at + server.settings.idle_timeout
        return is_due and self._is_lazy and not server.keeps_state

    def _kind(self, request: Request) -> ClientKind:
        if self._is_own_client:
            return ABLE
        hello, capabilities = self.handshake, "capabilities"
        if request.stateless:
            hello = {key.removeprefix(PROTOCOL): value for key, value in envelope_of(request.frame).items()}
            capabilities = "clientCapabilities"
        name = get_object(hello, "clientInfo").get("name")
        return ClientKind(str(hello.get("protocolVersion")), str(name), get_object(hello, capabilities))

    async def _wake(self) -> None:
        with suppress(ServerError):  # it is logged, and `status` shows it
            if self._latest:
                await self.ready(self._latest)

    async def _catch_up(self, request: Request) -> None:
        try:
            with suppress(HoldgateError):  # the request that started the server meets the same fault
                await self.compare(request)
            if self._roots_answered:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._roots_answered.wait(), _ROOTS_SECONDS)
                    await asyncio.sleep(_TAKING_IN_ROOTS)
        finally:
            self._comparing = None
            self._awake.set()


def _roots_digest(reply: Json) -> str:
    return digest(get_object(reply, "result").get("roots"))
