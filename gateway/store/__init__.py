"""The database that all of a user's Holdgate processes share, and all of the SQL. It is SQLite or PostgreSQL.

database  `Database` has one attribute for each group of tables, such as `db.calls` and `db.holds`
ledger    the list of every change to a call; each entry has a hash of the one before, so tampering shows
lease     a lock that a process holds while it lives, so that others can tell when it has died
pin       a tool's definition that was accepted; any other definition is withheld from the client
history   people's questions about past calls: filters, a count and a search (`history`, `search_terms`)
pruning   dropping the details of old calls; their entries stay in the ledger
outbox    notifications that have yet to be delivered
phones    the messages in Slack or ntfy whose buttons decide a hold, and which process looks after them

A method that writes is called inside `db.transaction()`, unless it says that it makes its own. Async code never runs
SQL itself: it hands a function to `db.read` or `db.write`, which run it in a thread (see `threads`).
"""
