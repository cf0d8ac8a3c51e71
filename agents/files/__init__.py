"""Reads and writes users' files and folders without losing any."""

__all__: list[str] = []
