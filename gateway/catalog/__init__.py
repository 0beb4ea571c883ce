"""What a server offers: its listings, which definitions are pinned, and which hints may be believed."""
