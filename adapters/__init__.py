"""The edges of the gateway: other programs' formats. Of Holdgate, it imports only `system`.

frames, numbers  JSON-RPC messages, and numbers that must not be rounded
pipes, stdio     carrying frames to and from a process
clients          AI clients' settings files
hooks            the events that a coding agent sends to its hook, and the answers that it understands
notify           notification channels
"""
