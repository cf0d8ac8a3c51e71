"""Assembles the sections, tables and notes of a report, for every format to write."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from agents.reports import tables
from agents.reports.figures import RenderedFigure, point_figures, sweep_figures
from agents.results.comparison import Comparison, subset
from agents.results.figure_options import FigureOptions
from agents.results.records import REGRET, SIMPLE_MEANING
from agents.results.result import ranked
from agents.results.statistics import MIN_DIFFERING
from agents.results.sweep import Sweep, by_worst_case, grid_table, measure_of
from agents.results.table import Table, table_of, title_of
from agents.rl.trained import OUTSIDE_TRAINING
from agents.studies.results import Study

TABULATED = 100  # points, and as many sweeps
DRAWN = 24  # points, and as many sweeps
_METHOD = (
    "Regret is pseudo-regret: pulls times the gap to the best mean. Lower is better. Scaled regret "
    "is regret over the square root of the variance times the horizon.",
    "In rankings and sweeps, ± is a 95% Student t interval for that figure alone. For an agent "
    "with several training seeds, it is taken over the seeds, and Welch's rule adds the noise of "
    "the runs that they share. A mean has no interval, and a difference no test, after one run, or "
    f"where most runs give one value and fewer than {MIN_DIFFERING} give another.",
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
class ReportSection:
    """The section on one grid point, or on a sweep with its points' sections inside it."""

    title: str
    lead: Table
    figures: Sequence[RenderedFigure]
    tables: Sequence[Table]
    inner: Sequence["ReportSection"] = ()


@dataclass(frozen=True)
class Report:
    """Everything that a report says, in the order of its page."""

    study: Study
    summary: str
    notes: Sequence[str]
    sections: Sequence[ReportSection]
    floors: Table
    method: Sequence[str]
    versions: Table

    def all_sections(self) -> Iterator[ReportSection]:
        return (part for section in self.sections for part in (section, *section.inner))


def assemble(study: Study, notes: Sequence[str], options: FigureOptions) -> Report:
    options.pick(dict.fromkeys(name for comparison in study.values() for name in comparison))
    sweeps = list(study.sweeps.values())
    swept = {title_of(each) for sweep in sweeps for each in sweep.comparisons}
    # Points outside sweeps get the figures first, since no other figure shows them.
    order = [label for label in study if label not in swept]
    order += [title_of(each) for sweep in sweeps for each in sweep.comparisons]
    points = {
        label: _point(study[label], number, options)
        for number, label in enumerate(order[:TABULATED], 1)
    }
    sections = [part for label, part in points.items() if label not in swept]
    sections += [
        _sweep(sweep, number, points, options) for number, sweep in enumerate(sweeps[:TABULATED], 1)
    ]
    agents = len({name for comparison in study.values() for name in comparison})
    summary = (
        f"{agents:,} agent{'s' * (agents > 1)} at {len(study):,} point{'s' * (len(study) > 1)}."
    )
    left_out = [*_left_out(len(study), "points"), *_left_out(len(sweeps), "sweeps")]
    notes = [*_outside_training(study), *left_out, *notes]
    method = [*_METHOD, *[_SIMPLE_METHOD] * any(each.rank_by != REGRET for each in study.values())]
    return Report(study, summary, notes, sections, _floors(study), method, _versions(study))


def _point(comparison: Comparison, number: int, options: FigureOptions) -> ReportSection:
    figures = point_figures(comparison, number, options) if number <= DRAWN else []
    pairs = [tables.pair_table(comparison)] if len(comparison) > 1 else []
    ranking = table_of(comparison)
    if len(comparison) > 2:
        ranking = replace(ranking, notes=[*ranking.notes, _UNCORRECTED])
    return ReportSection(
        title_of(comparison), ranking, figures, [*pairs, tables.spread_table(comparison)]
    )


def _sweep(
    sweep: Sweep, number: int, points: dict[str, ReportSection], options: FigureOptions
) -> ReportSection:
    best = by_worst_case(sweep)[: tables.TABULATED_AGENTS]
    names = [name for name in sweep.comparisons[0] if name in best]
    comparisons = [subset(each, names) for each in sweep.comparisons]
    grid = grid_table(
        Sweep(title_of(sweep), sweep.argument, sweep.values, comparisons, sweep.scaled)
    )
    notes = [*grid.notes, *tables.only_best(len(best), len(sweep.worst))]
    return ReportSection(
        f"{title_of(sweep)}, over {sweep.argument}",
        table_of(sweep),
        sweep_figures(sweep, number, options) if number <= DRAWN else [],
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
            (DRAWN, "figures"),
            (TABULATED, "tables; results.csv has every result"),
        )
        if total > limit
    ]


def _floors(study: Study) -> Table:
    rows = list(islice(_floor_rows(study), TABULATED + 1))
    notes = [
        "No agent's expected regret is below a floor, though a measured mean can be, by chance. "
        "An asymptotic rate can be beaten at any finite horizon."
        if rows
        else "No floor is known for these problems."
    ]
    if len(rows) > TABULATED:
        notes.append(f"These are the first {TABULATED}; the CSV files have them all.")
    header = ["problem", "floor", "best agent", "its regret"]
    return Table("The best agent beside each known floor", header, rows[:TABULATED], notes)


def _floor_rows(study: Study) -> Iterator[list[str]]:
    for label, sweep in study.sweeps.items():
        if sweep.floor is not None:
            name = by_worst_case(sweep)[0]
            problem = f"{label}, worst {measure_of(sweep)} over {sweep.argument}"
            yield [problem, format(sweep.floor), name, format(sweep.worst[name].regret)]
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
