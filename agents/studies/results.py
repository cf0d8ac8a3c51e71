"""A finished study, and the manifest from which it is rebuilt.

The manifest holds every figure that a result needs, so loading runs no agent and no environment.
"""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import fields
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from agents.engine.job import Job
from agents.engine.seeding import split_runs
from agents.files.writing import PathLike
from agents.results.comparison import Comparison
from agents.results.floors import Floor
from agents.results.preparation import Preparation
from agents.results.records import REGRET, add_up
from agents.results.result import Result, as_cell, frame_of, over_seeds, result_of
from agents.results.sweep import Sweep, confirm_peaks, peaks
from agents.studies.storage.opening import reading
from agents.studies.storage.store import LostBlockError, Store
from agents.studies.storage.tables import FILE
from bandit_gym import Problem


class Study(Mapping[str, Comparison]):
    """What `run_study` and `load_study` return: a `Comparison` for each grid point, by label.

    Attributes:
        title: The experiment file's title, or else its name.
        sweeps: A `Sweep` along the first grid argument of each environment, by label.
        experiment: The text of the experiment file.
        command: The command that reproduces the study.
        versions: Each set of library versions that played some of these runs.
    """

    def __init__(self, manifest: Mapping[str, Any], store: Store) -> None:
        self._points = manifest["points"]
        self.title: str = manifest["title"]
        self.experiment: str = manifest["experiment"]
        self.command: str = manifest["command"]
        self.versions = _players(manifest, store)
        self._comparisons = {}
        for point in self._points:
            results = {
                name: stored_result(store, point, jobs) for name, jobs in point["agents"].items()
            }
            rank_by = point.get("rank_by", REGRET)
            comparison = Comparison(results, point["label"], manifest["seed"], None, rank_by)
            comparison.floor = point["floor"] and Floor(*point["floor"])
            self._comparisons[point["label"]] = comparison
        self.sweeps = {line["label"]: self._sweep(line, store) for line in manifest["sweeps"]}

    def __getitem__(self, label: str) -> Comparison:
        return self._comparisons[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._comparisons)

    def __len__(self) -> int:
        return len(self._comparisons)

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self._summaries()))

    def _repr_html_(self) -> str:
        return "".join(each._repr_html_() for each in self._summaries())

    def to_frame(self, *, per_run: bool = False, curves: bool = False) -> Any:
        """Return a tidy data frame, with a row for each agent at each point.

        Args:
            per_run: Give a row for each run, with its regret and its records.
            curves: Give a row for each point of the regret, optimal and reward curves.
        """
        entries = (
            (name, result, self._place(point))
            for point in self._points
            for name, result in self[point["label"]].items()
        )
        return frame_of(self._rows, entries, per_run=per_run, curves=curves)

    def _summaries(self) -> list[Comparison | Sweep]:
        """Each sweep, and each comparison that is in none."""
        swept = {id(each) for sweep in self.sweeps.values() for each in sweep.comparisons}
        return [*self.sweeps.values(), *(each for each in self.values() if id(each) not in swept)]

    def _rows(self) -> list[dict[str, Any]]:
        return [
            self._place(point) | row
            for point in self._points
            for row in self[point["label"]]._rows()
        ]

    @staticmethod
    def _place(point: Mapping[str, Any]) -> dict[str, Any]:
        arguments = {key: as_cell(value) for key, value in point["arguments"].items()}
        return {"environment": point["environment"], "id": point["id"], **arguments}

    def _sweep(self, line: Mapping[str, Any], store: Store) -> Sweep:
        points = [self._points[at] for at in line["points"]]
        values = [point["arguments"][line["argument"]] for point in points]
        comparisons = [self[point["label"]] for point in points]
        sweep = Sweep(line["label"], line["argument"], values, comparisons, line["scaled"])
        sweep.floor = line["floor"] and Floor(*line["floor"])
        if fresh := line.get("fresh"):
            confirm_peaks(
                sweep,
                [
                    stored_result(store, points[at], fresh[name])
                    for name, at in peaks(sweep).items()
                ],
            )
        return sweep


