"""What a saved agent holds, and how its scores become a choice."""

from typing import Any, NamedTuple

import numpy as np

from agents.rl.networks import NETWORKS, Weights
from bandit_gym import Problem
from bandit_gym.core.types import Floats, Ints

_TIE = 1e-4  # scores this close, relative to their size, are a tie and break at random


class Brain(NamedTuple):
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
    """Return what `Brain.trained_on` records of a problem."""
    return {
        "family": problem.family,
        "n_arms": problem.n_arms,
        "steps": len(problem.batch_sizes),
        "equal_batches": len(set(problem.batch_sizes)) == 1,
        "horizon": problem.horizon,
        "variance": problem.variance,
        "prior": problem.prior and dict(problem.prior),
    } | ({"delay": problem.delay} if problem.delay else {})


def departures(brain: Brain, problem: Problem) -> list[str]:
    """Say how `problem` differs from the training problem, in ways that the features can tell."""
    unseen = ("horizon", "variance", "prior") if brain.features == ["invariant"] else ()
    trained, found = {"delay": 0} | brain.trained_on, outline(problem) | {"delay": problem.delay}
    if NETWORKS[brain.network].splits:  # any other gives a split batch to one arm, as it was taught
        trained["split"], found["split"] = True, problem.split
    return [
        f"{key} is {value} (trained with {trained[key]})"
        for key, value in found.items()
        if key not in unseen and trained.get(key, value) != value
    ]
