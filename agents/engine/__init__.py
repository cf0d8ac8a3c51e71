"""Plays agents in blocks of runs. Import from `agents`."""

__all__: list[str] = []
