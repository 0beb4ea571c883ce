"""What differs between Linux, macOS and Windows. No module outside this package asks which system it runs on.

It imports nothing else from Holdgate, and every other package may import it.
"""
