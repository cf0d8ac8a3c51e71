"""Runs many fits on local workers, and yields each as it ends."""

import pickle
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress

from agents.engine.copying import ViewPickler
from agents.engine.fitting.fit import Fit
from agents.engine.job import Chosen, errors_at
from agents.engine.workers import Failure, attempt, in_parallel
from agents.progress import progress_bar

Outcome = list[Chosen] | ValueError  # the training seeds, or a refusal


def run_fits(
    fits: Sequence[Fit], workers: int, progress: bool
) -> Generator[tuple[Fit, Outcome], None, None]:
    """Yield each fit with its outcome, in any order.

    A `fit_to` that takes `workers` gets them all. The other fits run side by side, one to a worker.
    """
    singles = [fit for fit in fits if not fit.takes("workers")]
    if len(singles) == 1:
        yield singles[0], _outcome(singles[0], 1, progress)
    elif singles:
        with progress_bar("Fitting", len(singles), shown=progress) as advance:
            for fit, outcome in _side_by_side(singles, workers):
                yield fit, outcome
                advance(1)
    for fit in fits:
        if fit.takes("workers"):
            yield fit, _outcome(fit, workers, progress)


def _outcome(fit: Fit, workers: int = 1, progress: bool = False) -> Outcome:
    try:
        with errors_at(fit.place):
            return fit.run(workers, progress)
    except ValueError as refusal:
        return refusal


def _side_by_side(fits: Sequence[Fit], workers: int) -> Iterator[tuple[Fit, Outcome]]:
    """Yield each fit's outcome. One that fails on a worker, or can't travel, is made here."""
    sent = {}
    for number, fit in enumerate(fits if workers > 1 else ()):
        with suppress(Exception):
            sent[number] = _pickled(fit)
    if sent:
        unordered = {"return_as": "generator_unordered", "batch_size": 1}
        with closing(in_parallel(_run_sent, sent.items(), workers, **unordered)) as outcomes:
            for number, payload in outcomes:
                seeds = payload if isinstance(payload, Failure) else attempt(pickle.loads, payload)
                yield fits[number], _outcome(fits[number]) if isinstance(seeds, Failure) else seeds
    for number, fit in enumerate(fits):
        if number not in sent:
            yield fit, _outcome(fit)


def _run_sent(number: int, payload: bytes) -> tuple[int, bytes | Failure]:
    return number, attempt(lambda: _pickled(pickle.loads(payload).run()))


def _pickled(thing: object) -> bytes:
    return ViewPickler.of(thing).file.getvalue()
