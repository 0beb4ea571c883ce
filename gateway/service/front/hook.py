"""`holdgate hook`, before anything heavy is imported. Every client runs the tool if its hook crashes or is late.

So whatever goes wrong here or later ends in `refuse`, and a timer calls that shortly before the client would give up.
"""

import os
import sys
import time

from holdgate.service.front import address, connect, messages
from holdgate.system import watchdog

CLIENTS = ("claude-code", "codex", "gemini-cli")
USUAL_TIMEOUT = 60.0  # the shortest of the clients' defaults
MOST_BYTES = 48 << 20
_PROMPT_EVENTS = (b'"UserPromptSubmit"', b'"BeforeAgent"')
_PROJECT_VARIABLES = {"claude-code": "CLAUDE_PROJECT_DIR", "gemini-cli": "GEMINI_PROJECT_DIR"}


class HookRequest:
    """One event. `deadline` is on the monotonic clock, which all processes share."""

    def __init__(self, client: str, folder: str, deadline: float, event: bytes = b"") -> None:
        self.client = client
        self.folder = folder
        self.deadline = deadline
        self.event = event
        self.child = watchdog.Child()  # the process that judges it, where no daemon does

    @property
    def seconds_to_wait(self) -> float:
        return max(0, self.deadline - time.monotonic()) * 0.85

    def encode(self) -> bytes:
        return b"\0".join((*map(os.fsencode, (self.client, self.folder, str(self.deadline))), self.event))

    @classmethod
    def decode(cls, payload: bytes) -> "HookRequest":
        client, folder, deadline, event = payload.split(b"\0", 3)
        return cls(client.decode(), os.fsdecode(folder), float(deadline), event)


def run_hook(arguments: list[str]) -> None:
    """Ends the process, unless the ordinary command has to explain a mistake or print its help."""
    options: dict[str, str] = {}
    words, rest = [], iter(arguments)
    for argument in rest:
        name, equals, joined = argument.partition("=")
        if name in ("--config", "--timeout"):
            options[name] = joined if equals else next(rest, "")
        else:
            words.append(argument)
    timeout = options.get("--timeout", str(USUAL_TIMEOUT))
    if len(words) == 2 and words[0] == "hook" and words[1] in CLIENTS and timeout.replace(".", "", 1).isdecimal():
        answer_event(words[1], options.get("--config"), float(timeout))


def answer_event(client: str, policy: str | None, timeout: float) -> None:
    seconds = timeout - min(5, timeout / 4)
    request = HookRequest(client, "", time.monotonic() + seconds)
    try:
        watchdog.after(seconds, lambda: refuse(request, "It did not finish in time. `holdgate status` may say why."))
        request.folder = os.path.realpath(os.environ.get(_PROJECT_VARIABLES.get(client, "")) or ".")
        request.event = sys.stdin.buffer.read(MOST_BYTES + 1)
        if len(request.event) > MOST_BYTES:
            refuse(request, f"The hook's event is larger than {MOST_BYTES >> 20} MiB.")
        if not (connect.is_wanted() and _through_daemon(request, address.policy_file(policy))):
            _in_a_child(request, policy)
    except BaseException as error:
        refuse(request, f"It met an error ({type(error).__name__}). `holdgate doctor` may say more.")


def finish(answer: bytes) -> None:
    sys.stdout.buffer.write(answer + b"\n" * bool(answer))
    sys.stdout.flush()
    os._exit(0)


def refuse(request: HookRequest, reason: str) -> None:
    """Status 2 with a reason denies, in every client. A prompt is let through, since it only vouches for less."""
    is_prompt = b'"tool_name"' not in request.event and any(name in request.event for name in _PROMPT_EVENTS)
    lead = "Holdgate did not see this prompt." if is_prompt else "Holdgate could not check this call, so it is denied."
    if b'"tool_response"' in request.event:
        lead = "This call ran, but Holdgate could not record what it read."
    try:
        os.write(2, f"{lead} {reason} Tell the user.\n".encode(errors="replace"))
        request.child.kill()
    finally:
        os._exit(0 if is_prompt else 2)


def _in_a_child(request: HookRequest, policy: str | None) -> None:
    """A parser can crash its process, or keep a timer in it from being heard. This process is then left to refuse."""
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    task = b"\0".join((os.fsencode(policy or ""), b"%d" % os.getpid(), request.encode()))
    status = request.child.run("holdgate.service.hook_process", task)
    if status not in (0, 2):
        refuse(request, f"It ended unexpectedly, with status {status}. `holdgate doctor` may say more.")
    os._exit(status)


def _through_daemon(request: HookRequest, policy: str) -> bool:
    """False if no daemon has answered. The event is then judged here, which at worst records it twice."""
    if not os.path.isfile(policy):
        return False
    try:
        connection, _ = connect.ask(policy, messages.HOOK, request.encode(), [])
        connection.settimeout(None)
        connection.send(b"?")
        decoder = messages.Decoder()
        while data := connection.recv(1 << 16):
            for kind, _, answer in decoder.feed(data):
                if kind == messages.OUTPUT:
                    finish(answer)
                if answer:
                    refuse(request, answer.decode(errors="replace"))
                return False
    except OSError:
        pass
    return False
