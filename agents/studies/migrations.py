"""Reads what releases 0.1.0 and 0.2.0 left in a study's folder: their stores and trained agents.

They wrote formats 1 and 3, in which a job's blocks have one size and are numbered. Format 1 has no
checksums, no records and no reward curves.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.arguments import code_files, data_files
from agents.files.fingerprint import file_digest
from agents.studies.store import Row, Store, manifest_jobs
from agents.training.api import Training
from agents.training.mixture import VARIED
from bandit_gym.core.user_code import split_file
from bandit_gym.core.user_modules import sources_of

if TYPE_CHECKING:  # loading a study needs no pydantic
    from agents.studies.config import EnvironmentEntry, TrainEntry

OLD_COLUMN_TYPES: dict[int, dict[str, tuple[type, ...]]] = {
    1: {"about": (str, str), "blocks": (str, int, int, bytes, bytes)},
    3: {
        "about": (str, str, int),
        "blocks": (str, int, int, bytes, bytes, str, int),
        "records": (str, int, int, str, bytes, int),
    },
}


def convert_store(rows: Callable[[str], Iterable[Row]], target: Store) -> None:
    """Write an old store's finished study into `target`. `rows` reads one of its tables."""
    about = {key: json.loads(value) for key, value in rows("about")}
    jobs = list(manifest_jobs(about["manifest"])) if "manifest" in about else []
    largest = Counter[str]()  # format 1 does not say what size each job's blocks have
    for key, _, runs, *_ in rows("blocks"):
        largest[key] = max(largest[key], runs)
    sizes = {job["key"]: job.get("block_size", largest[job["key"]] or 1) for _, job in jobs}
    sums = {}
    for key, number, runs, regrets, curves, *versions in rows("blocks"):
        if key in sizes:
            place = key, number * sizes[key], runs
            target.insert("blocks", (*place, regrets, b"", "", *(versions or ["null"])))
            sums[place] = np.frombuffer(curves, "<f8")
    for key, number, *rest in rows("records"):
        if key in sizes:
            target.insert("arrays", (key, number * sizes[key], *rest))
    for runs, job in jobs:
        key, size = job["key"], sizes[job["key"]]
        places = [(key, first, min(size, runs - first)) for first in range(0, runs, size)]
        job["blocks"] = [[length, 1] for *_, length in places]
        if all(place in sums for place in places):
            shared = min(len(sums[place]) for place in places)  # some may lack the reward curve
            totals = np.asarray(sum(sums[place][:shared] for place in places), "<f8")
            target.insert("arrays", (*places[-1], "totals", totals.tobytes()))
    target.set(**about)


def old_drift(point: Mapping[str, Any]) -> float | None:
    """Return `Problem.drift` for a manifest's point that was stored without it."""
    if not point["id"].endswith("DriftingBandit-v0"):
        return 0.0
    arguments = point["arguments"]
    return None if "change_points" in arguments else float(arguments.get("drift", 0.05))


class OldAgentNames:
    """Works out the name under which an earlier release saved a trained agent.

    Args:
        folder: The experiment file's folder.
        aliases: What the old store noted under that word: by the hash of a user's code, its key,
            and by the key of a training as it was asked for, the agent's file name.
    """

    def __init__(self, folder: Path, aliases: Mapping[str, str]) -> None:
        self._folder = folder
        self._aliases = aliases

    def name(
        self,
        entry: "TrainEntry",
        trained_on: list["EnvironmentEntry"],
        training: Training,
        seed: int,
    ) -> str:
        """Return the file name for one seed of an entry that trains on `trained_on`."""
        extras = []
        if training.plan.start is not None:
            start = training.plan.start.checkpoint
            weights = {name: _sha256(each.tobytes()) for name, each in start.weights.items()}
            stride = [] if start.stride is None else [start.stride]
            extras.append(_key(start.network, start.features, start.trained_on, weights, *stride))
        if entry.callback is not None:
            extras.append(self._reference_key(entry.callback))
        if entry.objective != "regret":
            extras.append(entry.objective)
        asked, resolved = (
            _key(*self._problem_keys(entry, trained_on), entry.algo, seed, settings, *extras)
            for settings in (entry.settings, training.settings)
        )
        return self._aliases.get(asked, f"{entry.algo}-seed{seed}-{resolved[:12]}.npz")

    def _problem_keys(self, entry: "TrainEntry", trained_on: list["EnvironmentEntry"]) -> list[str]:
        if entry.problems is not None:
            return [VARIED if entry.problems == VARIED else self._reference_key(entry.problems)]
        if not entry.is_mixture:
            return [trained_on[0].id, self._arguments_key(trained_on[0].args)]
        points = ((each, values) for each in trained_on for values in each.points())
        return [_key(each.id, self._arguments_key(each.args | values)) for each, values in points]

    def _arguments_key(self, arguments: dict[str, Any]) -> str:
        code = map(self._source_key, code_files(arguments, self._folder))
        return _key(arguments, *code, *map(file_digest, data_files(arguments, self._folder)))

    def _reference_key(self, reference: str) -> str:
        file, name = split_file(reference)
        return _key(self._source_key(self._folder / file), name)

    def _source_key(self, path: Path) -> str:
        whole = path.resolve()
        sources = sources_of(whole).items()
        key = _key(
            {file.relative_to(whole.parent).as_posix(): _sha256(text) for file, text in sources}
        )
        return self._aliases.get(key, key)


def _key(*parts: object) -> str:
    return _sha256(json.dumps(["0.1.0", *parts], sort_keys=True, default=repr).encode())[:32]


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
