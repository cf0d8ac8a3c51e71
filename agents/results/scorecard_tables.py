"""Lays a scorecard out in two tables: the ratios on each problem, and the agents' scores."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from agents.results.remarks import name_with_seeds, preparation_remark
from agents.results.result import Result
from agents.results.score import CLASSICAL, Heading, Ratio, Reference, Score, ratio_text
from agents.results.table import Table
from agents.results.told import told_notes
from agents.rl.trained import OUTSIDE_TRAINING

_MOST_NAMED = 4  # problems, or reasons, in a remark
_NO_INTERVAL = "A ratio without brackets has no interval, as too few runs differ. Raise runs."
_BEST = "Best classical is the best policy without a network, chosen and tuned for each problem."
_FEWER = "Slower agents play fewer runs, paired with the reference's first runs."
_COST = "Fitting is the cost of fitting an agent to {}, for one training seed."


def score_table(
    scores: Mapping[str, Score],
    classical: Score | None,
    behind: Mapping[str, Ratio],
    reference: Mapping[str, Reference],
    heading: Heading,
) -> Table:
    """Return a row for each agent, in the given order. `behind` has their ratios to the leader."""
    groups = list(dict.fromkeys(each.group for each in reference.values()))
    groups = groups if len(groups) > 1 else []
    ranked = [
        ("-" if score.refused else str(rank), name, score)
        for rank, (name, score) in enumerate(scores.items(), 1)
    ]
    rows = []
    for rank, name, score in ranked + ([("-", CLASSICAL, classical)] if classical else []):
        parts = (score.groups[group] for group in groups)
        worst = score.worst and f"{ratio_text(score.ratios[score.worst].value)} on {score.worst}"
        rows.append(
            [
                rank,
                name_with_seeds(name, next(iter(score.results.values()), None)),
                str(score),
                *(ratio_text(part.value) if part else "-" for part in parts),
                worst or "-",
                str(score.tail or "-"),
            ]
        )
    notes = [
        f"The score is the geometric mean of regret over that of {heading.reference}. "
        "Lower is better; 1 is a tie.",
        heading.note,
        *[_BEST] * bool(classical),
        "Tail is the same as the score, for the worst 5% of runs. Brackets hold 95% intervals.",
    ]
    notes += _interval_notes(each for own in scores.values() for each in (own._whole, own.tail))
    if any(score.refused for score in scores.values()):
        notes.append("A partial score leaves out refused problems, and compares with no other.")
    if unscored := [name for name, each in reference.items() if not each.result.regrets.any()]:
        notes.append(f"No score counts {listed(unscored)}, where the reference has no regret.")
    played = {name: list(own.results.values()) for name, own in scores.items() if own.results}
    if played:
        notes += told_notes(played, over="problem")
    remarks = [remark for name, score in scores.items() for remark in _remarks(name, score)]
    header = ["#", "agent", "score", *groups, "worst", "tail"]
    table = Table(heading.title, header, rows, notes, remarks)
    last = ["-"] * bool(classical)
    if behind:
        cells = ["leader", *(str(behind.get(name, "-")) for name in list(scores)[1:])]
        table = table.with_column("over the leader", cells + last)
    if any(own._played.fitted for own in scores.values()):
        costs = [
            _cost(own.results.values() if own._played.fitted else ()) for own in scores.values()
        ]
        table = table.with_column("fitting", costs + last, _COST.format("every problem"))
    return table


def ratio_table(
    scores: Mapping[str, Score],
    classical: Score | None,
    reference: Mapping[str, Reference],
    heading: Heading,
) -> Table:
    """Return a row for each problem, with each agent's ratio and the cost of any fitting."""
    rows = [
        [group, problem, _runs(scores, problem), agent, format(result.estimate)]
        for problem, (group, _, agent, result) in reference.items()
    ]
    title = f"Mean regret over that of {heading.reference} on each problem, with 95% intervals"
    notes = [heading.note]
    notes += _interval_notes(each for own in scores.values() for each in own.ratios.values())
    if any(" or " in row[2] for row in rows):
        notes.append(_FEWER)
    if any(own._played.fitted for own in scores.values()):
        notes.append(_COST.format("the problem"))
    table = Table(title, ["group", "problem", "runs", heading.reference, "its regret"], rows, notes)
    for name, score in scores.items():
        table = table.with_column(name, _ratios(score, reference))
        if score._played.fitted:
            results = map(score.results.get, reference)
            table = table.with_column(
                "fitting", [_cost([each] if each else []) for each in results]
            )
    if classical is None:
        return table
    chosen = (each and each.preparation for each in map(classical.results.get, reference))
    table = table.with_column(CLASSICAL, _ratios(classical, reference), _BEST)
    return table.with_column("which is", [each.outcome if each else "-" for each in chosen])


def _ratios(score: Score, problems: Iterable[str]) -> list[str]:
    return [str(score.ratios.get(problem, "refused")) for problem in problems]


def _runs(scores: Mapping[str, Score], problem: str) -> str:
    counts = {
        len(own.results[problem].regrets) for own in scores.values() if problem in own.results
    }
    return " or ".join(f"{count:,}" for count in sorted(counts, reverse=True)) or "-"


def _cost(results: Iterable[Result]) -> str:
    costs = [each.preparation.cpu_seconds for each in results if each.preparation]
    return f"{sum(costs):,.{int(sum(costs) < 10)}f} CPU-s" if costs else "-"


def _interval_notes(ratios: Iterable[Ratio | None]) -> list[str]:
    """Return the note on missing intervals. An agent that plays as the reference needs none."""
    lacking = (each.value for each in ratios if each and math.isnan(each.low))
    return [_NO_INTERVAL] * any(value >= 0 and value != 1 for value in lacking)


def _remarks(name: str, score: Score) -> Iterator[str]:
    if remark := preparation_remark(name, list(score.results.values()), "problem"):
        yield remark
    noted: dict[str, list[str]] = {}
    for problem, result in score.results.items():
        for note in result.notes:  # the frame has each problem's own details
            kind = OUTSIDE_TRAINING if note.startswith(OUTSIDE_TRAINING) else note
            noted.setdefault(kind, []).append(problem)
    for note, problems in list(noted.items())[:_MOST_NAMED]:
        yield f"{name}, on {listed(problems)}: {note}."
    if score.refused:
        first, reason = next(iter(score.refused.items()))
        where = f" On {first}:" if len(score.refused) > 1 else ""
        yield f"{name} refused {listed(list(score.refused))}.{where} {reason.rstrip('.')}."


def listed(problems: Sequence[str]) -> str:
    """Return a few problems' names, or the count of many."""
    return ", ".join(problems) if len(problems) <= _MOST_NAMED else f"{len(problems)} problems"
