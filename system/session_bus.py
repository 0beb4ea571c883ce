"""D-Bus, through which a Linux desktop offers its keyring and its notifications."""

import os
import sys

VARIABLE = "HOLDGATE_SESSION_BUS"  # for a session whose bus is not in the usual place
USUAL = f"/run/user/{os.getuid()}/bus" if sys.platform == "linux" else ""


def find() -> bool:
    """Desktop clients strip the bus's address from the environment, so this puts it back."""
    if address := os.environ.get(VARIABLE) or (os.path.exists(USUAL) and f"unix:path={USUAL}"):
        os.environ.setdefault("DBUS_SESSION_BUS_ADDRESS", address)
    return "DBUS_SESSION_BUS_ADDRESS" in os.environ
