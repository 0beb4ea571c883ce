"""The policy file: reading it, resolving what it names, finding its mistakes, and noticing edits."""
