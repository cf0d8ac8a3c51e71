"""Runs a study, by fitting and playing what its store lacks, or says what that takes."""

import logging
import shlex
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, nullcontext
from functools import partial
from itertools import starmap
from pathlib import Path
from typing import Any

from agents.engine.api import is_scaled
from agents.engine.environment import core
from agents.engine.fitting.kept import KeptFit
from agents.engine.fitting.running import run_fits
from agents.engine.seeding import Purpose
from agents.engine.workers import attempt, check_workers, in_parallel, settled
from agents.files import fingerprint
from agents.files.toml import read_toml
from agents.files.writing import PathLike, claim
from agents.policies.base import warn_caller
from agents.progress import LONG, duration, progress_bar
from agents.results.floors import floor_of, worst_case_floor
from agents.results.records import REGRET
from agents.results.sweep import peaks
from agents.results.table import Table
from agents.studies import config
from agents.studies.cache_validation import CacheValidator, Cell, software, software_notice
from agents.studies.cells import GridPoint, StudyPlan
from agents.studies.opening import old_store_notice, reading, writing
from agents.studies.playing import connect, play_missing
from agents.studies.preparation import FittingTask, TrainingTask, TuningTask, train_and_save
from agents.studies.results import Study, describe_job, describe_problem
from agents.studies.store import FILE, VERSION, Store
from bandit_gym.core import checks as check

_CHANGES = {
    "agent": "the agent's code, arguments or weights have changed",
    "environment": "the environment's arguments or files have changed",
    "seed": "the seed has changed",
    "software": "the software has changed",
}
_WORK: dict[type, str] = {TrainingTask: "trained", TuningTask: "tuned", FittingTask: "fitted"}
_LOG = logging.getLogger(__name__)


