"""`${env:NAME}` and `${env:NAME:-default}`: values from the gateway's own environment, which its client sets."""

import os
import re

VARIABLE = re.compile(r"\$\{env:(\w+)(?::-((?:\$\{secret:[^}]*\}|[^}])*))?\}")


def from_environment(text: str) -> str:
    """Only the policy can name a secret, so a value that does is not taken."""

    def value_of(found: re.Match[str]) -> str:
        value = os.environ.get(found[1], "")
        return value if value and "${secret:" not in value else found[2] or ""

    return VARIABLE.sub(value_of, text)
