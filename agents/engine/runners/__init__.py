"""The three ways to play a block of runs: compiled, in Python, and many runs at once."""

__all__: list[str] = []
