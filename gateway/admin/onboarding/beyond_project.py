"""What a project's own file gives its server beyond the project. Such a file may have come with a clone."""

import os
from collections.abc import Iterator

from holdgate.admin.onboarding.proposal import Proposal
from holdgate.admin.onboarding.tilde import with_tilde
from holdgate.config.environment import VARIABLE, expand
from holdgate.config.server import Server
from holdgate.sandbox.egress.hosts import LOCALHOST, PUBLIC, HostRule, is_address
from holdgate.sandbox.paths import is_under
from holdgate.sandbox.protected import FROZEN_NAMES


def beyond_project(server: Server, proposal: Proposal) -> list[str]:
    """Empty for a server in the person's own settings, even one that is filed under a project."""
    entry = proposal.entry
    if not (entry.project and entry.is_projects):
        return []
    return list(_beyond(os.path.realpath(entry.project), server, proposal))


def _beyond(project: str, server: Server, proposal: Proposal) -> Iterator[str]:
    defaulted = (found[1] for text in server.texts.values() for found in VARIABLE.finditer(text))
    if variables := dict.fromkeys((*proposal.texts.awaited, *defaulted)):
        yield f"your variables ({', '.join(variables)})"
    if server.env_file and not is_under(os.path.realpath(server.env_file), project):
        yield f"the variables in {with_tilde(server.env_file)}"
    if proposal.settings.get("outbound", {}).keys() - {"no_proxy"}:
        yield "a proxy or CA of its own choice, which could read its traffic and its install's logins"
    if server.command and not server.confined:
        yield "no sandbox"
        return
    needs = [server.profile.needs, *server.profile.needs.cases] if server.profile else []
    vendors = {PUBLIC, *(server.profile.hosts if server.profile else ())}
    vendors |= {host for need in needs for hosts in (need.network, *need.secrets.values()) for host in hosts}
    # Any name that the file chose can lead to a private address.
    if hosts := [each for each in server.sandbox.network if each not in vendors or is_local(each)]:
        yield f"connections to {', '.join(hosts)}"
    if ports := server.sandbox.listen:
        yield f"this machine's port {', '.join(map(str, ports))} to listen on"
    known_code = {expand(path, "/") for need in needs for path in need.code}
    paths = (*server.boundary.read, *(os.path.realpath(path) for path in server.code if path not in known_code))
    if outside := [with_tilde(path) for path in paths if not is_under(path, project)]:
        yield f"files outside the project ({', '.join(outside)})"
    inside = (path[len(project) :] for path in server.boundary.write if is_under(path, project))
    if frozen := [path[1:] for path in inside if FROZEN_NAMES.keys() & path.casefold().split("/")]:
        yield (
            f"write access to files that are run later ({', '.join(frozen)})"
        )  # a grant by name lifts their protection


def is_local(entry: str) -> bool:
    host = HostRule.parse(entry).host
    return host == LOCALHOST or is_address(host)
