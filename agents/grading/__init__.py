"""Checking and grading students' agents, each in a process of its own."""

__all__: list[str] = []
