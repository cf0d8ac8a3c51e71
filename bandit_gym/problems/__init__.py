"""A problem's rules: its arms, and how its instances are drawn."""

__all__: list[str] = []
