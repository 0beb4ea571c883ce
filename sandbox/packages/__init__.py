"""`npx` and `uvx` commands, split into an install and a run.

The install happens once, in a sandbox with no grants and no secrets. The server then runs from that folder,
so it needs no registry, and its version and dependencies stay as they were installed.
"""
