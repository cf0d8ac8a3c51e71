"""Runs many fits on local workers, and yields each as it ends."""

import logging
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress

from agents.engine.fitting.fit import Fit
from agents.engine.fitting.kept import KeptFit, folder, pickled, unpickled
from agents.engine.job import Chosen, errors_at
from agents.engine.workers import Failure, attempt, in_parallel
from agents.files.reads import Reads
from agents.progress import progress_bar

Outcome = tuple[Fit, list[Chosen] | ValueError]  # with the training seeds, or with a refusal


def run_fits(
    fits: Sequence[Fit], workers: int, progress: bool, *, keep: bool = False
) -> Generator[Outcome, None, None]:
    """Yield each fit with its outcome, in any order. With `keep`, use and add to the kept agents.

    A `fit_to` that takes `workers` gets them all. The other fits run side by side, one to a worker.
    """
    due, shared = [], Reads()
    for fit in fits:
        each = KeptFit(fit, keep, shared)  # before a fit can change what defines it
        if (seeds := each.load()) is None:
            due.append(each)
        else:
            yield each.fit, seeds
    if found := len(fits) - len(due):
        message = "Fits that were kept from before: %s of %s, in %s."
        logging.getLogger(__name__).warning(message, found, len(fits), folder().path)
    singles = [each for each in due if not each.fit.takes("workers")]
    if len(singles) == 1:
        yield _run_here(singles[0], 1, progress)
    elif singles:
        with progress_bar("Fitting", len(singles), shown=progress) as advance:
            for outcome in _side_by_side(singles, workers):
                yield outcome
                advance(1)
    for each in due:
        if each.fit.takes("workers"):
            yield _run_here(each, workers, progress)


def _run_here(kept: KeptFit, workers: int = 1, progress: bool = False) -> Outcome:
    try:
        with errors_at(kept.fit.place):
            fitted = kept.runner()(workers, progress)
    except ValueError as refusal:
        return kept.fit, refusal
    return kept.fit, kept.save(fitted)


def _side_by_side(due: Sequence[KeptFit], workers: int) -> Iterator[Outcome]:
    """Yield each fit's outcome. One that fails on a worker, or can't travel, is made here."""
    sent = {}
    for number, each in enumerate(due if workers > 1 else ()):
        with suppress(Exception):
            sent[number] = pickled((each.runner(), each.definitions))
    if sent:
        unordered = {"return_as": "generator_unordered", "batch_size": 1}
        with closing(in_parallel(_run_sent, sent.items(), workers, **unordered)) as outcomes:
            for number, fitted in outcomes:
                each = due[number]
                if not isinstance(fitted, Failure):
                    fitted = attempt(unpickled, fitted, each.definitions)
                is_lost = isinstance(fitted, Failure)
                yield _run_here(each) if is_lost else (each.fit, each.save(fitted))
    yield from (_run_here(each) for number, each in enumerate(due) if number not in sent)


def _run_sent(number: int, payload: bytes) -> tuple[int, bytes | Failure]:
    def run() -> bytes:
        runner, definitions = unpickled(payload)
        return pickled(runner(), definitions)

    return number, attempt(run)
