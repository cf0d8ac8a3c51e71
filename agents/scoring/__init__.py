"""Every built-in agent on the default problems."""

__all__: list[str] = []
