"""Choosing an agent's constants, on streams that scoring never uses."""

__all__: list[str] = []
