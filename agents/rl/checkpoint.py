"""Defines what a saved agent holds, and reads and writes its file.

The file is a NumPy `.npz` of float32 weights, with one JSON text named `about`.
"""

import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.files.writing import PathLike, atomic
from agents.rl.features import CONTEST
from agents.rl.networks import NETWORKS, Weights
from bandit_gym import Problem

FORMAT = "bandit-gym agent"
VERSION = 3
MAX_BYTES = 64 * 2**20  # unpacked; a default agent has about 20 kB


class Checkpoint(NamedTuple):
    """A trained network, with all that is needed to play it.

    Attributes:
        trained_on: The `outline` of its training problem. It is empty after a mixture.
        recipe: How it was trained.
        stride: The share of an arm's pulls for which a choice holds; for `general` features only.
    """

    network: str
    features: list[str]
    weights: Weights
    trained_on: dict[str, Any]
    recipe: dict[str, Any]
    stride: float | None = None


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
    """Return the differences from the training problem that the features can tell."""
    unseen = ("horizon", "variance", "prior") if checkpoint.features == ["invariant"] else ()
    trained = {"delay": 0} | checkpoint.trained_on
    found = outline(problem) | {"delay": problem.delay}
    # Any other network gives a split batch to one arm, as it was taught.
    if NETWORKS[checkpoint.network].splits:
        trained["split"], found["split"] = True, problem.split
    return [
        f"{key} is {value} (trained with {trained[key]})"
        for key, value in found.items()
        if key not in unseen and trained.get(key, value) != value
    ]


def write_checkpoint(path: PathLike, checkpoint: Checkpoint) -> None:
    """Write a checkpoint atomically, in the lowest format that holds it."""
    about = {key: each for key, each in checkpoint._asdict().items() if each is not None}
    weights = about.pop("weights")
    version = 1 if checkpoint.stride is None else 2
    if checkpoint.network == "splitting" or CONTEST in checkpoint.features:
        version = 3
    text = json.dumps({"format": FORMAT, "version": version, **about})
    with atomic(path) as file:
        np.savez_compressed(file, about=np.array(text), **weights)


def unpack_checkpoint(path: Path) -> Checkpoint:
    """Return what a file holds, without checking that it plays. Checksums find damage."""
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
        weights = {name: arrays[name] for name in arrays if name != "about"}
    return Checkpoint(weights=weights, **content)
