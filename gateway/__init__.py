"""Holdgate stands between an AI client and its MCP servers, and trusts neither.

`model` defines the words that are used throughout, and `docs/contributing/architecture.md` follows one call
through the code. The command line is the public interface: nothing in this package is a Python API.
"""
