"""What arms, environments and agents all use: checks, types, the `Problem` and a run's tally."""

__all__: list[str] = []
