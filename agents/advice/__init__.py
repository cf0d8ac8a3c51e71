"""The next arm for a real experiment."""

__all__: list[str] = []
