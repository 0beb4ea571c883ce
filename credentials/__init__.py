"""Secrets: where they are kept, how a server refers to them, and finding them where they should not be.

Of Holdgate, it imports only `system`.
"""
