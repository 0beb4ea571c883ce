"""Holdgate stands between an AI client and its MCP servers, and trusts neither.

The words used throughout:

call      one request to run a tool, read a resource or get a prompt
verdict   what the policy says of a call, from `allow` to `deny`
profile   the operator's account of what each of a server's tools really does
boundary  the files that a server may reach; it refuses arguments and confines the process
pin       a definition that was accepted; any other is withheld from the client
hold      a call that waits for a person
ledger    the hash-chained record of every change to a call's state

To follow one call, read `relay/session.py`, then `pipeline/steps.py`, then `policy/decide.py`.
The command line is the public interface: nothing in this package is a Python API.
"""
