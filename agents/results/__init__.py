"""Summarises played runs as estimates, comparisons, tables and plots. Import from `agents`."""

__all__: list[str] = []
