"""What happened to each call: the state table, the calls themselves, and the chain that records both."""
