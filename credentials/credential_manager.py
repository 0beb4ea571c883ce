"""Windows's keyring, the Credential Manager. An entry holds only 2,560 bytes, so a longer secret takes several."""

from itertools import count, takewhile
from typing import Any

_PART = 640  # characters, of up to four bytes each


class CredentialManager:
    """Has the methods of the `keyring` library's back end, and uses that for each part."""

    def __init__(self, backend: Any) -> None:
        self._backend = backend
        backend.persist = "local machine"  # or the secret would roam with the user's profile

    def get_password(self, service: str, name: str) -> str | None:
        return "".join(self._parts(service, name)) or None

    def set_password(self, service: str, name: str, value: str) -> None:
        self.delete_password(service, name)  # or the library would keep the old value under another name
        for number, start in enumerate(range(0, len(value), _PART)):
            self._backend.set_password(_entry(service, name, number), name, value[start : start + _PART])

    def delete_password(self, service: str, name: str) -> None:
        for number in reversed(range(len(self._parts(service, name)))):
            self._backend.delete_password(_entry(service, name, number), name)

    def _parts(self, service: str, name: str) -> list[str]:
        return [*takewhile(bool, (self._backend.get_password(_entry(service, name, n), name) for n in count()))]


def _entry(service: str, name: str, number: int) -> str:
    """Windows ignores letter case here, and Holdgate's names do not. So each capital is marked."""
    marked = "".join(f"^{letter}" if letter.isupper() else letter for letter in name)
    return f"{service}:{marked}" + f" (part {number + 1})" * bool(number)
