"""Finds whether a linked network suits a problem, and the scale of the problem's means."""

import math

import numpy as np
from numpy.random import Generator

from bandit_gym.problems.priors import Close, Distribution, Fixed, Prior
from bandit_gym.problems.setting import Setting

_MOST_PLACES = 200  # the mixing matrices grow with their square
_MEANS = 100_000  # that the moments are taken from


def are_linked(setting: Setting) -> bool:
    """Return whether the law of the means may tell more than that they are drawn alike and apart.

    Fixed means that stay in their places don't count: a network would learn the best one by heart,
    and never explore. Nor do close arms, which are judged without a law, by their worst case.
    """
    law = setting.law
    if isinstance(law, Fixed):
        return setting.shuffle
    if isinstance(law, Distribution):
        return np.ndim(law.source.support()[0]) > 0  # each arm has a distribution of its own
    return not isinstance(law, Prior | Close)


def places_matter(setting: Setting) -> bool:
    """Return whether the network should read each arm's place."""
    return are_linked(setting) and not setting.shuffle and setting.problem.n_arms <= _MOST_PLACES


def moments_of(setting: Setting, rng: Generator) -> dict[str, float]:
    """Return the mean and the standard deviation of drawn means, over all arms and times."""
    problem = setting.problem
    runs = max(2, min(2000, _MEANS // (problem.n_arms * setting.n_phases)))
    means = setting.draw(rng, runs).means
    least = 1e-3 * math.sqrt((problem.variance or 1) / problem.horizon)  # the means may be equal
    return {"mean": float(means.mean()), "std": max(float(means.std()), least)}
