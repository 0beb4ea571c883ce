"""The checks that a guess adds for a tool that no profile describes. None of them can allow a call."""

from dataclasses import replace
from urllib.parse import unquote, urlsplit

from holdgate.config.server import Server
from holdgate.facts.flow import FlowTracer
from holdgate.facts.relative_paths import base_folder
from holdgate.facts.walls import is_on_this_machine, path_wall
from holdgate.model.text import quote
from holdgate.model.values import Call, Effect
from holdgate.policy.arguments import GUESSED_PATH
from holdgate.policy.classify import Classification
from holdgate.policy.flow import MOST_DESTINATIONS
from holdgate.policy.guess.calls import GuessedPath, guess_arguments
from holdgate.policy.inputs import Facts, RefusedGuess
from holdgate.policy.profile import Argument, ToolProfile
from holdgate.policy.roles import Role
from holdgate.system.paths import Location, PathRules

MOST_PATHS = 1000


def with_guesses(server: Server, call: Call, facts: Facts, tracer: FlowTracer) -> Facts:
    """Check what look like paths against the boundary, and trace what look like destinations and content."""
    known = facts.classification
    guessed = guess_arguments(call, facts.schema, server.disk.rules, is_read=known.is_accepted)
    if len(guessed.destinations) > MOST_DESTINATIONS:
        return replace(facts, has_too_many_destinations=True)
    if guessed.paths and server.command:  # a remote server's paths are not on this machine
        facts = _with_paths(server, guessed.paths, facts)
    if known.is_accepted or not (guessed.destinations or guessed.content):  # an accepted fetch is traced like any other
        return facts
    profile = ToolProfile(effect=Effect.SEND, arguments=dict.fromkeys(guessed.content, Argument(role=Role.CONTENT)))
    as_sent = Classification(effects=frozenset([Effect.SEND]), profile=profile, found=guessed.destinations)
    is_sealed = server.is_offline and server.settings.trust == "untrusted"  # so what comes back is remembered
    return replace(facts, flow=tracer.trace(call, as_sent, facts.schema, lambda: is_sealed))


def _with_paths(server: Server, paths: list[GuessedPath], facts: Facts) -> Facts:
    if len(paths) > MOST_PATHS:
        reason = f"It seems to name more than {MOST_PATHS:,} paths, which is too many to check."
        return replace(facts, guessed=[RefusedGuess(reason)])
    base = base_folder(server) if any(not server.disk.rules.looks_like_path(each.value) for each in paths) else None
    located = [(each, at) for each in paths if (at := _locate(server, each, base))]
    refused = [found for each, at in located if (found := _refused(server, each, at))]
    locations = {(GUESSED_PATH, each.value): at for each, at in located}
    return replace(
        facts,
        guessed=sorted(refused, key=lambda each: not each.is_sure)[:10],
        locations={**facts.locations, **locations},
    )


def _locate(server: Server, path: GuessedPath, base: str | None) -> Location | None:
    """None for what is most likely a path somewhere else, such as /api/users."""
    disk, rules = server.disk, server.disk.rules
    value = disk.with_home(_in_url(path.value, rules) if path.value[:5].lower() == "file:" else path.value)
    if "\0" in value:
        return None
    full = rules.join(server.cwd if rules.looks_like_path(value) else base or "", value)
    if not (rules.is_absolute(full) or rules.is_remote(full)):  # only its name can be judged
        return Location(rules, full, full)
    if rules.is_remote(full):
        return disk.guess(full, "") if path.is_named or "\\" in value else None  # otherwise, more likely a comment
    has_drive = rules.is_absolute(value) and value[0] != "/"
    is_here = (
        has_drive
        or rules.is_opaque(full)
        or is_on_this_machine(full, disk)
        or is_on_this_machine(rules.plain(full), disk)
    )
    return disk.guess(full, "") if is_here else None


def _in_url(url: str, rules: PathRules) -> str:
    """`file://C:/x` is wrong, and common."""
    parts = urlsplit(url.replace("[", ""))
    return rules.from_url(unquote(parts.netloc * rules.is_absolute(f"{parts.netloc}/") + parts.path))


def _refused(server: Server, path: GuessedPath, at: Location) -> RefusedGuess | None:
    """The guess may be wrong, so it is sure only of a full path to something protected."""
    boundary, write, rules = server.boundary, path.is_written, at.rules
    if at.doubt:
        return RefusedGuess(f"{quote(path.value)} looks like a path, and {at.doubt}.", at.real, path.is_named)
    if not (rules.is_absolute(at.real) and (refusal := boundary.refusal(at.spelled, at.real, write=write))):
        return None
    is_hidden = any(rules.may_be_under(at.real, each.path) for each in boundary.hidden)
    is_protected = is_hidden or boundary.protection(at.real, write=write)
    is_scratch = write and rules.parent(at.real) == "/tmp" and not server.disk.exists(at.real)  # its own /tmp
    if not (is_protected or (path.is_named and not is_scratch and path_wall(server, at.spelled, write=write))):
        return None
    is_sure = is_protected and path.is_named and rules.looks_like_path(path.value)
    reason = f"{quote(path.value)} looks like a path, and {refusal}."
    return RefusedGuess(reason, at.real, bool(is_sure))
