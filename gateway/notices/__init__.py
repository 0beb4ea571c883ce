"""Telling people what the ledger says: a call is held, or one ran that they asked to hear of."""
