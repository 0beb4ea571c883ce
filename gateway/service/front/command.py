"""Taking `holdgate run` before the ordinary command line is even imported."""

import os
import sys

from holdgate.service.front import address, connect, messages
from holdgate.service.front.relay import Relay, say

_OPTIONS = ("--config", "--client", "--workspace", "--log-format")


def run_through_daemon(arguments: list[str]) -> int | None:
    """The exit status. None if the ordinary command has to run: then nothing has been read from the client."""
    if not (connect.is_wanted() and sys.stdin and sys.stdout and sys.stderr and (parsed := parse(arguments))):
        return None
    options, servers = parsed
    policy = address.policy_file(options.get("--config"))
    log_format = options.get("--log-format", os.environ.get("HOLDGATE_LOG_FORMAT") or "text").lower()
    if log_format not in ("text", "json") or not os.path.isfile(policy):
        return None
    try:
        folder = os.path.realpath(options["--workspace"]) if options.get("--workspace") else os.getcwd()
    except FileNotFoundError:
        folder = ""
    greeting = messages.Greeting(servers, options.get("--client", ""), folder, log_format)
    try:
        relay = Relay(policy, greeting)
    except OSError as error:
        if str(error):
            say(
                f"Holdgate is running without its shared background process, which cannot be used: {error}.", log_format
            )
        return None
    return relay.run()


def parse(arguments: list[str]) -> tuple[dict[str, str], list[str]] | None:
    """The options and the servers of a plain `run`. Help, and every mistake, is left to the ordinary command."""
    options: dict[str, str] = {}
    words: list[str] = []
    rest = iter(arguments)
    for argument in rest:
        if not argument.startswith("-"):
            words.append(argument)
            continue
        name, equals, joined = argument.partition("=")
        value = joined if equals else next(rest, None)
        if not value or name not in (_OPTIONS if words else _OPTIONS[:1]):
            return None
        options[name] = value
    return (options, words[1:]) if words[:1] == ["run"] and words[1:] else None
