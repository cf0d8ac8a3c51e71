"""A progress bar on standard error, shown only on a terminal. Long work says so anywhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agents.progress.forecast import Forecast


@contextmanager
def progress_bar(label: str, total: float, *, shown: bool) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the amount just done."""
    forecast = Forecast(label, total)
    if not (shown and sys.stderr.isatty()):
        yield forecast
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)

        def advance(amount: float) -> None:
            bar.advance(task, amount)
            forecast(amount)

        yield advance
