"""Computes trained networks' forward passes in NumPy, so that they play without torch."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from bandit_gym.wrappers.features import Features

Weights = Mapping[str, Features]
Scored = tuple[Features, Any]  # each run's score for each arm, and the memory to pass back in


def _linear(weights: Weights, layer: str, x: Features) -> Features:
    # On stacks of small matrices, no run's result depends on its neighbours or on BLAS threads.
    return x @ weights[f"{layer}.weight"] + weights[f"{layer}.bias"]


def symmetric(weights: Weights, features: Features, memory: None) -> Scored:
    """Return each arm's score, as `agents.rl.sb3.symmetric.ArmNetwork` does in torch."""
    own = _linear(weights, "first", features)
    np.maximum(own, 0, out=own)
    pool = np.full((1, own.shape[1]), 1 / own.shape[1], dtype=np.float32)
    mixed = own @ weights["second.weight"]
    mixed += _linear(weights, "context", pool @ own)
    return _linear(weights, "head", np.maximum(mixed, 0, out=mixed))[..., 0], None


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
    per_arm: bool  # it takes a row of features per arm, and so plays any number of them
    remembers: bool  # it carries a memory from step to step, so it must see each one
    splits: bool = False  # its scores are the logs of a batch's shares


NETWORKS = {
    "symmetric": Network(symmetric, per_arm=True, remembers=False),
    "recurrent": Network(recurrent, per_arm=False, remembers=True),
    "splitting": Network(symmetric, per_arm=True, remembers=False, splits=True),
}
