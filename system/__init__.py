"""What differs between Linux, macOS and Windows. No module outside this package asks which system it runs on.

It imports nothing else from Holdgate, and every other package may import it. This file imports only `sys`, because
`holdgate run` and `holdgate hook` load it before anything else.

A module elsewhere that has a different *value* for each system, such as the place of a client's settings, keeps its
own table and looks up `NAME` in it. A different *system call* belongs here.

user, folders, session_bus     who the user is, and where their things are
paths, beneath                 what a path means, and opening one without following links
locks, private, files          locking a file, shutting other users out, and replacing a file that is in use
commands, processes, watchdog  finding a program, ending a tree of processes, and work that must not hang
program_names                  a program's name, without its folder or an ending such as `.exe`
pipes, events, terminal        standard streams and the event loop
linux, confinement             what only the daemon needs, such as its socket
win32, wsl                     the functions of Windows that the others call, and Windows as seen from WSL
"""

import sys

IS_WINDOWS = sys.platform == "win32"
IS_MACOS = sys.platform == "darwin"
IS_LINUX = not (IS_WINDOWS or IS_MACOS)
NAME = "Windows" if IS_WINDOWS else "macOS" if IS_MACOS else "Linux"  # as a message spells it
