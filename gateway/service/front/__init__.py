"""The small program that `holdgate run` is while the daemon, the user's one background process, does the work.

There is a front for each server in each client, so its memory and its start count many times. This package therefore
imports only `system` of Holdgate, and only those parts of the standard library that cost next to nothing: no `re`,
`json`, `typing`, `pathlib` or `socket`. It decides nothing, and reads no frame.

command      which command lines a front takes; any other goes to the ordinary `holdgate`
address      which daemon a process belongs to, and where its socket is
connect      reaching that daemon, and starting it if need be; `connect.ask` is one request and its answer
messages     what goes over the socket
relay        passing lines between the client and the daemon, and keeping what a new daemon would need
hook         the start of `holdgate hook`, which has to be as light, and must answer even if it crashes or hangs

Its calls to the operating system are in `system/linux.py` and `system/confinement.py`, which are as light.
"""
