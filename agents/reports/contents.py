"""What a report says, whatever the format."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from agents.reports import limits
from agents.reports.figures import Picture, point_pictures, sweep_pictures
from agents.reports.pairs import pair_table
from agents.reports.spread import spread_table
from agents.results.comparison import Comparison
from agents.results.figure_options import Look
from agents.results.records import REGRET, SIMPLE_MEANING
from agents.results.result import ranked
from agents.results.sweep import Sweep, grid_table, measure_of
from agents.results.table import Table, table_of, title_of
from agents.rl.trained import OUTSIDE_TRAINING
from agents.studies.results import Study

_METHOD = (
    "Regret is pseudo-regret: pulls times the gap to the best mean. Lower is better. Scaled regret "
    "is regret over the square root of the variance times the horizon.",
    "In rankings and sweeps, ± is a 95% Student t interval for that figure alone. For an agent "
    "with several training seeds, it is taken over the seeds, and Welch's rule adds the noise of "
    "the runs that they share.",
    "Run i has the same instance for every agent, so differences are paired by run. Tables of "
    "paired differences are corrected for all pairs of agents at their point, and not across "
    "points: intervals by Bonferroni's method, and two-sided p-values by Holm's.",
    "A verdict follows Holm's p at 5%. That test is the more powerful, so it may separate a pair "
    "whose interval just includes 0.",
)
_SIMPLE_METHOD = (
    f"{SIMPLE_MEANING} One that recommends none is given its tried arm with the highest sample "
    "mean. Where a table is ranked by simple regret, so are its paired differences and worst "
    "cases. Curves over the pulls, spreads, tails and floors are always of regret."
)
_UNCORRECTED = "Only the paired differences below are corrected for the number of comparisons."


@dataclass(frozen=True)
class Part:
    """A grid point; or a sweep, with its points inside it."""

    title: str
    lead: Table
    pictures: Sequence[Picture]
    tables: Sequence[Table]
    inner: Sequence["Part"] = ()


@dataclass(frozen=True)
class Report:
    study: Study
    summary: str
    notes: Sequence[str]
    sections: Sequence[Part]
    floors: Table
    method: Sequence[str]
    versions: Table

    def parts(self) -> Iterator[Part]:
        return (part for section in self.sections for part in (section, *section.inner))


def assemble(study: Study, notes: Sequence[str], look: Look) -> Report:
    look.pick(dict.fromkeys(name for comparison in study.values() for name in comparison))
    sweeps = list(study.sweeps.values())
    swept = {title_of(each) for sweep in sweeps for each in sweep.comparisons}
    # Points outside sweeps get the figures first, since no other figure shows them.
    order = [label for label in study if label not in swept]
    order += [title_of(each) for sweep in sweeps for each in sweep.comparisons]
    points = {
        label: _point(study[label], number, look)
        for number, label in enumerate(order[: limits.TABULATED], 1)
    }
    sections = [part for label, part in points.items() if label not in swept]
    sections += [
        _sweep(sweep, number, points, look)
        for number, sweep in enumerate(sweeps[: limits.TABULATED], 1)
    ]
    agents = len({name for comparison in study.values() for name in comparison})
    summary = (
        f"{agents:,} agent{'s' * (agents > 1)} at {len(study):,} point{'s' * (len(study) > 1)}."
    )
    left_out = [*_left_out(len(study), "points"), *_left_out(len(sweeps), "sweeps")]
    notes = [*_outside_training(study), *left_out, *notes]
    method = [*_METHOD, *[_SIMPLE_METHOD] * any(each.rank_by != REGRET for each in study.values())]
    return Report(study, summary, notes, sections, _floors(study), method, _versions(study))


def _point(comparison: Comparison, number: int, look: Look) -> Part:
    pictures = point_pictures(comparison, number, look) if number <= limits.DRAWN else []
    pairs = [pair_table(comparison)] if len(comparison) > 1 else []
    tables = [*pairs, spread_table(comparison)]
    ranking = table_of(comparison)
    if len(comparison) > 2:
        ranking = replace(ranking, notes=[*ranking.notes, _UNCORRECTED])
    return Part(title_of(comparison), ranking, pictures, tables)


def _sweep(sweep: Sweep, number: int, points: dict[str, Part], look: Look) -> Part:
    grid = grid_table(limits.best_of_sweep(sweep, limits.TABULATED_AGENTS))
    notes = limits.only_best(limits.TABULATED_AGENTS, len(sweep.worst))
    return Part(
        f"{title_of(sweep)}, over {sweep.argument}",
        table_of(sweep),
        sweep_pictures(sweep, number, look) if number <= limits.DRAWN else [],
        [replace(grid, notes=notes)],
        [points[title_of(each)] for each in sweep.comparisons if title_of(each) in points],
    )


def _outside_training(study: Study) -> list[str]:
    counts = Counter(
        name
        for comparison in study.values()
        for name, result in comparison.items()
        if any(note.startswith(OUTSIDE_TRAINING) for note in result.notes)
    )
    return [
        f"The agent {name} is {OUTSIDE_TRAINING} at {count:,} of "
        f"{sum(name in comparison for comparison in study.values()):,} points; the tables say how."
        for name, count in counts.items()
    ]


def _left_out(total: int, things: str) -> list[str]:
    return [
        f"Only the first {limit:,} of {total:,} {things} have their own {what}."
        for limit, what in (
            (limits.DRAWN, "figures"),
            (limits.TABULATED, "tables; results.csv has every result"),
        )
        if total > limit
    ]


def _floors(study: Study) -> Table:
    rows = list(islice(_floor_rows(study), limits.TABULATED + 1))
    notes = [
        "No agent's expected regret is below a floor, though a measured mean can be, by chance. "
        "An asymptotic rate can be beaten at any finite horizon."
        if rows
        else "No floor is known for these problems."
    ]
    if len(rows) > limits.TABULATED:
        notes.append(f"These are the first {limits.TABULATED}; the CSV files have them all.")
    header = ["problem", "floor", "best agent", "its regret"]
    return Table("The best agent beside each known floor", header, rows[: limits.TABULATED], notes)


def _floor_rows(study: Study) -> Iterator[list[str]]:
    for label, sweep in study.sweeps.items():
        if sweep.floor is not None:
            name, worst = min(sweep.worst.items(), key=lambda item: item[1].regret.mean)
            problem = f"{label}, worst {measure_of(sweep)} over {sweep.argument}"
            yield [problem, format(sweep.floor), name, format(worst.regret)]
    for label, comparison in study.items():
        if comparison.floor is not None:
            name = ranked(comparison)[0]
            yield [label, format(comparison.floor), name, format(comparison[name].estimate)]


def _versions(study: Study) -> Table:
    sets = study.versions
    names = dict.fromkeys(name for each in sets for name in each)
    rows = [[name, *(each.get(name, "-") for each in sets)] for name in names]
    header = ["library", *["earlier"] * (len(sets) - 1), "version"]
    return Table("Library versions that ran the study", header, rows)
