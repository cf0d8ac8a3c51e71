"""Agents that learn from drawn instances how the arms' means go together."""

__all__: list[str] = []
