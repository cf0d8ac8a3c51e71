"""What a table says about results beside their figures: how each was prepared, and its notes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from agents.results.preparation import cost_of
from agents.results.records import REGRET, SIMPLE_MEANING
from agents.results.result import Result
from bandit_gym import Problem

_MOST_NOTES = 3  # of one agent, over a grid


def remarks(results: Mapping[str, Sequence[Result]], *, over: str = "point") -> list[str]:
    """Return sentences on each agent's results. A note that several share stands once."""
    sentences = [
        sentence
        for name, own in results.items()
        if (sentence := preparation_remark(name, own, over))
    ]
    named: dict[str, list[str]] = {}
    for name, own in results.items():
        notes = list(dict.fromkeys(note for result in own for note in result.notes))
        if len(notes) > _MOST_NOTES + 1:
            notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES} more notes, at other points"]
        for note in notes:
            named.setdefault(note, []).append(name)
    for note, names in named.items():
        subject = "Every agent" if len(names) == len(results) > 2 else ", ".join(names)
        sentences.append(f"{subject}: {note}.")
    return sentences


def preparation_remark(name: str, results: Sequence[Result], over: str) -> str | None:
    known = [each.preparation for each in results if each.preparation is not None]
    if not known:
        return None
    if all(each == known[0] for each in known):
        each_seed = " for each seed" * (results[0].seed_means is not None)
        return f"{name}: {format(known[0]).removeprefix(f'{name}, ')}{each_seed}."
    if known[0].method == "tuned":
        return (
            f"{name}: tuned anew for each {over}, which no one policy could be, {cost_of(known)}."
        )
    networks = list({each.env: each for each in known}.values())
    return f"{name}: {len(networks)} networks, trained {cost_of(networks)} in all."


def reading_notes(problem: Problem) -> list[str]:
    """Say how to read a ranking on this problem."""
    optimal = "the last batch's share on a best arm" if problem.split else "at the last step"
    notes = [f"± is a 95% interval. Differences are paired. Optimal is {optimal}."]
    if 0 < (steps := len(problem.batch_sizes)) - 1 <= problem.delay:
        notes.append(
            f"With a delay of {problem.delay:,}, no reward arrives before all {steps:,} steps "
            "have been chosen."
        )
    return notes


def ranking_notes(rank_by: str, results: Iterable[Result]) -> list[str]:
    if rank_by == REGRET:
        return []
    tuned = any(each.preparation and each.preparation.method == "tuned" for each in results)
    return [SIMPLE_MEANING, *["Tuning chose for the least regret, not simple regret."] * tuned]


def remark_cells(result: Result) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    if (prepared := result.preparation) is not None:
        cells |= {
            "preparation": prepared.method,
            "prepared_as": prepared.outcome,
            "prepared_on": prepared.env,
            "preparation_steps": prepared.steps,
            "preparation_cpu_seconds": prepared.cpu_seconds,
        }
    texts = {"wrappers": ", ".join(result.wrappers), "notes": ". ".join(result.notes)}
    return cells | {key: text for key, text in texts.items() if text}
