"""Agents and arguments written as text, for the command line and for files."""

__all__: list[str] = []
