"""Secrets: where they are kept, how a server refers to them, and finding them where they should not be.

Imports nothing else from Holdgate.
"""
