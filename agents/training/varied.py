"""Draws the problems that the generalist learns from, and that `PosteriorUCB` was fitted on."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from agents.engine.environment import Env
from bandit_gym.core.arrays import Floats
from bandit_gym.envs import ENVIRONMENTS

_FAMILIES = {
    "gaussian": 0.38,
    "bernoulli": 0.24,
    "exponential": 0.08,
    "gamma": 0.07,
    "poisson": 0.08,
    "laplace": 0.03,
    "uniform": 0.01,
    "student-t": 0.04,
    "pareto": 0.07,
}
_SHAPES = {"gamma": (0.25, 30), "student-t": (2.2, 8), "pareto": (2.2, 10)}
_PULL_BY_PULL = ("uniform", "student-t", "pareto")  # a large batch of these is slow to draw
_SCALED = ("exponential", "gamma", "pareto")


def varied_problem(rng: Generator) -> Env:
    """Draw a stationary problem: its family, arms, horizon, batches, means and what is told.

    `train(varied_problem)` is the generalist's recipe.

    >>> varied_problem(np.random.default_rng(0)).problem.n_arms >= 2
    True
    """
    family = list(_FAMILIES)[rng.choice(len(_FAMILIES), p=list(_FAMILIES.values()))]
    size = rng.random()  # many arms take most of the time, so they are rare
    ends = (2, 10) if size < 0.77 else (10, 25) if size < 0.96 else (10, 101)
    n_arms = int(_log_uniform(rng, *ends))
    arguments = _schedule(rng, n_arms, 20 if family in _PULL_BY_PULL else 3000)
    if family in _SHAPES:
        arguments["shape"] = _log_uniform(rng, *_SHAPES[family])
    spread = _spread(rng, n_arms, arguments["horizon"])
    form = rng.random()
    if form < 0.68:
        arguments |= {"n_arms": n_arms, "prior": _prior(rng, family, spread, arguments)}
        if form < 0.22:
            arguments["told"] = {"prior": None}
    elif family == "exponential" and rng.random() < 0.2:  # no upper end, so no variance is told
        arguments |= {"n_arms": n_arms, "prior": partial(_lognormal_means, min(spread, 1.5))}
    else:
        means = _means(rng, family, spread * _gaps(rng, n_arms), arguments)
        arguments |= {"means": means.tolist(), "shuffle": True}
    if family == "gaussian" and rng.random() < 0.35:
        reach = rng.uniform(0.5, 7)
        arguments["variance"] = np.exp(rng.uniform(-reach, reach, n_arms)).tolist()
        arguments["shuffle"] = "means" in arguments and rng.random() < 0.15
    name = family.title()
    if family not in ("gaussian", "bernoulli"):
        name = "HeavyTailed" if family in ("student-t", "pareto") else "LightTailed"
        arguments["family"] = family
    return ENVIRONMENTS[f"{name}Bandit-v0"](**arguments)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _lognormal_means(spread: float, rng: Generator, n_arms: int) -> Floats:
    return rng.lognormal(0, spread, n_arms)


def _schedule(rng: Generator, n_arms: int, largest: int) -> dict[str, Any]:
    """Return a horizon and its batches. Most are single pulls; a few batches grow or shrink."""
    if rng.random() < 0.6:
        fewest = 3 if rng.random() < 0.55 else 100
        return {"horizon": round(_log_uniform(rng, fewest, 20_000 if n_arms < 30 else 5000))}
    steps = round(_log_uniform(rng, 3, 200 if rng.random() < 0.75 else 10_000))
    size = round(_log_uniform(rng, 2, largest if steps <= 200 else min(largest, 100)))
    form = rng.random()
    if form < 0.08:
        count, grid = int(rng.integers(3, 13)), "geometric" if form < 0.06 else "minimax"
        count = count if grid == "geometric" else min(count, 5)
        return {"horizon": max(count * size, 2**count, 200), "batches": count, "grid": grid}
    if form < 0.88:
        return {"horizon": steps * size, "batch_size": size}
    first = size * _log_uniform(rng, 0.003, 3)
    sizes = np.ceil(np.geomspace(first, size, min(steps, 200))).astype(int).tolist()
    return {"horizon": sum(sizes), "batch_size": sizes}


def _spread(rng: Generator, n_arms: int, horizon: int) -> float:
    """Return how far apart the means are, in deviations of one pull.

    Half are within reach of the standard error of an equal split, where choosing is hard.
    """
    kind = rng.random()
    if kind < 0.48:
        return _log_uniform(rng, 1, 40) * math.sqrt(n_arms / horizon)
    return _log_uniform(rng, *((0.05, 10) if kind < 0.9 else (10, 10_000)))


def _gaps(rng: Generator, n_arms: int) -> Floats:
    """Return each arm's distance from the best, of order 1, in one of the usual patterns."""
    pattern = rng.random()
    if pattern < 0.2:
        return np.minimum(np.arange(n_arms), 1.0)
    if pattern < 0.4:
        return np.linspace(0, 2 - 2 / n_arms, n_arms)
    if pattern < 0.55:
        values = rng.exponential(size=n_arms) * rng.choice([-1, 1])
    else:
        values = rng.normal(size=n_arms) if pattern < 0.8 else rng.uniform(0, 3, n_arms)
    gaps: Floats = values.max() - values
    return gaps


