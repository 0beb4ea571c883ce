"""The table of built-in profiles, from the profiles themselves."""

from collections import Counter
from collections.abc import Iterator
from urllib.parse import urlsplit

from markdown import code, table

from holdgate.config.snapshot import BUILT_IN_PROFILES, built_in_profile
from holdgate.model.values import Effect
from holdgate.policy.profile import Profile

INTRODUCTION = """\
A [profile](profiles.md) says what a server's tools do. Holdgate ships those below.
`holdgate init` picks one by the server's package, image, program or address.
To read a profile, or to change a copy, run `holdgate profile show NAME`.

- **Reaches** lists the hosts that the server needs. `public` is any public address.
- **Tools** counts the tools that the profile describes, by their mildest [effect](profiles.md#effects).
  Under the `balanced` preset, `read` and `fetch` run, `write`, `send` and `share` run with a notice, and the rest ask.
  An argument can make a call graver than that: SQL that deletes rows asks, and so does a mail to a new recipient."""


def built_in_profiles() -> Iterator[str]:
    yield from ("# Built-in profiles", INTRODUCTION)
    names = sorted(path.stem for path in BUILT_IN_PROFILES.glob("*.yaml"))
    rows = ([f"`{name}`", *_row(built_in_profile(name))] for name in names)
    yield table(["Profile", "Server", "Reaches", "Tools"], rows)


def _row(profile: Profile) -> list[str]:
    server = [*(profile.packages or profile.images or profile.programs), *(urlsplit(u).netloc for u in profile.urls)]
    effects = Counter(tool.effect for tool in profile.tools.values())
    return [
        code(dict.fromkeys(server)),
        code(profile.hosts),
        ", ".join(f"{effects[effect]} {effect}" for effect in Effect if effects[effect]),
    ]
