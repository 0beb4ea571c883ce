"""Ways to tell a person something: the desktop, a signed webhook, and whatever apprise can reach."""
