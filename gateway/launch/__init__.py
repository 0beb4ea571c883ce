"""Starting a local server: its sandbox, and the one run of it that follows."""