def _shape(family: str, arguments: dict[str, Any]) -> float:
    """Return the squared mean over the variance."""
    shape = float(arguments.get("shape", 1.0))
    return shape * (shape - 2) if family == "pareto" else shape


def _deviation(family: str, arguments: dict[str, Any]) -> float:
    if family == "student-t":
        return math.sqrt(arguments["shape"] / (arguments["shape"] - 2))
    return math.sqrt({"laplace": 2, "uniform": 1 / 3}.get(family, 1))


def _means(rng: Generator, family: str, gaps: Floats, arguments: dict[str, Any]) -> Floats:
    """Return means that are about `gaps` deviations under the best, as far as the family allows."""
    if family == "bernoulli":
        best = _log_uniform(rng, 0.003, 0.5) if rng.random() < 0.35 else rng.uniform(0.2, 0.999)
        relative = math.sqrt((1 - best) / best)
    elif family == "poisson":
        best = _log_uniform(rng, 0.05, 100 if rng.random() < 0.8 else 10_000)
        relative = 1 / math.sqrt(best)
    elif family in _SCALED:
        best, relative = 1.0, 1 / math.sqrt(_shape(family, arguments))
    else:
        return -gaps * _deviation(family, arguments)
    drops = gaps * relative
    if rng.random() < 0.3:  # as ratios to the best, which may be large
        means: Floats = best * np.exp(-drops * min(1, 5 / drops.max()))
    else:
        means = best * (1 - drops * min(1, rng.uniform(0.5, 0.99) / drops.max()))
    return means


def _prior(
    rng: Generator, family: str, spread: float, arguments: dict[str, Any]
) -> dict[str, float]:
    if family == "gaussian":
        return {"mean": 0.0, "std": spread}
    high, low = _means(rng, family, np.array([0, 3.5 * spread]), arguments).tolist()
    if family != "bernoulli":
        return {"low": low, "high": high}
    form = rng.random()
    if form < 0.4:
        return {"alpha": _log_uniform(rng, 0.2, 10), "beta": _log_uniform(rng, 0.15, 20)}
    if form < 0.55:
        return {"low": max(rng.uniform(-0.1, 0.2), 0), "high": min(rng.uniform(0.7, 1.3), 1.0)}
    if form < 0.8:
        return {"low": low, "high": high}
    mean = (low + high) / 2
    size = 12 * mean * (1 - mean) / (high - low) ** 2 - 1
    return {"alpha": mean * size, "beta": (1 - mean) * size}
