class SecretError(Exception):
    """A secret cannot be read or stored. The message never holds a value."""


class NoKeyring(SecretError):
    """This machine, or this session, has no keyring."""
