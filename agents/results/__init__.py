"""What play gives: estimates, comparisons, floors, tables and plots. Import from `agents`."""

__all__: list[str] = []
