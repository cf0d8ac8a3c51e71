"""Runs a study: trains, tunes and plays what is missing, and records the manifest."""

import copy
import logging
import shlex
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from agents.engine import workers as runner
from agents.engine.api import is_scaled
from agents.engine.environment import core
from agents.engine.seeding import Purpose
from agents.engine.workers import in_parallel
from agents.files.toml import read_toml
from agents.files.writing import PathLike, claim
from agents.policies.base import warn_caller
from agents.progress import progress_bar
from agents.results.floors import floor_of, worst_case_floor
from agents.results.records import REGRET
from agents.results.sweep import peaks
from agents.results.table import Table
from agents.studies import cluster, software
from agents.studies.cells import Cells, Point
from agents.studies.keeping import Keeper, what_changed
from agents.studies.playing import Jobs, clear_tapes, play_missing
from agents.studies.preparing import train_and_save
from agents.studies.preview import preview_of
from agents.studies.results import Study, describe_job, describe_problem
from agents.studies.schema import VERSION, Experiment, labelled
from agents.studies.sources import ALIASES
from agents.studies.storage.opening import reading, writing
from agents.studies.storage.tables import FILE
from bandit_gym.core import checks as check


class StudyRun:
    """Making one checks the whole experiment file, and writes nothing."""

    def __init__(self, path: PathLike, out: PathLike, trust_pickle: bool) -> None:
        self.source, self.out = Path(path), Path(out)
        self.experiment, self.text = read_toml(self.source, Experiment, VERSION)
        claim(self.out, FILE)
        self.cells = Cells(
            self.experiment, self.source, self.out, check.flag("trust_pickle", trust_pickle)
        )
        words = ["bandit-gym", "run", str(path), "--out", str(out)]
        self.command = shlex.join(words + ["--trust-pickle"] * trust_pickle)
        self.played = 0  # runs

    def preview(self) -> Table:
        with reading(self.out) as store:
            title, has_sweeps = str(self.source), any(self._lines())
            return preview_of(title, self.cells, Keeper(store), has_sweeps=has_sweeps)

    def run(self, workers: int, scheduler: str | None, progress: bool) -> Study:
        self.workers, self.progress = (
            runner.check_workers(workers),
            check.flag("progress", progress),
        )
        connection = nullcontext() if scheduler is None else cluster.connect(scheduler)
        with connection as self.client, writing(self.out) as self.store:
            self.keeper = Keeper(self.store)
            untuned = self.cells.restore_choices(self.store, self.keeper.fingerprint)
            self._begin()
            self._train()
            for choice in untuned:
                choice.make(self.store, self.keeper.fingerprint, self.workers, self.progress)
            self.cells.warn_of_the_prepared()
            manifest = self._evaluate()
            self._confirm(manifest)
            self.store.set(manifest=manifest, unfinished=None, source=self.source.name)
            clear_tapes(self.store)
            _warn_of_another_numpy(study := Study(manifest, self.store))
            return study

    def _begin(self) -> None:
        owner = self.store.get("source")
        held = (self.keeper.knows(cell) for cell in self.cells.ready())
        if owner not in (None, self.source.name) and not any(held):
            raise ValueError(f"{self.out} holds another study, {owner}; choose another folder")
        aliases = {ALIASES: (self.store.get(ALIASES) or {}) | self.cells.aliases.met}
        self.store.set(unfinished=self.command, source=owner or self.source.name, **aliases)

    def _train(self) -> None:
        if trainees := self.cells.untrained():
            # A worker that is used again keeps the working folder that it started in.
            calls = [(each._replace(path=each.path.absolute()),) for each in trainees]
            workers = min(self.workers, len(trainees))
            with progress_bar("Training", len(trainees), shown=self.progress) as advance:
                for _ in in_parallel(
                    train_and_save, calls, workers, return_as="generator_unordered"
                ):
                    advance(1)

    def _evaluate(self) -> dict[str, Any]:
        jobs: Jobs = {}
        points = []
        with progress_bar("Checking", len(self.cells.points), shown=self.progress) as advance:
            for point in self.cells.points:
                points.append(self._enlist_point(jobs, point))
                advance(1)
        self._say_what_is_outdated()
        self._play(jobs)
        return {
            "title": self.experiment.title or self.source.stem,
            "experiment": self.text,
            "command": self.command,
            "seed": self.experiment.seed,
            "points": points,
            "sweeps": list(self._lines()),
        }

    def _enlist_point(self, jobs: Jobs, point: Point) -> dict[str, Any]:
        agents = {
            name: self._enlist(jobs, point, name, Purpose.EVALUATION) for name in point.players
        }
        place = next(iter(agents.values()))[0]["key"]
        return {
            "label": point.label,
            "environment": point.entry.label,
            "id": point.entry.id,
            "arguments": point.entry.args | point.values,
            "floor": floor_of(core(point.env).setting),
            "rank_by": point.rank_by,
            "agents": agents,
            **describe_problem(jobs[place, point.runs, point.record]),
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
            by_regret = self.cells.points[places[0]].rank_by == REGRET
            floor = worst_case_floor([core(env).setting for env in envs]) if by_regret else None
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
        cells = filter(None, self.cells.of(point, name, purpose))
        own = [(self.keeper.place(cell), cell.job, cell.parts) for cell in cells]
        jobs.update({(place, job.runs, job.record): job for place, job, _ in own})
        return [describe_job(*each) for each in own]

    def _say_what_is_outdated(self) -> None:
        if outdated := self.keeper.outdated:
            under = what_changed(player for each in outdated.values() for player in each)
            logging.getLogger(__name__).warning(
                "The stored runs of %s come out otherwise under %s, so they are played again.",
                f"{len(outdated):,} cell{'s' * (len(outdated) > 1)}",
                under,
            )

    def _play(self, jobs: Jobs) -> None:
        self.keeper.save()
        self.played += play_missing(jobs, self.store, self.workers, self.client, self.progress)


def _warn_of_another_numpy(study: Study) -> None:
    here, played = software.versions()["numpy"], {each["numpy"] for each in study.versions}
    if played - {here}:
        warn_caller(
            f"these runs were played under NumPy {' and '.join(sorted(played))}, and this process "
            f"has {here}. A seed's draws can differ between versions, so to get numbers that one "
            "version repeats, install it everywhere and use a new folder"
        )
