"""Scores agents on a fixed suite of problems, and writes the leaderboard."""

__all__: list[str] = []
