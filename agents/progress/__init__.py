"""Telling the user how long work takes, and what happened on the way."""

__all__: list[str] = []