def labelled_rows(study: Study) -> list[dict[str, Any]]:
    """Return the frame's rows. Each starts with its point, and every environment argument."""
    labels = (label for label, comparison in study.items() for _ in comparison)
    places = {key: None for point in study._points for key in study._place(point)}
    return [
        {"point": label} | places | row for label, row in zip(labels, study._rows(), strict=True)
    ]


def describe_problem(job: Job) -> dict[str, Any]:
    """Return the part of a point's manifest that all of its jobs share."""
    problem = {field.name: getattr(job.setting.problem, field.name) for field in fields(Problem)}
    problem["batch_sizes"] = [
        [size, len(list(run))] for size, run in groupby(problem["batch_sizes"])
    ]
    pulls = job.setting.pulls_before[job.grid].tolist()
    return {"problem": problem, "pulls": pulls, "runs": job.runs, "block_size": job.drawn}


def describe_job(place: str, job: Job, parts: Mapping[str, Any]) -> dict[str, Any]:
    preparation = job.preparation and job.preparation._asdict()
    own = {"key": place, "parts": parts, "record": job.record, "block_size": job.size}
    return {**own, **job.facts, "preparation": preparation}


def _facts(job: Mapping[str, Any]) -> dict[str, Any]:
    """Release 0.1.0 stored no preparation and no notes."""
    preparation = job.get("preparation")
    return {
        "compiled": job["compiled"],
        "bound": job["bound"],
        "preparation": preparation and Preparation(**preparation),
        "notes": tuple(job.get("notes", ())),
    }


def _blocks(point: Mapping[str, Any], job: Mapping[str, Any]) -> Iterator[tuple[int, int]]:
    return split_runs(point["runs"], job.get("block_size", point["block_size"]))


def _players(manifest: Mapping[str, Any], store: Store) -> list[dict[str, str]]:
    points = manifest["points"]
    cells = [(point, jobs) for point in points for jobs in point["agents"].values()]
    for line in manifest["sweeps"]:
        cells += [(points[line["points"][0]], jobs) for jobs in line.get("fresh", {}).values()]
    found = {
        tuple(player.items()): player
        for point, jobs in cells
        for job in jobs
        for player in store.players(job["key"], _blocks(point, job))
    }
    return list(found.values())


def stored_result(store: Store, point: dict[str, Any], jobs: list[dict[str, Any]]) -> Result:
    if not isinstance(stored := point["problem"], Problem):
        sizes = tuple(size for size, count in stored["batch_sizes"] for _ in range(count))
        point["problem"] = Problem(**stored | {"batch_sizes": sizes})
    seeds, pulls = [], np.array(point["pulls"])
    for job in jobs:
        record = job.get("record", ())
        blocks = (
            store.block(job["key"], *each, len(pulls), record, point["problem"])
            for each in _blocks(point, job)
        )
        block = add_up(blocks, point["runs"])
        seeds.append(result_of(point["problem"], pulls, block, **_facts(job)))
    return over_seeds(seeds)


def load_study(folder: PathLike) -> Study:
    """Read the study that `run_study` or `bandit-gym run` last finished in `folder`."""
    with reading(Path(folder)) as store:
        manifest, unfinished = store.get("manifest"), store.get("unfinished")
        command = unfinished or (manifest or {}).get("command", "the study's `bandit-gym run`")
        damage = (
            f"{Path(folder, FILE)} is damaged. To keep what is whole and play the rest again, "
            f"run: {command}"
        )
        if manifest is None:
            advice = f"; finish it with: {unfinished}" if unfinished else ""
            raise ValueError(
                damage if store.damaged else f"{folder} holds no finished study{advice}"
            )
        try:
            study = Study(manifest, store)
        except LostBlockError:
            raise ValueError(damage) from None
        if store.damaged:
            warnings.warn(f"these results are whole, but {damage}", stacklevel=2)
        if unfinished:
            warnings.warn(
                f"these results are from before an unfinished run: {unfinished}", stacklevel=2
            )
        return study
