class BadFile(Exception):
    """A settings file cannot be read or changed safely. The message never quotes it, as it may hold tokens."""


class Unsupported(Exception):
    """An entry cannot be started by anyone but its client. The message says why."""
