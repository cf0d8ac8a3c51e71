"""Turns a policy and its arms into one compiled loop."""

__all__: list[str] = []
