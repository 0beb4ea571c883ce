"""Which built-in profile describes an entry's server: by its package, image, program or address."""

import re
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from urllib.parse import urlsplit

from holdgate.config.document import Document, read
from holdgate.config.snapshot import BUILT_IN_PROFILES
from holdgate.sandbox import containers, programs
from holdgate.system.paths.disk import DISK
from holdgate.system.program_names import program_name

_KEYS = re.compile(rb"^(?:packages|images|programs|urls):.*\n(?:[ #-].*\n)*", re.MULTILINE)
# The options of `docker run` that take no value.
_SWITCHES = re.compile(r"-[ditPq]+|--(?:rm|init|interactive|tty|detach|privileged|read-only|quiet|publish-all)")


def by_package(name: str, manager: str = "npm") -> str | None:
    """PyPI takes `My_Server` and `my-server` for one name, and npm does not."""
    if manager == "npm":
        return _find("packages", re.escape(name), lambda listed: listed == name)
    words = re.split(r"[-_.]+", name.lower())
    return _find(
        "packages", r"[-_.]+".join(map(re.escape, words)), lambda listed: re.split(r"[-_.]+", listed.lower()) == words
    )


def by_command(command: list[str]) -> str | None:
    """For a server that is installed already, or that runs in a container."""
    if containers.explanation(command):
        image = _repository(image_of(command))
        return _find("images", re.escape(image), lambda listed: _repository(listed) == image)
    program, manager = program_name(command[0]), "uv" if command[1:2] == ["-m"] else "npm"
    return by_package(installed_name(command), manager) or _find(
        "programs", re.escape(program), lambda listed: listed == program
    )


def by_url(url: str) -> str | None:
    """A listed address covers the paths below it, with any query."""
    origin, path = _parts(url)

    def covers(listed: str) -> bool:
        own_origin, own_path = _parts(listed)
        return own_origin == origin and path.startswith(own_path) and "/../" not in path

    return _find("urls", re.escape(origin), covers)


def image_of(command: list[str]) -> str:
    """The first word after `run` that is neither an option nor an option's value."""
    words = command[command.index("run") :] if "run" in command[1:3] and "compose" not in command[:2] else []
    for before, word in pairwise(words):
        is_value = before.startswith("-") and "=" not in before and not _SWITCHES.fullmatch(before)
        if not (word.startswith("-") or is_value):
            return word
    return ""


def _find(key: str, mention: str, matches: Callable[[str], bool]) -> str | None:
    """Parsing YAML is slow, so only these few lines of a profile are parsed, and only if `mention` matches."""
    for name, lines in _identities().items():
        if mention and re.search(mention, lines.decode()):
            listed = Document(BUILT_IN_PROFILES / f"{name}.yaml", lines).data.get(key) or []
            if any(map(matches, [listed] if isinstance(listed, str) else listed)):
                return name
    return None


@cache
def _identities() -> dict[str, bytes]:
    return {path.stem: b"".join(_KEYS.findall(read(path))) for path in sorted(BUILT_IN_PROFILES.glob("*.yaml"))}


def _repository(image: str) -> str:
    """Without its registry, tag or digest, so that a company's mirror of an image matches too."""
    return re.sub(r"^[^/]*[.:][^/]*/|(?::[\w.-]+)?(?:@.*)?$", "", image)


def _parts(url: str) -> tuple[str, str]:
    try:
        parts = urlsplit(url)
    except ValueError:
        return "", ""
    host = parts.netloc.rpartition("@")[2].lower().removesuffix(":443")
    return f"{parts.scheme}://{host}", f"{parts.path.rstrip('/')}/"


def installed_name(command: list[str]) -> str:
    """The package behind `python -m NAME`, a file in `node_modules`, or a program of the package's name."""
    if command[1:2] == ["-m"]:
        return "".join(command[2:3]).replace("_", "-")
    file = DISK.real(programs.script_of(command) or programs.which(command[0]) or "/")
    found = re.findall(r"/node_modules/((?:@[^/]+/)?[^/]+)", file)
    return found[-1] if found else program_name(command[0])
