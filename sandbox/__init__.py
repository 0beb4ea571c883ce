"""Confining a server's process. Of Holdgate, it imports only `system`.

A `Boundary` says which files a server may reach. It answers questions about path arguments, and `view`
turns the same boundary into the mounts that a back end such as `bubblewrap` applies.
"""
