"""What a saved agent holds, and how its scores become a choice.

The saved-agent file: a NumPy `.npz` of float32 weights, and one JSON text named `about`.
"""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.files.writing import PathLike, atomic
from agents.rl.contest_features import CONTEST
from agents.rl.networks import NETWORKS, Weights
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats, Ints

_TIE = 1e-4  # scores this close, relative to their size, are a tie and break at random


class Checkpoint(NamedTuple):
    """`trained_on` is empty after a mixture. Only `general` features play with a `stride`."""

    network: str
    features: list[str]
    weights: Weights
    trained_on: dict[str, Any]
    recipe: dict[str, Any]
    stride: float | None = None


def untied(scores: Any, luck: Floats) -> Any:
    """Return the scores, with `luck` from 0 to 1 in place of the rounding that would break ties."""
    return scores + _TIE * (0.1 + abs(scores)) * luck


def best_arms(scores: Any, luck: Floats) -> Ints:
    """Return each run's highest-scoring arm."""
    arms: Ints = untied(scores, luck).argmax(axis=1)
    return arms


def shares_of(scores: Any) -> Floats:
    """Return the shares of each run's batch, by the softmax."""
    weights = np.exp(scores - scores.max(axis=1, keepdims=True), dtype=np.float64)
    shares: Floats = weights / weights.sum(axis=1, keepdims=True)
    return shares


def outline(problem: Problem) -> dict[str, Any]:
    """Return what `Checkpoint.trained_on` records of a problem."""
    return {
        "family": problem.family,
        "n_arms": problem.n_arms,
        "steps": len(problem.batch_sizes),
        "equal_batches": len(set(problem.batch_sizes)) == 1,
        "horizon": problem.horizon,
        "variance": problem.variance,
        "prior": problem.prior and dict(problem.prior),
    } | ({"delay": problem.delay} if problem.delay else {})


def departures(checkpoint: Checkpoint, problem: Problem) -> list[str]:
    """Say how `problem` differs from the training problem, in ways that the features can tell."""
    unseen = ("horizon", "variance", "prior") if checkpoint.features == ["invariant"] else ()
    trained, found = (
        {"delay": 0} | checkpoint.trained_on,
        outline(problem) | {"delay": problem.delay},
    )
    if NETWORKS[
        checkpoint.network
    ].splits:  # any other gives a split batch to one arm, as it was taught
        trained["split"], found["split"] = True, problem.split
    return [
        f"{key} is {value} (trained with {trained[key]})"
        for key, value in found.items()
        if key not in unseen and trained.get(key, value) != value
    ]


FORMAT = "bandit-gym agent"
VERSION = 3  # an agent is written in the lowest format that holds it
MAX_BYTES = 64 * 2**20  # unpacked; a default agent has about 20 kB


def write(path: PathLike, content: Mapping[str, Any]) -> None:
    about = {key: each for key, each in content.items() if key != "weights" and each is not None}
    text = json.dumps({"format": FORMAT, "version": _version_for(about), **about})
    with atomic(path) as file:
        np.savez_compressed(file, about=np.array(text), **content["weights"])


def _version_for(about: Mapping[str, Any]) -> int:
    if about["network"] == "splitting" or CONTEST in about["features"]:
        return 3
    return 2 if "stride" in about else 1


def read(path: Path) -> dict[str, Any]:
    """Return what `write` was given. The zip's checksums catch damage."""
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES // 2**20} MB")
        if "about.npy" not in archive.namelist():
            raise ValueError("it is a zip file of something else")
    with np.load(path, allow_pickle=False) as arrays:
        content: dict[str, Any] = json.loads(str(arrays["about"]))
        if content.pop("format") != FORMAT:
            raise ValueError("it is a zip file of something else")
        if (version := content.pop("version")) not in range(1, VERSION + 1):
            raise ValueError(
                f"it has format {version}, and this release reads up to {VERSION}; upgrade"
            )
        return content | {"weights": {name: arrays[name] for name in arrays if name != "about"}}
