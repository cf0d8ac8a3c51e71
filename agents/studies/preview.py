"""What `--dry-run` prints: the cells, the runs that each still needs, and why."""

from collections import Counter

from agents.progress import LONG, duration
from agents.results.table import Table
from agents.studies.cells import Cells
from agents.studies.keeping import Keeper
from agents.studies.preparing import Choice, Trainee
from agents.studies.reasons import Reasons


def preview_of(title: str, cells: Cells, keeper: Keeper, *, has_sweeps: bool) -> Table:
    store, reasons = keeper.store, Reasons(keeper)
    untuned = cells.restore_choices(store, keeper.fingerprint)
    rows, why, total, seconds = [], dict[str, list[str]](), 0, 0.0
    for point in cells.points:
        for name, seeds in point.players.items():
            due = Counter[str]()
            for seed, cell in enumerate(cells.of(point, name)):
                if cell is None:
                    work = "trained" if isinstance(seeds[seed], Trainee) else "tuned"
                    due[f"it must be {work} first"] += point.runs
                elif missing := store.missing(
                    keeper.place(cell), cell.job.blocks(), cell.job.record
                ):
                    due[reasons(point, name, seed, cell)] += (runs := sum(n for _, n in missing))
                    seconds += runs * cell.job.seconds
            rows.append([point.label, name, f"{point.runs * len(seeds):,}", f"{due.total():,}"])
            total += due.total()
            for reason in due.keys() - {"new"}:
                why.setdefault(reason, []).append(f"{name} on {point.label}")
    notes = [f"To train: {_with_reason(each, cells)}" for each in cells.untrained()]
    notes += [f"To tune: {_with_reason(each, cells)}" for each in untuned]
    if store.damaged:
        notes.append("The store is damaged. A run mends it, and keeps what is whole.")
    if not store.is_empty:
        notes += [f"To play, as {reason}: {', '.join(names)}" for reason, names in why.items()]
    notes.append(f"{len(rows):,} cells, {total:,} runs to play.")
    if seconds >= LONG:
        notes.append(f"On one core they take {duration(seconds)} or more.")
    if has_sweeps:
        notes.append("Each sweep's worst points then get fresh runs, unless they have them.")
    return Table(title, ["environment", "agent", "runs", "to play"], rows, notes)


def _with_reason(work: Trainee | Choice, cells: Cells) -> str:
    reason = cells.reason_to_prepare(work)
    return f"{work.label}, as {reason}" if reason else work.label
