"""The daemon's end of one session's socket.

The front keeps each of the client's lines until it is told what to do with it. Most are forgotten with their answer.
Those that set the session up, such as the handshake, are replaced by a note. So is each open question to the client.
If this daemon dies, the front gives all that it still has to the next one.
"""

import asyncio
import contextvars
import os
import socket
from functools import partial

from holdgate.adapters.frames import (
    INTERNAL_ERROR,
    INVALID_REQUEST,
    FrameError,
    RequestId,
    decode,
    encode,
    error_frame,
    is_id,
    notification,
)
from holdgate.model.values import Json, get_object
from holdgate.proxy.connection import Connection, Endpoint, refusal_of
from holdgate.proxy.request import RequestContext
from holdgate.service.daemon.receipts import Receipts
from holdgate.service.daemon.resumption import Resumption, digest_of, setting_of
from holdgate.service.front import messages
from holdgate.system.pipes import Writer
from holdgate.upstream.messages import KINDS, LISTEN

_MIN_BACKLOG = 256 << 20
_NO_CALL = "-"  # on the receipt of a request that is no call
_REPEATABLE = {
    *("ping", "server/discover", "completion/complete", "resources/list", "resources/templates/list", LISTEN),
    *("tasks/get", "tasks/result", "tasks/list"),
}
_NOT_REPEATED = "Holdgate's background process ended during this request. It may have reached the server."
_WITHDRAWN = "Holdgate's background process ended."


