"""The daemon: one background process that is the gateway for all of a user's clients.

docs/concepts/background-process.md describes it for users.

A front (`service/front`) starts it, and passes a client's lines to it. The store stays the authority, so it does not
matter to any decision whether a daemon is running, or how many are.

server       listens, checks each peer, and ends when idle; its table of requests is where a new kind goes
request      the message that opens a connection, and the descriptors that come with it
sessions     the gateway that all clients share, and one client's session from start to end
variables    the few of a client's variables that its session gets
suitability  whether this daemon would do a client's work as the client's own process would
installation whether Holdgate has been upgraded since the daemon started
link         the daemon's end of a session's socket: what the front must keep, and what it may forget
receipts     which requests were already sent to a server, for the daemon that comes after a killed one
resumption   bringing a new session to where the client had got with an earlier daemon
hooks        the events of coding agents' hooks
logs         each client's own log
console      the console, once someone asks for it
"""
