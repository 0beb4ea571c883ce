"""AI clients' settings files: where they are, which servers they start, and changing one entry in place.

`table` lists the clients. `finding.find_configs` gives their files, each with its entries. `launches` says what an
entry starts, whichever client's words it is in. `extensions` adds the servers of plugins, extensions and bundles, and
`layers` says which of two entries of one name wins. `windows` and `wsl` read the entries of clients on Windows.
Nothing here writes a file or runs a program that an entry names.
"""
