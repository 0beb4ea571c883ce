"""Carrying the time-out of a client's entry over to its server in the policy."""

from contextlib import suppress

from holdgate.adapters.clients.entries import Entry
from holdgate.adapters.clients.timeouts import call_timeout
from holdgate.config.server_settings import ServerSettings
from holdgate.model.durations import parse_duration
from holdgate.model.values import Json

_USUAL_CLIENT = 60  # the default wait at a hold fits inside this
_DEFAULT = ServerSettings.model_fields["timeout"].default


def settings_for(entry: Entry) -> Json:
    """A short time-out bounds the wait at a hold, and a long one is how long the server may take."""
    if not (seconds := call_timeout(entry)):
        return {}
    if seconds < _USUAL_CLIENT:
        return {"client_timeout": f"{seconds}s"}
    return {"timeout": f"{seconds}s"} if seconds > _DEFAULT else {}


def are_met(wanted: Json, there: Json) -> bool:
    """Whether a server that is already in the policy suits an entry with these settings."""
    with suppress(ValueError):
        mine, theirs = (parse_duration(each.get("timeout", f"{_DEFAULT}s")) for each in (wanted, there))
        soonest, given = (parse_duration(each.get("client_timeout") or f"{_USUAL_CLIENT}s") for each in (wanted, there))
        return ("timeout" not in wanted or theirs >= mine) and ("client_timeout" not in wanted or given <= soonest)
    return False
