"""Reads the digests, fingerprints and JSON shapes that the scenario of `team_state.py` stores.

`cd tests; python -m support.golden` rewrites the expected values. Do that only together with a migration, or when
the scenario changes: a stored digest that changes silently voids users' pins, grants and holds.
"""

import json
from array import array

from support.released import fixed_world
from support.team_state import fixed_hosts, use_as_a_team
from support.world import ROOT

GOLDEN = ROOT / "tests" / "compatibility" / "golden.json"


def shape(value):
    """The field names and types of a value whose text is prose or random."""
    return {key: type(each).__name__ for key, each in value.items()}


def stored_values(world, said):
    """The values of each kind. Random call ids are replaced by the scenario's names for the calls."""
    names = {call_id: name for name, call_id in said["calls"].items()}

    def by_call(query):
        return {names[call_id]: rest for call_id, *rest in world.sql(query) if call_id in names}

    def json_by_call(query):
        return {name: json.loads(text) for name, (text,) in by_call(query).items()}

    def rows(query):
        return sorted(map(list, world.sql(query)))

    values = {
        "hold bindings": by_call("SELECT call_id, binding, latest_binding FROM holds"),
        "hold briefs": {name: _brief(each) for name, each in json_by_call("SELECT call_id, brief FROM holds").items()},
        "hold endorsers": json_by_call("SELECT call_id, endorsers FROM holds WHERE endorsers != '[]'"),
        "cards": {name: _card(each) for name, each in json_by_call("SELECT call_id, card FROM cards").items()},
        "grant subjects": by_call("SELECT call_id, subject FROM grants"),
        "grant reaches": {
            name: reach | {"destination": bool(reach["destination"])}
            for name, reach in json_by_call("SELECT call_id, reach FROM grants").items()
        },
        "declined": rows("SELECT binding FROM declined"),
        "pin scopes": rows("SELECT scope, kind FROM first_listings"),
        "pins": {
            f"{scope[:8]} {kind} {json.loads(name)}": digest
            for scope, kind, name, digest in world.sql("SELECT scope, kind, name, digest FROM pins")
        },
        "effect identities": by_call("SELECT call_id, identity FROM effects"),
        "effect targets": json_by_call("SELECT call_id, targets FROM effects"),
        "effect plans": json_by_call("SELECT call_id, plan FROM effects WHERE plan != 'null'"),
        "undos": json_by_call("SELECT call_id, way FROM undos"),
        "failures": rows("SELECT identity, server, error, context, count FROM failures"),
        "charges": rows("SELECT account, amount, total FROM charges"),
        "prints": {
            name: sorted(array("q", prints))
            for name, (prints,) in by_call("SELECT call_id, prints FROM prints").items()
        },
        "secret prints": rows("SELECT person, place, length, hash FROM secret_prints"),
        "known destinations": {
            key: json.loads(audience) for key, audience in world.sql("SELECT key, audience FROM known_destinations")
        },
        "recent reads": rows("SELECT person, client, label FROM recent_reads"),
        "unfinished details": {
            name: _detail(each) for name, each in json_by_call("SELECT call_id, detail FROM unfinished").items()
        },
        "call bases": json_by_call("SELECT id, basis FROM calls WHERE basis IS NOT NULL"),
        "sightings": rows("SELECT DISTINCT reader, substr(path, 1, 64) FROM sightings"),
        "pauses": rows("SELECT server, policy FROM pauses"),
        "notice channels": rows("SELECT DISTINCT channel, policy FROM notices"),
        "key names": rows("SELECT name FROM keys"),
        "redaction mark": said["redacted"],
        "kept homes": sorted(path.name for path in (world.state / "homes").iterdir()),
    }
    text = json.dumps(values)
    for call_id, name in names.items():
        text = text.replace(call_id, f"<{name}>")
    return json.loads(text)


def _brief(brief):
    return _as_released(brief) | {"card": _card(brief["card"]), "vouches": shape(brief["vouches"])}


def _card(card):
    return shape(_as_released(card))


def _as_released(stored):
    """Without the offer of "Always allow", the record of what was cut, and what to stress: the release stored none."""
    added = ("always", "card_whole", "always_whole", "highlights", "warnings", "restated_diff")
    return {key: value for key, value in stored.items() if key not in added}


def _detail(detail):
    """Digests are kept whole. Of times, prose and whole replies, only the type is kept."""
    return shape(detail) | {key: detail[key] for key in ("scope", "calls", "state", "params") if key in detail}


if __name__ == "__main__":
    with fixed_world() as world, fixed_hosts() as hosts:
        values = stored_values(world, use_as_a_team(world, hosts))
    GOLDEN.write_text(json.dumps(values, indent=1, sort_keys=True) + "\n")
