"""Plays RL models as agents. Import them from `agents`."""

__all__: list[str] = []
