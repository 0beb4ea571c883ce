"""The key of an unlocked vault, kept in memory until the machine restarts.

A desktop client cannot ask for the passphrase, and putting it in the client's settings would store it in plain text.
"""

from contextlib import suppress

from holdgate.credentials.errors import SecretError
from holdgate.credentials.files import write_whole
from holdgate.system import NAME, private

FOLDER = private.IN_MEMORY


def recall(vault_id: str) -> bytes | None:
    with suppress(OSError, ValueError):
        return bytes.fromhex((FOLDER / vault_id).read_text()) if FOLDER and private.is_private(FOLDER) else None
    return None


def remember(vault_id: str, key: bytes) -> None:
    if not FOLDER:
        raise SecretError(
            f"The vault cannot be kept unlocked on {NAME}, which has no private folder in memory for its key. Put each"
            " secret in the system's keyring, with `holdgate secret set NAME`, or set HOLDGATE_VAULT_PASSPHRASE."
        )
    try:
        FOLDER.mkdir(mode=0o700, exist_ok=True)
        if not private.is_private(FOLDER):  # anyone can make a folder, or a link, in /dev/shm
            raise SecretError(f"The vault cannot be kept unlocked: {FOLDER} is not yours alone.")
        write_whole(FOLDER / vault_id, key.hex())
    except OSError as error:
        raise SecretError(f"The vault cannot be kept unlocked in {FOLDER}: {error.strerror}.") from None


def forget(vault_id: str) -> None:
    with suppress(FileNotFoundError):
        if FOLDER and private.is_private(FOLDER):
            (FOLDER / vault_id).unlink()
