"""Defines mixtures: the problems that one network trains on, as a list or as a generator.

`varied_problem` is the generator that the generalist learns from.
"""

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.random import Generator

from agents.engine.environment import Env, core, describe, is_plain, resolve
from agents.rl.reward_scales import deviation_at, facts_of, has_scale, stabilized_gap
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats
from bandit_gym.core.user_code import dereference, is_reference, name_of, users_code
from bandit_gym.envs import ENVIRONMENTS
from bandit_gym.problems.setting import Instances, Setting

VARIED = "varied"  # the name of `varied_problem` in text
MAX_LISTED = 1000
_FAMILIES = {
    "gaussian": 0.33,
    "bernoulli": 0.27,
    "exponential": 0.11,
    "gamma": 0.07,
    "poisson": 0.09,
    "laplace": 0.04,
    "uniform": 0.01,
    "student-t": 0.06,
    "pareto": 0.02,
}
_PULL_BY_PULL = ("uniform", "student-t", "pareto")  # a large batch of these is slow to draw
_SCALED = ("exponential", "gamma", "pareto")


def varied_problem(rng: Generator) -> Env:
    """Draw a stationary problem: its family, arms, horizon, batches, and a prior or fixed means.

    `train(varied_problem)` is the generalist's recipe.

    >>> varied_problem(np.random.default_rng(0)).problem.n_arms >= 2
    True
    """
    family = list(_FAMILIES)[rng.choice(len(_FAMILIES), p=list(_FAMILIES.values()))]
    n_arms = int(_log_uniform(rng, *((2, 12) if rng.random() < 0.91 else (12, 65))))
    steps = round(
        _log_uniform(rng, 10 if rng.random() < 0.6 else 200, 20_000 if n_arms < 12 else 2000)
    )
    horizon, batch_size = _batches(rng, steps, 10 if family in _PULL_BY_PULL else 1000)
    arguments: dict[str, Any] = {"horizon": horizon, "batch_size": batch_size}
    if family in ("gamma", "student-t", "pareto"):
        arguments["shape"] = _log_uniform(rng, *((0.3, 5) if family == "gamma" else (2.4, 6)))
    told = rng.random() < 0.4
    # In standard errors of an equal split, and then in deviations of one pull.
    spread = min(
        _log_uniform(rng, 1.5, 50 if told else 25) * math.sqrt(n_arms / horizon), 8 if told else 3
    )
    if told:
        arguments |= {"n_arms": n_arms, "prior": _prior(rng, family, spread, arguments)}
    elif family == "exponential" and rng.random() < 0.15:  # no upper end, so no variance is told
        arguments |= {"n_arms": n_arms, "prior": partial(_lognormal_means, min(spread, 1))}
    else:
        means = _means(rng, family, spread * _gaps(rng, n_arms), arguments)
        arguments |= {"means": means.tolist(), "shuffle": True}
    name = family.title()
    if family not in ("gaussian", "bernoulli"):
        name = "HeavyTailed" if family in ("student-t", "pareto") else "LightTailed"
        arguments["family"] = family
    return ENVIRONMENTS[f"{name}Bandit-v0"](**arguments)


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _lognormal_means(spread: float, rng: Generator, n_arms: int) -> Floats:
    return rng.lognormal(0, spread, n_arms)


def _batches(rng: Generator, steps: int, largest: int) -> tuple[int, int | list[int]]:
    """Return a horizon and its batches. Two in three are single pulls; a few grow or shrink."""
    if rng.random() < 0.65:
        return steps, 1
    steps, size = round(3 * steps**0.55), round(_log_uniform(rng, 2, largest))
    if rng.random() < 0.8:
        return steps * size, size
    first = size * _log_uniform(rng, 0.02, 3)
    sizes = np.ceil(np.geomspace(first, size, steps)).astype(int).tolist()
    return sum(sizes), sizes


