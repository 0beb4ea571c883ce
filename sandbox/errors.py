class SandboxError(Exception):
    """A server cannot be found, installed or confined. The message says how to fix that."""

    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output  # what another program printed
