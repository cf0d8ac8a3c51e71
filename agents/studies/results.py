"""Rebuilds a finished study from its store, and describes it in the manifest that this needs.

The manifest holds every figure that a result needs, so loading runs no agent and no environment.
"""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, replace
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from agents.engine.job import Job
from agents.files.writing import PathLike
from agents.results.comparison import Comparison
from agents.results.floors import Floor
from agents.results.preparation import Preparation
from agents.results.records import REGRET, SUMS, add_up, shape_per_run
from agents.results.result import Result, as_cell, frame_of, over_seeds, result_of
from agents.results.sweep import Sweep, confirm_peaks, peaks
from agents.studies.migrations import old_drift
from agents.studies.opening import reading
from agents.studies.store import FILE, VERSION, LostBlockError, Store, manifest_jobs
from bandit_gym import Problem


class Study(Mapping[str, Comparison]):
    """A finished study's results: a `Comparison` for each grid point, by label.

    Attributes:
        title: The experiment file's title, or else its name.
        sweeps: A `Sweep` along the first grid argument of each environment, by label.
        experiment: The text of the experiment file.
        command: The command that reproduces the study.
        versions: Each set of library versions that played some of these runs.
    """

    def __init__(self, manifest: Mapping[str, Any], store: Store) -> None:
        self._points = [point | _problems_of(point) for point in manifest["points"]]
        self.title: str = manifest["title"]
        self.experiment: str = manifest["experiment"]
        self.command: str = manifest["command"]
        self.versions: list[dict[str, str]] = []
        for _, job in manifest_jobs(manifest):
            played_by = store.versions(job["key"], _blocks(job))
            self.versions += [each for each in played_by if each not in self.versions]
        self._comparisons = {}
        for point in self._points:
            results = {
                name: _stored_result(store, point, jobs) for name, jobs in point["agents"].items()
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
        """Return each sweep, and each comparison that is in none."""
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
            worst = peaks(sweep).items()
            results = [_stored_result(store, points[at], fresh[name]) for name, at in worst]
            confirm_peaks(sweep, results)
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
    problem["batch_sizes"] = _run_lengths(problem["batch_sizes"])
    pulls = job.setting.pulls_before[job.grid].tolist()
    true_values = dict(job.setting.true_values)
    return {"problem": problem, "true_values": true_values, "pulls": pulls, "runs": job.runs}


def describe_job(key: str, job: Job, parts: Mapping[str, Any]) -> dict[str, Any]:
    """Return a job's part of the manifest. `parts` are what its key was made of."""
    blocks = _run_lengths(map(len, job.blocks()))
    own = {"key": key, "parts": parts, "record": job.record, "blocks": blocks}
    return {**own, **job.facts, "preparation": job.preparation and job.preparation._asdict()}


def _run_lengths(sizes: Iterable[int]) -> list[list[int]]:
    return [[size, len(list(repeats))] for size, repeats in groupby(sizes)]


def _expanded(run_lengths: list[list[int]]) -> tuple[int, ...]:
    return tuple(size for size, repeats in run_lengths for _ in range(repeats))


def _blocks(job: Mapping[str, Any]) -> list[range]:
    return [range(*edges) for edges in pairwise(accumulate(_expanded(job["blocks"]), initial=0))]


def _problems_of(point: Mapping[str, Any]) -> dict[str, Problem]:
    """Return a point's problem as it was told, and as it is."""
    stored = point["problem"]
    if "drift" not in stored:
        stored = stored | {"drift": old_drift(point)}
    problem = Problem(**stored | {"batch_sizes": _expanded(stored["batch_sizes"])})
    return {"problem": problem, "true_problem": replace(problem, **point.get("true_values", {}))}


def _stored_result(store: Store, point: dict[str, Any], jobs: list[dict[str, Any]]) -> Result:
    """Return one agent's result at a point. It has a job for each of its training seeds."""
    return over_seeds([_seed_result(store, point, job) for job in jobs])


def _seed_result(store: Store, point: Mapping[str, Any], job: Mapping[str, Any]) -> Result:
    """Return a job's result. Format 1 has no records, preparation, notes or reward curve."""
    key, blocks, problem = job["key"], _blocks(job), point["problem"]
    shapes = {name: shape_per_run(name, problem) for name in job.get("record", ())}
    runs = add_up((store.block(key, each, shapes) for each in blocks), point["runs"])
    sums = np.full((SUMS, len(point["pulls"])), np.nan)
    totals = store.array(key, blocks[-1], "totals")
    sums.flat[: len(totals)] = totals
    preparation = job.get("preparation")
    used_prior = store.used_prior(key, blocks) if "true_values" in point else None  # noted together
    return result_of(
        problem,
        point["true_problem"],
        np.array(point["pulls"]),
        runs._replace(sums=sums, used_prior=used_prior),
        compiled=job["compiled"],
        bound=job["bound"],
        preparation=preparation and Preparation(**preparation),
        wrappers=tuple(job.get("wrappers", ())),
        notes=tuple(job.get("notes", ())),
    )


def load_study(folder: PathLike) -> Study:
    """Read the study that `run_study` or `bandit-gym run` last finished in `folder`."""
    with reading(Path(folder)) as store:
        manifest, unfinished = store.get("manifest"), store.get("unfinished")
        command = unfinished or (manifest or {}).get("command", "the study's `bandit-gym run`")
        release = "" if store.version == VERSION else " under release 0.2.0"
        damage = (
            f"{Path(folder, FILE)} is damaged. To keep what is whole and play the rest again, "
            f"run{release}: {command}"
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