class StudyRun:
    """One run of an experiment file into a folder. Making it checks the file, and writes nothing.

    Attributes:
        played: The new runs that it has played.
    """

    def __init__(self, path: PathLike, out: PathLike, trust_pickle: bool) -> None:
        self.source, self.out = Path(path), Path(out)
        self.experiment, self.text = read_toml(self.source, config.Experiment, config.VERSION)
        claim(self.out, FILE)
        check.flag("trust_pickle", trust_pickle)
        self.plan = StudyPlan(self.experiment, self.source, self.out, trust_pickle)
        words = ["bandit-gym", "run", str(path), "--out", str(out)]
        self.command = shlex.join(words + ["--trust-pickle"] * trust_pickle)
        self.played = 0

    def run(self, workers: int, scheduler: str | None, progress: bool) -> Study:
        """Do the work that the folder lacks, and return the whole study."""
        self._workers = check_workers(workers)
        self._progress = check.flag("progress", progress)
        with reading(self.out) as store:  # a refusal comes before the folder is touched
            self._check_owner(store)
        connection = nullcontext() if scheduler is None else connect(scheduler)
        with connection as self._client, writing(self.out) as store:
            self._check_owner(store)  # another command may have come first
            self._validator = CacheValidator(store)
            if notice := software_notice(store):
                _LOG.warning("%s", notice)
            store.set(
                unfinished=self.command,
                source=store.get("source") or self.source.name,
                software=software(),
                adopted=(store.get("adopted") or {}) | self.plan.adopted,
            )
            self._train()
            for task in self._untuned():
                task.run(self._validator, self._workers, self._progress)
            self._fit()
            self.plan.warn_of_prepared_agents()
            manifest = self._evaluate()
            self._confirm_worst_cases(manifest)
            store.set(manifest=manifest, unfinished=None, source=self.source.name)
            study = Study(manifest, store)
        _warn_of_another_numpy(study)
        return study

    def _check_owner(self, store: Store) -> None:
        """Raise if the store is another study's. A file that was only renamed is the same study."""
        owner = store.get("source")
        if owner in (None, self.source.name):
            return
        shared = (store.blocks(cell.key) for cell in self.plan.ready_cells())
        if (store.get("manifest") or {}).get("experiment") != self.text and not any(shared):
            raise ValueError(f"{self.out} holds another study, {owner}; choose another folder")

    def _untrained(self) -> list[TrainingTask]:
        return [task for task in self.plan.trainings.values() if task.result is None]

    def _untuned(self) -> list[TuningTask]:
        """Take up the stored choices that are still valid, and return the other tasks."""
        return [task for task in self.plan.tunings.values() if not task.restore(self._validator)]

    def _train(self) -> None:
        # A worker that is used again keeps the working folder that it started in.
        calls = [(each.training, each.options, each.path.absolute()) for each in self._untrained()]
        if not calls:
            return
        workers = min(self._workers, len(calls))
        with progress_bar("Training", len(calls), shown=self._progress) as advance:
            if workers == 1:
                outcomes: Iterator[Any] = starmap(train_and_save, calls)
            else:
                outcomes = in_parallel(partial(attempt, train_and_save), calls, workers)
            for outcome, call in zip(outcomes, calls, strict=True):
                settled(outcome, train_and_save, *call)
                advance(1)

    def _fit(self) -> None:
        tasks = {task.fit: task for task in self.plan.fittings.values()}
        with closing(run_fits(list(tasks), self._workers, self._progress, keep=True)) as outcomes:
            for fit, outcome in outcomes:
                with self.plan.errors_at(tasks[fit].label):
                    if isinstance(outcome, ValueError):
                        raise outcome
                tasks[fit].take(outcome)

    def _evaluate(self) -> dict[str, Any]:
        """Play every cell, and return the manifest."""
        cells: dict[str, list[Cell]] = {}
        points = []
        with progress_bar("Checking", len(self.plan.points), shown=self._progress) as advance:
            for point in self.plan.points:
                points.append(self._add_point(cells, point))
                advance(1)
        for reason, count in Counter(self._validator.stale.values()).items():
            noun = "cell is" if count == 1 else "cells are"
            _LOG.warning("%s %s played again, as %s.", f"{count:,}", noun, reason)
        self._play(cells)
        return {
            "title": self.experiment.title or self.source.stem,
            "experiment": self.text,
            "command": self.command,
            "seed": self.experiment.seed,
            "points": points,
            "sweeps": list(self._sweeps()),
        }

    def _add_point(self, cells: dict[str, list[Cell]], point: GridPoint) -> dict[str, Any]:
        """Add a point's cells to `cells`, and return its part of the manifest."""
        agents = {
            name: self._add_agent(cells, point, name, Purpose.EVALUATION) for name in point.players
        }
        job = cells[next(iter(agents.values()))[0]["key"]][-1].job
        return {
            "label": point.label,
            "environment": point.entry.label,
            "id": point.entry.id,
            "arguments": point.entry.args | point.values,
            "floor": floor_of(job.setting),
            "rank_by": point.rank_by,
            "agents": agents,
            **describe_problem(job),
        }

    def _add_agent(
        self, cells: dict[str, list[Cell]], point: GridPoint, name: str, purpose: Purpose
    ) -> list[dict[str, Any]]:
        """Add an agent's cells at a point to `cells`, and return their part of the manifest."""
        described = []
        for cell in filter(None, self.plan.cells(point, name, purpose)):
            key = self._validator.key(cell)
            cells.setdefault(key, []).append(cell)
            described.append(describe_job(key, cell.job, cell.parts))
        return described

    def _sweeps(self) -> Iterator[dict[str, Any]]:
        """Yield a sweep along each environment's first grid argument, with the rest held fixed."""
        sweeps: dict[tuple[str, str], list[int]] = {}
        for at, point in enumerate(self.plan.points):
            if along := next((key for key, values in point.entry.grid.items() if values[1:]), None):
                rest = {key: value for key, value in point.values.items() if key != along}
                sweeps.setdefault((config.labelled(point.entry.label, rest), along), []).append(at)
        for (label, argument), places in sweeps.items():
            envs = [self.plan.points[at].problem.env for at in places]
            by_regret = self.plan.points[places[0]].rank_by == REGRET
            floor = worst_case_floor([core(env).setting for env in envs]) if by_regret else None
            yield {
                "label": label,
                "argument": argument,
                "points": places,
                "scaled": is_scaled(envs),
                "floor": floor,
            }

    def _confirm_worst_cases(self, manifest: dict[str, Any]) -> None:
        """Play fresh runs at each agent's worst point in each sweep, and add them to `manifest`."""
        if not manifest["sweeps"]:
            return
        cells: dict[str, list[Cell]] = {}
        results = Study(manifest, self._validator.store).sweeps
        for sweep in manifest["sweeps"]:
            points = [self.plan.points[at] for at in sweep["points"]]
            sweep["fresh"] = {
                name: self._add_agent(cells, points[at], name, Purpose.CONFIRMATION)
                for name, at in peaks(results[sweep["label"]]).items()
            }
        self._play(cells)

    def _play(self, cells: dict[str, list[Cell]]) -> None:
        self._validator.save()
        store = self._validator.store
        self.played += play_missing(cells, store, self._workers, self._client, self._progress)

    def preview(self) -> Table:
        """Return what `--dry-run` prints: the cells, the runs that each still needs, and why."""
        with reading(self.out) as store:
            self._check_owner(store)
            self._validator = CacheValidator(store)
            notes = [software_notice(store), *map(self._training_note, self._untrained())]
            for task in self._untuned():
                notes.append(f"To tune: {task.label}" + f", as {task.reason}" * bool(task.reason))
            for fitting in self.plan.fittings.values():
                fitting.take(KeptFit(fitting.fit, keep=True, shared={}).load() or [])
                notes.append(None if fitting.seeds else f"To fit: {fitting.label}")
            if store.version != VERSION:
                notes.append(old_store_notice(self.out, store.version))
            elif store.damaged:
                notes.append("The store is damaged. A run mends it, and keeps what is whole.")
            return self._preview_cells(store, list(filter(None, notes)))

    def _preview_cells(self, store: Store, notes: list[str]) -> Table:
        is_resumed = store.version == VERSION and store.get("source") is not None
        manifest = (store.get("manifest") if is_resumed else None) or {"points": []}
        finished = {point["label"]: point for point in manifest["points"]}
        rows = []
        names_by_reason: dict[str, list[str]] = {}
        total = seconds = 0.0
        for point in self.plan.points:
            for name, seeds in point.players.items():
                due = Counter[str]()
                cells = list(self.plan.cells(point, name))
                for at, cell in enumerate(cells):
                    if cell is None:
                        due[f"it must be {_WORK[type(seeds[at])]} first"] += point.runs
                        continue
                    key, job = self._validator.key(cell), cell.job
                    if runs := sum(map(len, store.missing(key, list(job.blocks()), job.record))):
                        due[self._reason(cell, finished.get(point.label, {}), name, at)] += runs
                        seconds += runs * job.seconds
                rows.append([point.label, name, f"{point.runs * len(cells):,}", f"{due.total():,}"])
                total += due.total()
                for reason in due.keys() - {"new"} if is_resumed else ():
                    names_by_reason.setdefault(reason, []).append(f"{name} on {point.label}")
        notes += [f"To play, as {why}: {', '.join(own)}" for why, own in names_by_reason.items()]
        notes.append(f"{len(rows):,} cells, {total:,.0f} runs to play.")
        if seconds >= LONG:
            notes.append(f"On one core they take {duration(seconds)} or more.")
        if any(self._sweeps()):
            notes.append("Each sweep's worst points then get fresh runs, unless they have them.")
        return Table(str(self.source), ["environment", "agent", "runs", "to play"], rows, notes)

    def _training_note(self, task: TrainingTask) -> str:
        note = f"To train: {task.label}"
        if task.path.exists():
            return f"{note}, as {task.path} is damaged"
        namesakes = set(task.path.parent.glob(f"{task.path.name.rpartition('-')[0]}-*.npz"))
        if namesakes - self.plan.trainings.keys():
            return f"{note}, as the agent that is kept had another problem or other settings"
        return note

    def _reason(self, cell: Cell, point: dict[str, Any], name: str, seed: int) -> str:
        """Return why a cell has runs to play. `point` is from the last finished manifest."""
        if cell.key in self._validator.stale:
            return self._validator.stale[cell.key]
        key, jobs = self._validator.key(cell), point.get("agents", {}).get(name, [])
        before = jobs[seed] if seed < len(jobs) else None
        if before is not None and before["key"] == key:
            if point["runs"] != cell.job.runs:
                return "the number of runs has changed"
            if set(cell.job.record) - set(before["record"]):
                return "a record was added"
            return "damage to the store took some of its runs"
        if self._validator.store.blocks(key):
            return "it was not finished"
        then = cell.parts if before is None else before["parts"]
        changes = [text for part, text in _CHANGES.items() if then[part] != cell.parts[part]]
        return "; ".join(changes) or "new"


def _warn_of_another_numpy(study: Study) -> None:
    """Warn if a cluster's workers had another NumPy than this process."""
    here = fingerprint.versions()["numpy"]
    played = {each["numpy"] for each in study.versions}
    if played - {here}:
        warn_caller(
            f"these runs were played under NumPy {' and '.join(sorted(played))}, and this process "
            f"has {here}. A seed's draws can differ between versions, so to get numbers that one "
            "version repeats, install it everywhere and use a new folder"
        )
