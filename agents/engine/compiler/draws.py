"""Templates for the function that draws a batch's sum. They mirror `Sampler.draw`."""

from typing import Any

from numpy.random import Generator

from bandit_gym.core.arrays import Floats

draw: Any = None
draw_one: Any = None
draw_sum: Any = None
draw_other: Any = None
given: Any = None
KIND = 0


def draw_in_one_go(
    rng: Generator, kind: int, mean: float, own: Floats, pulls: int, noise: float
) -> Any:
    return draw_sum(rng, mean, own, pulls, None)


def draw_pull_by_pull(
    rng: Generator, kind: int, mean: float, own: Floats, pulls: int, noise: float
) -> float:
    total = 0.0
    for _ in range(pulls):
        total += draw_one(rng, mean, own, None)
    return total


def draw_either_way(
    rng: Generator, kind: int, mean: float, own: Floats, pulls: int, noise: float
) -> Any:
    return draw_one(rng, mean, own, None) if pulls == 1 else draw_sum(rng, mean, own, pulls, None)


def draw_given_noise(
    rng: Generator, kind: int, mean: float, own: Floats, pulls: int, noise: float
) -> Any:
    return given(noise, mean, own, pulls)


def no_noise(rng: Generator, pulls: int, size: None) -> float:
    """Stand in where nothing can be drawn before the arm is known."""
    return 0.0


def draw_by_kind(
    rng: Generator, kind: int, mean: float, own: Floats, pulls: int, noise: float
) -> Any:
    if kind == KIND:
        return draw(rng, kind, mean, own, pulls, noise)
    return draw_other(rng, kind, mean, own, pulls, noise)
