"""Writes the sentences under a table: how to read it, and how each agent was prepared."""

from collections.abc import Mapping, Sequence
from typing import Any

from agents.results.preparation import cost_of, method_of
from agents.results.records import REGRET, SIMPLE_MEANING
from agents.results.result import Result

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
        notes = list(dict.fromkeys(note for result in own for note in _notes(result)))
        if len(notes) > _MOST_NOTES + 1:
            notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES} more notes, at other points"]
        for note in notes:
            named.setdefault(note, []).append(name)
    for note, names in named.items():
        subject = "Every agent" if len(names) == len(results) > 2 else ", ".join(names)
        sentences.append(f"{subject}: {note}.")
    return sentences


def _notes(result: Result) -> tuple[str, ...]:
    if result.mean_pulls is None:
        return result.notes
    pulls = f"{result.mean_pulls:,.0f} of {result.problem.horizon:,} pulls"
    return *result.notes, f"a wrapper ended the runs early, after {pulls} on average"


def name_with_seeds(name: str, result: Result | None) -> str:
    seeds = result.seed_means if result else None
    return name if seeds is None else f"{name} ({len(seeds)} seeds)"


def preparation_remark(name: str, results: Sequence[Result], over: str) -> str | None:
    """Return a sentence on how an agent was fitted, at one point or over several."""
    known = [each.preparation for each in results if each.preparation is not None]
    if not known:
        return None
    each_seed = " for each seed" * (results[0].seed_means is not None)
    if all(each == known[0] for each in known):
        return f"{name}: {format(known[0]).removeprefix(f'{name}, ')}{each_seed}."
    if known[0].method == "tuned":
        return (
            f"{name}: {method_of(known[0])}, anew for each {over}, which no one policy could be, "
            f"{cost_of(known)}."
        )
    if known[0].method == "fitted":
        return f"{name}: fitted anew for each {over}, {cost_of(known)} in all{each_seed}."
    networks = list({each.env: each for each in known}.values())
    return f"{name}: {len(networks)} networks, trained {cost_of(networks)} in all{each_seed}."


def reading_notes(results: Sequence[Result]) -> list[str]:
    """Return the notes that say how to read a ranking of these results."""
    problem = results[0].problem
    optimal = "the last batch's share on a best arm" if problem.split else "at the last step"
    if any(each.mean_pulls for each in results):
        optimal = "among the runs still playing at the curve's last point"
    notes = [f"± is a 95% interval. Differences are paired. Optimal is {optimal}."]
    if 0 < (steps := len(problem.batch_sizes)) - 1 <= problem.delay:
        notes.append(
            f"With a delay of {problem.delay:,}, no reward arrives before all {steps:,} steps "
            "have been chosen."
        )
    return notes


def ranking_notes(rank_by: str) -> list[str]:
    """Return the notes that a ranking by simple regret needs."""
    return [] if rank_by == REGRET else [SIMPLE_MEANING]


def remark_cells(result: Result) -> dict[str, Any]:
    """Return the same facts as cells of a row, where they apply."""
    cells: dict[str, Any] = {}
    if (prepared := result.preparation) is not None:
        cells |= {
            "preparation": prepared.method,
            "prepared_as": prepared.outcome,
            "prepared_on": prepared.env,
            "preparation_steps": prepared.steps,
            "preparation_cpu_seconds": prepared.cpu_seconds,
        }
    optional = {
        "tuned_for": prepared and prepared.objective,
        "wrappers": ", ".join(result.wrappers),
        "mean_pulls": result.mean_pulls,
        "notes": ". ".join(result.notes),
    }
    return cells | {key: value for key, value in optional.items() if value}
