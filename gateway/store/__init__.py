"""The database that every Holdgate process on a machine shares. Each feature keeps its own SQL."""

from holdgate.store.sqlite import Store, private_folder

__all__ = ["Store", "private_folder"]
