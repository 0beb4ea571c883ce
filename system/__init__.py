"""What differs between Linux, macOS and Windows. No module outside this package asks which system it runs on.

It imports nothing else from Holdgate, and every other package may import it. This file imports only `sys`, because
`holdgate run` and `holdgate hook` load it before anything else.

A module elsewhere that has a different *value* for each system, such as the place of a client's settings, keeps its
own table and looks up `NAME` in it. A different *system call* belongs here.
"""

import sys

IS_WINDOWS = sys.platform == "win32"
IS_MACOS = sys.platform == "darwin"
IS_LINUX = not (IS_WINDOWS or IS_MACOS)
NAME = "Windows" if IS_WINDOWS else "macOS" if IS_MACOS else "Linux"  # as a message spells it
