"""Starting a local server: its secrets, its sandbox, and the one run of it that follows."""
