"""Advice on a real experiment: what to play in the next batch, and whether to stop."""

__all__: list[str] = []