def _gaps(rng: Generator, n_arms: int) -> Floats:
    """Return each arm's distance from the best, of order 1, in one of the usual patterns."""
    pattern = rng.random()
    if pattern < 0.2:
        return np.minimum(np.arange(n_arms), 1.0)
    if pattern < 0.35:
        return np.linspace(0, 2 - 2 / n_arms, n_arms)
    values = rng.normal(size=n_arms) if pattern < 0.7 else rng.uniform(0, 3, n_arms)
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
        best = _log_uniform(rng, 0.01, 0.5) if rng.random() < 0.4 else rng.uniform(0.2, 0.99)
        relative = math.sqrt((1 - best) / best)
    elif family == "poisson":
        best = _log_uniform(rng, 0.2, 50)
        relative = 1 / math.sqrt(best)
    elif family in _SCALED:
        best, relative = 1.0, 1 / math.sqrt(_shape(family, arguments))
    else:
        return -gaps * _deviation(family, arguments)
    drops = gaps * relative
    means: Floats = best * (1 - drops * min(1, rng.uniform(0.5, 0.99) / drops.max()))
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
    if form < 0.25:
        return {"alpha": _log_uniform(rng, 0.5, 5), "beta": _log_uniform(rng, 0.5, 10)}
    if form < 0.45:
        return {"low": rng.uniform(0, 0.2), "high": min(rng.uniform(0.7, 1.2), 1.0)}
    if form < 0.8:
        return {"low": low, "high": high}
    mean = (low + high) / 2
    size = 12 * mean * (1 - mean) / (high - low) ** 2 - 1
    return {"alpha": mean * size, "beta": (1 - mean) * size}


def is_mixture(env: Any) -> bool:
    """Return whether what a user gave to `train` stands for many problems."""
    if isinstance(env, str):  # an id's arguments, after its colon, may point into a file too
        return env == VARIED or (is_reference(env) and "=" not in env)
    return isinstance(env, list | tuple) or callable(env)


def trainable(env: Env | str) -> Env:
    """Return the environment that `env` stands for, or raise if it is wrapped."""
    if isinstance(env, gym.Env) and not is_plain(env):
        raise ValueError("train can't honour a wrapper or a subclass; use agents.rl.sb3's parts")
    return resolve(env)


class Mixture:
    """The problems that one network trains on: those `listed`, or else a `generator`'s."""

    def __init__(self, given: Any) -> None:
        self.listed: list[Env] = []
        self.generator: Callable[[Generator], Any] | None = None
        if isinstance(given, list | tuple):
            envs = check.items("a mixture", given, low=1, high=MAX_LISTED)
            self.listed = [_checked(trainable(each)) for each in envs]
            names = list(map(describe, self.listed))
            self.name = " and ".join(names) if len(names) < 3 else f"{len(names)} environments"
            return
        self.generator = varied_problem if given == VARIED else dereference("the mixture", given)
        if self.generator is varied_problem:
            self.source, self.name = VARIED, "varied problems"
            return
        self.source = given if isinstance(given, str) else str(name_of(given))
        self.name = f"problems from {self.source}"
        try:
            inspect.signature(self.generator).bind("rng")
        except (TypeError, ValueError):
            raise TypeError(
                f"{self.source} must be a function(rng) that returns an environment"
            ) from None

    def draw(self, rng: Generator) -> Env:
        if self.generator is None:
            return self.listed[rng.integers(len(self.listed))]
        with users_code():
            env = self.generator(rng)
        try:
            return _checked(trainable(env))
        except (TypeError, ValueError) as error:
            error.add_note(f"That problem came from {self.source}.")
            raise

    def sample(self, rng: Generator, count: int) -> list[Env]:
        """Return `count` drawn problems, or the listed ones."""
        return self.listed or [self.draw(rng) for _ in range(count)]


def _checked(env: Env) -> Env:
    if core(env).setting.drift is not None:
        raise ValueError(f"a mixture holds stationary problems, and {describe(env)} drifts")
    if core(env).in_parts:
        raise ValueError(
            "a mixture, like the generalist, learns to give each batch to one arm and to see its "
            f"reward at once, and {describe(env)} has split=True or a delay. Train on it alone"
        )
    if not has_scale(core(env).problem):
        raise ValueError(f"a mixture's problems need a variance, and {describe(env)} has none")
    return env


def reference_regret(setting: Setting, instances: Instances) -> float:
    """Return roughly what a good policy loses on these instances, or 1 if none can lose anything.

    A mixture counts each problem's regret in this unit, so that no scale dominates.
    An arm gets a batch and then the pulls that tell it from the best, up to most of an equal share.
    """
    problem, facts, means = setting.problem, facts_of(setting.problem), instances.means[:, 0]
    best = np.repeat(means.max(axis=1), problem.n_arms)
    kind, flat = np.full(means.size, facts.kind), means.ravel()
    squares = stabilized_gap(kind, flat, best, deviation_at(facts, best)).clip(1e-50, 1e50) ** 2
    share, batch = problem.horizon / problem.n_arms, setting.sizes[: problem.n_arms].mean()
    pulls = np.minimum(0.8 * share, batch + 0.7 * np.log1p(share * squares) / squares)
    return float((pulls * (best - flat)).sum() / len(means)) or 1.0
