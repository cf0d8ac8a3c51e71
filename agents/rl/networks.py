"""Computes trained networks in NumPy, so that they play without torch, and stores them in files.

A file is a NumPy `.npz` of float32 weights, with one JSON text named `about`.
"""

import json
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from agents.files.writing import PathLike, atomic
from agents.rl.features import CONTEST, GENERAL
from agents.rl.linked_features import LOG_DEVIATION, with_estimates
from bandit_gym import Problem
from bandit_gym.wrappers.features import Features

FORMAT = "bandit-gym agent"
VERSION = 5
MAX_BYTES = 64 * 2**20  # unpacked; a default agent has about 20 kB

ESTIMATOR = "estimator."  # the start of the names of a linked network's weights for that part
ROUNDS = 3  # in which an estimator's arms inform each other
LOG_RANGE = -12.0, 8.0  # of an estimated deviation or gap

Weights = Mapping[str, Features]
Scored = tuple[Features, Any]  # each run's score for each arm, and the memory to pass back in


def _linear(weights: Weights, layer: str, x: Features) -> Features:
    # On stacks of small matrices, no run's result depends on its neighbours or on BLAS threads.
    output = x @ weights[f"{layer}.weight"]
    output += weights[f"{layer}.bias"]  # a second array of this size costs as much as the product
    return output


def symmetric(weights: Weights, features: Features, memory: None) -> Scored:
    """Return each arm's score, as `agents.rl.sb3.symmetric.ArmNetwork` does in torch."""
    own = _linear(weights, "first", features)
    np.maximum(own, 0, out=own)
    mixed = own @ weights["second.weight"]
    mixed += _linear(weights, "context", _pool(own) @ own)
    return _linear(weights, "head", np.maximum(mixed, 0, out=mixed))[..., 0], None


def _pool(hidden: Features) -> Features:
    """Return the matrix that takes the mean over the arms."""
    return np.full((1, hidden.shape[1]), 1 / hidden.shape[1], dtype=np.float32)


def estimator(weights: Weights, features: Features) -> Features:
    """Return each arm's estimated mean, and the logs of its deviation and of its expected gap.

    In each round an arm hears a mix of all arms' hidden units. Where places matter, each place has
    a learnt vector and a learnt mix. Otherwise the mix is the mean.
    """
    hidden = _linear(weights, f"{ESTIMATOR}first", features)
    hidden += weights.get(f"{ESTIMATOR}places", 0)
    np.maximum(hidden, 0, out=hidden)
    for at in range(ROUNDS):
        mixing = weights.get(f"{ESTIMATOR}mixing.{at}", _pool(hidden))
        change = _linear(weights, f"{ESTIMATOR}own.{at}", hidden)
        change += mixing @ hidden @ weights[f"{ESTIMATOR}others.{at}.weight"]
        hidden += np.maximum(change, 0, out=change)
    return bounded(_linear(weights, f"{ESTIMATOR}head", hidden))


def bounded(estimates: Features) -> Features:
    """Keep an estimator's logs in a range where they can't overflow, in place."""
    estimates[..., LOG_DEVIATION:] = estimates[..., LOG_DEVIATION:].clip(*LOG_RANGE)
    return estimates


def linked(weights: Weights, features: Features, memory: None) -> Scored:
    """Return each arm's score from a symmetric network that also reads the estimator's outputs."""
    return symmetric(weights, with_estimates(features, estimator(weights, features)), memory)


def recurrent(weights: Weights, features: Features, memory: Any) -> Scored:
    """Return each arm's score from an LSTM layer, with torch's order of gates, and a ReLU layer."""
    if memory is None:
        memory = np.zeros((2, len(features), 1, len(weights["memory.weight"])), dtype=np.float32)
    hidden, cell = memory
    gates = _linear(weights, "input", features[:, None]) + _linear(weights, "memory", hidden)
    input_gate, forget_gate, candidate, output_gate = np.split(gates, 4, axis=-1)
    cell = _sigmoid(forget_gate) * cell + _sigmoid(input_gate) * np.tanh(candidate)
    hidden = _sigmoid(output_gate) * np.tanh(cell)
    scores = _linear(weights, "head", np.maximum(_linear(weights, "second", hidden), 0))
    return scores[:, 0], (hidden, cell)


def _sigmoid(x: Any) -> Any:
    return (np.tanh(x / 2) + 1) / 2


def values_per_run(weights: Weights, n_arms: int) -> int:
    """Return about how many values a layer holds for one run."""
    return n_arms * max(len(weights["head.weight"]), 32)  # the features take as much as 32 units


class Network(NamedTuple):
    """A kind of network: its forward pass, and how it must be played."""

    forward: Callable[[Weights, Features, Any], Scored]
    per_arm: bool  # it takes a row of features for each arm
    remembers: bool  # it carries a memory from step to step, so it must see each one
    splits: bool = False  # its scores are the logs of a batch's shares


NETWORKS = {
    "symmetric": Network(symmetric, per_arm=True, remembers=False),
    "recurrent": Network(recurrent, per_arm=False, remembers=True),
    "splitting": Network(symmetric, per_arm=True, remembers=False, splits=True),
    "linked": Network(linked, per_arm=True, remembers=False),
}


class Checkpoint(NamedTuple):
    """A trained network, with all that is needed to play it.

    Attributes:
        trained_on: The `outline` of its training problem. It is empty after a mixture.
        recipe: How it was trained.
        stride: The share of an arm's pulls for which a choice holds; after a mixture only.
        moments: The `mean` and `std` of the means that it was trained on; if it is linked only.
    """

    network: str
    features: list[str]
    weights: Weights
    trained_on: dict[str, Any]
    recipe: dict[str, Any]
    stride: float | None = None
    moments: dict[str, float] | None = None


def required_arms(checkpoint: Checkpoint) -> int | None:
    """Return the one number of arms that it can play, or `None` if it plays any."""
    has_places = f"{ESTIMATOR}places" in checkpoint.weights
    if NETWORKS[checkpoint.network].per_arm and not has_places:
        return None
    return int(checkpoint.trained_on["n_arms"])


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
    found = outline(problem) | {"delay": problem.delay, "drift": problem.drift}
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
    if GENERAL in checkpoint.features:
        version = 4
    if checkpoint.network == "linked":
        version = 5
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
