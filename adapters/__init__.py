"""The edges of the gateway: frames and the pipes that carry them. Imports nothing else from Holdgate."""
