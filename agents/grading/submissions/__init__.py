"""Reads what a class handed in: whose files they are, and which of them holds the agent."""

__all__: list[str] = []
