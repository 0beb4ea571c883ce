"""Who the user is. The answers come from the system, and never from an environment variable."""

import os
import sys

if sys.platform == "win32":
    from holdgate.system import win32

    _PROFILE = "5E6C858F-0E22-4760-9AFE-EA3317B67173"

    def name() -> str:
        return win32.user_name()

    def registered_home() -> str | None:
        return win32.known_folder(_PROFILE)

else:
    import pwd

    def name() -> str:
        """An account that has no name, as in many containers, is called `uid 1000`."""
        try:
            return pwd.getpwuid(os.getuid()).pw_name
        except KeyError:
            return f"uid {os.getuid()}"

    def registered_home() -> str | None:
        """The account's home folder, which differs from `~` if HOME has been changed."""
        try:
            return pwd.getpwuid(os.getuid()).pw_dir
        except KeyError:
            return None


def login() -> str:
    """The name for a program's USER variable."""
    return "user" if name().startswith("uid ") else name()
