"""What really happened: the effects on record, reading them back, and settling those that are unknown."""
