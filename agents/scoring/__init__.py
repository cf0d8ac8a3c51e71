"""The suite of problems, the scorecard of any agent on it, and the leaderboard."""

__all__: list[str] = []
