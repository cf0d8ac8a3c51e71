"""The next batch of a real experiment, and whether it can stop."""

__all__: list[str] = []
