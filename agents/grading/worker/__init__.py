"""The code that runs in a student's process. No other process runs a submission's code."""

__all__: list[str] = []
