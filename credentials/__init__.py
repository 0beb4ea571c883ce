"""Secret sources, placeholders and redaction. Imports nothing else from Holdgate."""
