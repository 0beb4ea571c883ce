"""The system's keyring: the Secret Service, the Keychain or the Credential Manager. Never a plain-text back end."""

import pkgutil
import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from holdgate.credentials.credential_manager import CredentialManager
from holdgate.credentials.errors import NoKeyring, SecretError
from holdgate.system import IS_LINUX, IS_WINDOWS, NAME, session_bus

T = TypeVar("T")

_SERVICE = "holdgate"
_BACKENDS = {"Linux": "SecretService:Keyring", "macOS": "macOS:Keyring", "Windows": "Windows:WinVaultKeyring"}


class Keychain:
    def __init__(self, patience: float) -> None:
        self._patience = patience

    def check(self) -> None:
        """Raises `NoKeyring` if there is none."""
        self._call(lambda backend: None)

    def get(self, name: str) -> str:
        value: str | None = self._call(lambda backend: backend.get_password(_SERVICE, name))
        if value is None:
            raise SecretError(f"It is no longer in the keyring. Run `holdgate secret set {name}`.")
        return value

    def set(self, name: str, value: str) -> None:
        self._call(lambda backend: backend.set_password(_SERVICE, name, value))

    def delete(self, name: str) -> None:
        self._call(lambda backend: backend.get_password(_SERVICE, name) and backend.delete_password(_SERVICE, name))

    def _call(self, action: Callable[[Any], T]) -> T:
        """A locked keyring can wait for ever on a dialog that nobody sees, so this runs where it can be abandoned."""
        outcome: queue.Queue[T | SecretError] = queue.Queue()
        locked = "Unlock it, then try again."

        def run() -> None:
            try:
                outcome.put(action(_backend()))
            except SecretError as error:
                outcome.put(error)
            except Exception as error:
                outcome.put(SecretError(f"The keyring is locked or refused ({type(error).__name__}). {locked}"))

        threading.Thread(target=run, daemon=True).start()
        try:
            result = outcome.get(timeout=self._patience)
        except queue.Empty:
            problem = f"The keyring did not answer in {self._patience:g} s, so it may be locked."
            raise SecretError(f"{problem} {locked}") from None
        if isinstance(result, SecretError):
            raise result
        return result


def _backend() -> Any:
    if IS_LINUX and not session_bus.find():
        raise NoKeyring("There is no keyring, as there is no D-Bus session.")
    backend = pkgutil.resolve_name(f"keyring.backends.{_BACKENDS[NAME]}")
    if not backend.viable:
        raise NoKeyring("No keyring service is running.")
    return CredentialManager(backend()) if IS_WINDOWS else backend()
