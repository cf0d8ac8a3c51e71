"""One run that a person looks at or plays."""

__all__: list[str] = []
