"""Reading and writing users' files and folders without losing any."""

__all__: list[str] = []