class Link:
    def __init__(self, connection: socket.socket, receipts: int, max_frame: int, generation: int) -> None:
        self.ended = asyncio.Event()  # the front says no more
        self.context = contextvars.copy_context()  # which says whose log a line goes to
        self._socket = connection
        self._receipts = Receipts(receipts)
        self._writer = Writer(os.dup(connection.fileno()), max(_MIN_BACKLOG, 4 * max_frame))
        self._max_frame = max_frame
        self._generation = generation
        self._decoder = messages.Decoder()
        self._last_line = self._questions_asked = 0
        self._open: dict[int, Json] = {}  # requests, by the number of their line
        self._settings: dict[object, int] = {}  # the line that last set each thing up
        self._questions: dict[RequestId, tuple[int, RequestId]] = {}  # by the client's id: the note, and our own id

    def begin(self, endpoint: Endpoint) -> Connection:
        self._resumption = Resumption(endpoint, self.send)
        self._connection = Connection(self._resumption if self._generation else endpoint, self.send)
        asyncio.get_running_loop().add_reader(self._socket, self._read)
        return self._connection

    def send(self, frame: Json) -> None:
        """For all but the answers to the client's requests."""
        if "method" in frame and "id" in frame:
            self._ask(frame)
        elif frame.get("method") == "notifications/cancelled":
            self._withdraw(frame)
        else:
            self._output(0, encode(frame))

    def stop_reading(self) -> None:
        if not self.ended.is_set():
            self.ended.set()
            asyncio.get_running_loop().remove_reader(self._socket)

    @property
    def is_quiet(self) -> bool:
        return all(frame["method"] == LISTEN for frame in self._open.values())

    @property
    def awaits_server(self) -> bool:
        return any(map(self._receipts.exists_for, self._open))

    @property
    def is_cut_off(self) -> bool:
        return self._writer.ended.is_set()

    async def close(self, seconds: float, *, may_rest: bool) -> None:
        if may_rest and self.is_quiet:
            self._writer.write(messages.pack(messages.REST, self._last_line))
        await asyncio.wait([asyncio.ensure_future(self._writer.drain())], timeout=seconds)
        self._writer.close()

    # From the front

    def _read(self) -> None:
        try:
            data = self._socket.recv(1 << 16)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        try:
            for message in self._decoder.feed(data):
                self._take(*message)
        except BaseException:  # the front still has the line, so the session can go on with a new link
            self.stop_reading()
            raise
        if not data:
            self.stop_reading()

    def _take(self, kind: int, number: int, payload: bytes) -> None:
        self._last_line = max(self._last_line, number)
        try:
            if kind == messages.NOTE:
                self._take_note(number, payload)
            elif kind == messages.LONG_LINE:
                problem = f"it is larger than the limit of {self._max_frame:,} bytes (`max_frame` in the policy)"
                raise FrameError(problem, INVALID_REQUEST, payload[: messages.EDGE], payload[messages.EDGE :])
            elif "method" not in (frame := decode(payload)):
                self._take_reply(frame)
                self._output(number)
            elif "id" in frame:
                self._take_request(number, frame, payload)
            else:
                self._take_notification(number, frame, payload)
        except FrameError as error:
            is_taken = error.is_reply and self._take_reply(refusal_of(error))
            self._output(number, b"\n" if is_taken else encode(refusal_of(error)))

    def _take_note(self, number: int, note: bytes) -> None:
        if number < 0:  # a question that nobody is waiting on any more
            params = {"requestId": decode(note)["id"], "reason": _WITHDRAWN}
            self._output(number, encode(notification("notifications/cancelled", params)))
            return
        digest, _, line = note.partition(b" ")
        self._supersede(setting_of(decode(line)), number)
        self._resumption.add(line, digest)

    def _take_request(self, number: int, frame: Json, line: bytes) -> None:
        context = RequestContext(sent_as=self._receipts.take_over(number))
        context.before_sending = partial(self._write_receipt, number)
        self._open[number] = frame
        setting = None if frame["method"] in KINDS else setting_of(frame)
        answer = partial(self._answer, number, setting, line if setting else b"")
        if context.sent_as == _NO_CALL:
            answer(error_frame(frame["id"], INTERNAL_ERROR, _NOT_REPEATED))
            return
        if not (setting or frame["method"] in KINDS or frame["method"] in _REPEATABLE):
            self._write_receipt(number, _NO_CALL)
        self._connection.start(frame, context, answer)

    def _take_notification(self, number: int, frame: Json, line: bytes) -> None:
        if frame["method"] == "notifications/cancelled":
            cancelled = get_object(frame, "params").get("requestId")
            for each in [each for each, request in self._open.items() if request["id"] == cancelled]:
                if is_id(cancelled):
                    self._finish(each)
        if setting := setting_of(frame):
            self._output(number, note=b"- " + line)
            self._supersede(setting, number)
        else:
            self._output(number)
        self._connection.received(frame)

    def _take_reply(self, frame: Json) -> bool:
        if not (question := self._questions.pop(frame.get("id"), None)):  # type: ignore[arg-type]
            return False
        self._output(question[0])
        return self._connection.endpoint.replied(frame | {"id": question[1]})

    # To the front

    def _answer(self, number: int, setting: object, line: bytes, reply: Json) -> None:
        if not setting or "result" not in reply:
            self._finish(number, encode(reply))
            return
        is_undone = decode(line)["method"] == "resources/unsubscribe"
        self._finish(number, encode(reply), b"" if is_undone else b"%b %b" % (digest_of(reply), line))
        self._supersede(setting, None if is_undone else number)

    def _finish(self, number: int, frame: bytes = b"\n", note: bytes = b"") -> None:
        self._open.pop(number, None)
        self._output(number, frame, note)
        self._receipts.answered(number)

    def _supersede(self, setting: object, number: int | None) -> None:
        if earlier := self._settings.pop(setting, None):
            self._output(earlier)
        if number:
            self._settings[setting] = number

    def _ask(self, frame: Json) -> None:
        """A late answer to an earlier daemon's question must not pass for the answer to one of ours, such as a form."""
        theirs = f"{frame['id']}/{self._generation}" if self._generation else frame["id"]
        self._questions_asked += 1
        self._questions[theirs] = (number := -(self._generation << 32 | self._questions_asked), frame["id"])
        note = encode({"jsonrpc": "2.0", "id": theirs, "method": ""})
        self._output(number, encode(frame | {"id": theirs}), note)

    def _withdraw(self, frame: Json) -> None:
        params = get_object(frame, "params")
        for theirs, (number, ours) in self._questions.items():
            if ours == params.get("requestId"):
                del self._questions[theirs]
                self._output(number, encode(frame | {"params": params | {"requestId": theirs}}))
                return
        self._output(0, encode(frame))

    def _write_receipt(self, number: int, call_id: str) -> None:
        if self._writer.is_flushed:
            self._receipts.delivered()
        self._receipts.write(number, call_id)

    def _output(self, number: int, frame: bytes = b"\n", note: bytes = b"") -> None:
        self._writer.write(messages.pack(messages.OUTPUT, number, frame + note))
