"""One run: a warm-up, a rest, the long stretch, another rest, and the checks."""

import random
import signal
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial

import leaks
from checks import Checks
from clients import PATIENCE, Client, Gateway
from faults import Faults
from history import Call
from person import Browser, Person
from traffic import Traffic

REQUESTS_AT_ONCE = 3  # from each client
WARM_UP = 0.25  # of the time


class Soak:
    def __init__(self, stage, seed):
        run, serve = ("run", "p"), ("serve", "--port", "0")
        lasting_http = Gateway(stage, "the lasting HTTP gateway", *serve, lasting=True)
        self.clients = [
            Client(Gateway(stage, "the lasting stdio gateway", *run, lasting=True), "handshake"),
            Client(lasting_http, "handshake"),
            Client(lasting_http, "stateless"),
            Client(Gateway(stage, "a stdio gateway", *run), "handshake"),
            Client(Gateway(stage, "a stdio gateway", *run), "stateless"),
            Client(Gateway(stage, "an HTTP gateway", *serve), "stateless"),
        ]
        console = Gateway(stage, "the console", *serve, "--on-demand")
        self.stage, self.usage = stage, []
        self.gateways = [*dict.fromkeys(client.gateway for client in self.clients), console]
        self.decks = Faults(stage, self.clients, console).decks
        traffic, person = Traffic(stage), Person(stage, seed)
        actors = [
            *((partial(traffic.step, client), 0) for client in self.clients * REQUESTS_AT_ONCE),
            *((partial(person.at_console, Browser(stage, each)), 0.3) for each in (console, lasting_http)),
            (person.in_terminal, 1),
            *((deck.step, deck.pause) for deck in self.decks),
        ]
        self._actors = [(step, pause, random.Random(f"{seed} {n}")) for n, (step, pause) in enumerate(actors)]

    def run(self, seconds):
        """Gives each promise with its violations."""
        leaks.adopt_orphans()
        try:
            unwell = list(self._recover())
            for share in (WARM_UP, 1 - WARM_UP):
                self._play(seconds * share)
                unwell += self._recover()
                self.usage.append({each.name: leaks.usage_of(each) for each in self.gateways if each.lasting})
            unwell += self._crashes()
        finally:
            try:
                for gateway in (each for each in self.gateways if each.is_alive):
                    gateway.end(signal.SIGTERM)
            finally:
                survivors = leaks.kill_survivors()
        checks = Checks(self.stage)
        return {
            "nothing ran unauthorised": list(checks.nothing_ran_unauthorised()),
            "nothing ran twice": list(checks.nothing_ran_twice()),
            "nothing ran unrecorded": list(checks.nothing_ran_unrecorded()),
            "every request got one answer": list(checks.every_request_got_one_answer()),
            "the ledger verifies": list(checks.the_ledger_verifies()),
            "no error went unhandled": list(checks.no_error_went_unhandled()),
            "every gateway recovered": unwell,
            "nothing leaked": [*leaks.growth(*self.usage), *survivors],
        }

    def _play(self, seconds):
        """Each actor has a thread, and finishes the step that it is in. An error in one ends the run."""
        over = threading.Event()

        def act(step, pause, draw):
            while not over.wait(pause * draw.uniform(0.5, 1.5)):
                step(draw)

        with ThreadPoolExecutor(len(self._actors)) as pool:
            try:
                wait(acting := [pool.submit(act, *actor) for actor in self._actors], seconds, FIRST_EXCEPTION)
            finally:
                over.set()
        for actor in acting:
            actor.result()

    def _recover(self):
        """With the faults gone, every client can read again, and no call stays under way."""
        for client in self.clients:
            if not _comes_true(partial(_can_read, client)):
                yield f"the {client.name} cannot read"
        under_way = partial(self.stage.sql, "SELECT id FROM calls WHERE state = 'attempted'")
        if not _comes_true(lambda: not under_way(), 10):
            yield from (f"call {call_id} is still on record as under way" for (call_id,) in under_way())

    def _crashes(self):
        for gateway in self.gateways:
            for process in (each for each in gateway.started - gateway.ended if each.poll() is not None):
                yield f"{gateway.name} ended by itself, with status {process.returncode}"


def _can_read(client):
    request = client.call(Call.of("read", {"ref": str(time.time()), "ending": "reply"}))
    return request and request.status.get("state") == "succeeded"


def _comes_true(condition, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (is_true := condition()) and time.monotonic() < deadline:
        time.sleep(0.5)
    return is_true
