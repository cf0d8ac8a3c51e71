"""The built-in policies, one to a file. Import them from `agents`."""

__all__: list[str] = []
