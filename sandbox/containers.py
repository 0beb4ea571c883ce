"""Servers that run in a container, which a daemon starts outside any sandbox of the gateway's."""

from holdgate.system.program_names import program_name

_ENGINES = ("docker", "podman", "nerdctl", "docker-compose", "finch")


def explanation(command: list[str]) -> str | None:
    if (engine := program_name(command[0])) not in _ENGINES:
        return None
    return (
        f"{engine} starts the server in a container, outside Holdgate's sandbox, so Holdgate cannot confine its"
        " files or network, or keep a secret from it. "
        "Rules, approvals, tool reviews, markers, redaction and the ledger still"
        f" apply. Give it `sandbox: none`, and confine it with {engine}'s own options: --network none, --read-only,"
        " and -v for only the folders that it needs. If the server is also on npm or PyPI, that can be confined."
    )
