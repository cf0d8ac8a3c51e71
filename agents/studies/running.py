"""Runs a study: trains, tunes and plays what is missing, and records the manifest."""

import copy
import platform
import shlex
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from importlib.metadata import version
from pathlib import Path
from typing import Any

from agents.engine import runner
from agents.engine.blocks import Purpose
from agents.engine.environment import core
from agents.engine.job import Job
from agents.engine.sweeping import is_scaled
from agents.files.output_folder import claim
from agents.files.toml import read_toml
from agents.files.writing import PathLike
from agents.progress.bars import progress_bar
from agents.results.block import Block
from agents.results.floors import floor_of, worst_case_floor
from agents.results.records import record_names
from agents.results.sweep import peaks
from agents.results.table import Table
from agents.studies import cluster, store
from agents.studies.cells import Cells, Point
from agents.studies.preparing import Choice, Trainee, train_and_save
from agents.studies.results import Study, describe_job, describe_problem
from agents.studies.schema import VERSION, Experiment, labelled
from bandit_gym.core import checks as check

_LIBRARIES = ("bandit-gym-suite", "gymnasium", "numba", "numpy", "scipy")
_CHOICE = "choice "

Jobs = dict[tuple[str, int, tuple[str, ...]], Job]  # by key, runs and records


class StudyRun:
    """Making one checks the whole experiment file, and writes nothing."""

    def __init__(self, path: PathLike, out: PathLike, trust_pickle: bool) -> None:
        self.source, self.out = Path(path), Path(out)
        self.experiment, self.text = read_toml(self.source, Experiment, VERSION)
        claim(self.out, store.FILE)
        self.cells = Cells(
            self.experiment, self.source, self.out, check.flag("trust_pickle", trust_pickle)
        )
        words = ["bandit-gym", "run", str(path), "--out", str(out)]
        self.command = shlex.join(words + ["--trust-pickle"] * trust_pickle)
        self.played = 0  # runs

    def preview(self) -> Table:
        """Return the cells, and the runs that each still needs."""
        rows, total = [], 0
        with store.reading(self.out) as held:
            untuned = self._restore_choices(held)
            for point in self.cells.points:
                for name in point.players:
                    jobs = self.cells.jobs(point, name)
                    due = point.runs * jobs.count(None)
                    for key, job in filter(None, jobs):
                        due += sum(runs for _, runs in held.missing(key, job.blocks(), job.record))
                    rows.append([point.label, name, f"{point.runs * len(jobs):,}", f"{due:,}"])
                    total += due
        notes = [f"To train: {trainee.label}" for trainee in self._untrained()]
        notes += [f"To tune: {choice.label}" for choice in untuned]
        notes.append(f"{len(rows):,} cells, {total:,} runs to play.")
        if any(self._lines()):
            notes.append("Each sweep's worst points then get fresh runs, unless they have them.")
        return Table(str(self.source), ["environment", "agent", "runs", "to play"], rows, notes)

    def run(self, workers: int, scheduler: str | None, progress: bool) -> Study:
        self.workers, self.progress = (
            runner.check_workers(workers),
            check.flag("progress", progress),
        )
        connection = nullcontext() if scheduler is None else cluster.connect(scheduler)
        with connection as self.client, store.writing(self.out) as self.store:
            untuned = self._restore_choices(self.store)
            self._begin()
            self._train()
            for choice in untuned:
                self.store.set(**{_CHOICE + choice.key: choice.make(self.workers, self.progress)})
                choice.restore(self.store.get(_CHOICE + choice.key))
            self.cells.warn_of_the_prepared()
            manifest = self._evaluate()
            self._confirm(manifest)
            self.store.set(manifest=manifest, unfinished=None, source=self.source.name)
            return Study(manifest, self.store)

    def _begin(self) -> None:
        owner = self.store.get("source")
        held = (self.store.holds(key) for key, _ in self.cells.every_job())
        if owner not in (None, self.source.name) and not any(held):
            raise ValueError(f"{self.out} holds another study, {owner}; choose another folder")
        versions = {"python": platform.python_version()} | {
            name: version(name) for name in _LIBRARIES
        }
        earlier = [each for each in self.store.get("versions") or [] if each != versions]
        self.store.set(
            unfinished=self.command, versions=[*earlier, versions], source=owner or self.source.name
        )

    def _restore_choices(self, held: store.Store) -> list[Choice]:
        """Take up the tuning that the store holds, and return the choices still to make."""
        for key, choice in self.cells.choices.items():
            if stored := held.get(_CHOICE + key):
                choice.restore(stored)
        return [choice for choice in self.cells.choices.values() if choice.made is None]

    def _untrained(self) -> list[Trainee]:
        return [trainee for path, trainee in self.cells.trainees.items() if not path.exists()]

    def _train(self) -> None:
        from joblib import Parallel, delayed

        if trainees := self._untrained():
            parallel = Parallel(min(self.workers, len(trainees)), return_as="generator_unordered")
            with progress_bar("Training", len(trainees), shown=self.progress) as advance:
                for _ in parallel(map(delayed(train_and_save), trainees)):
                    advance(1)

    def _evaluate(self) -> dict[str, Any]:
        jobs: Jobs = {}
        points = []
        for point in self.cells.points:
            agents = {
                name: self._enlist(jobs, point, name, Purpose.EVALUATION) for name in point.players
            }
            key = next(iter(agents.values()))[0]["key"]
            points.append(
                {
                    "label": point.label,
                    "environment": point.entry.label,
                    "id": point.entry.id,
                    "arguments": point.entry.args | point.values,
                    "floor": floor_of(core(point.env).setting),
                    "agents": agents,
                    **describe_problem(jobs[key, point.runs, record_names(point.record)]),
                }
            )
        self._play(jobs)
        return {
            "title": self.experiment.title or self.source.stem,
            "experiment": self.text,
            "command": self.command,
            "seed": self.experiment.seed,
            "points": points,
            "sweeps": list(self._lines()),
        }

    def _lines(self) -> Iterator[dict[str, Any]]:
        """Yield a sweep along each environment's first grid argument, with the rest held fixed."""
        lines: dict[tuple[str, str], list[int]] = {}
        for at, point in enumerate(self.cells.points):
            if along := next((key for key, values in point.entry.grid.items() if values[1:]), None):
                rest = {key: value for key, value in point.values.items() if key != along}
                lines.setdefault((labelled(point.entry.label, rest), along), []).append(at)
        for (label, argument), places in lines.items():
            envs = [self.cells.points[at].env for at in places]
            floor = worst_case_floor([core(env).setting for env in envs])
            yield {
                "label": label,
                "argument": argument,
                "points": places,
                "scaled": is_scaled(envs),
                "floor": floor,
            }

    def _confirm(self, manifest: dict[str, Any]) -> None:
        if not manifest["sweeps"]:
            return
        jobs: Jobs = {}
        sweeps = Study(copy.deepcopy(manifest), self.store).sweeps
        for line in manifest["sweeps"]:
            line["fresh"] = {
                name: self._enlist(
                    jobs, self.cells.points[line["points"][at]], name, Purpose.CONFIRMATION
                )
                for name, at in peaks(sweeps[line["label"]]).items()
            }
        self._play(jobs)

    def _enlist(
        self, jobs: Jobs, point: Point, name: str, purpose: Purpose
    ) -> list[dict[str, Any]]:
        own = list(filter(None, self.cells.jobs(point, name, purpose)))
        jobs.update({(key, job.runs, job.record): job for key, job in own})
        return [describe_job(key, job) for key, job in own]

    def _play(self, jobs: Jobs) -> None:
        due = [
            (key, runner.Task(job, *block))
            for (key, *_), job in jobs.items()
            for block in self.store.missing(key, job.blocks(), job.record)
        ]
        with progress_bar(
            "Playing", sum(task.runs for _, task in due), shown=self.progress
        ) as advance:

            def finished(
                group: Sequence[tuple[str, runner.Task]],
            ) -> Iterator[tuple[str, int, Block]]:
                tasks = [task for _, task in group]
                if self.client is None:
                    blocks = runner.play_tasks(tasks, self.workers, compiled=tasks[0].job.compiled)
                else:
                    blocks = cluster.play_tasks(self.client, tasks)
                for (key, task), block in zip(group, blocks, strict=True):
                    yield key, task.number, block
                    self.played += task.runs
                    advance(task.runs)

            for compiled in (False, True):
                if group := [each for each in due if each[1].job.compiled == compiled]:
                    self.store.add(finished(group))
