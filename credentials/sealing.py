"""AES-256-GCM, with each value bound to its name."""

import base64
import os

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE = 12


def seal(cipher: AESGCM, value: str, name: str) -> str:
    nonce = os.urandom(_NONCE)
    return base64.b64encode(nonce + cipher.encrypt(nonce, value.encode(), name.encode())).decode()


def unseal(cipher: AESGCM, sealed: str, name: str) -> str:
    """Raises `InvalidTag` or `ValueError`."""
    raw = base64.b64decode(sealed)
    return cipher.decrypt(raw[:_NONCE], raw[_NONCE:], name.encode()).decode()
