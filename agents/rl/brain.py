"""What a saved agent holds, and how its scores become a choice."""

from typing import Any, NamedTuple

from agents.rl.networks import Weights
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


def best_arms(scores: Any, luck: Floats) -> Ints:
    """Return each run's highest-scoring arm. `luck`, from 0 to 1, breaks ties."""
    arms: Ints = (scores + _TIE * (0.1 + abs(scores)) * luck).argmax(axis=1)
    return arms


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
    }


def departures(brain: Brain, problem: Problem) -> list[str]:
    """Say how `problem` differs from the training problem, in ways that the features can tell."""
    unseen = ("horizon", "variance", "prior") if brain.features == ["invariant"] else ()
    return [
        f"{key} is {value} (trained with {brain.trained_on[key]})"
        for key, value in outline(problem).items()
        if key not in unseen and brain.trained_on.get(key, value) != value
    ]
