"""The problems that one network trains on: a list of environments, or a generator of them."""

import inspect
from collections.abc import Callable
from typing import Any

import gymnasium as gym
from numpy.random import Generator

from agents.engine.environment import Env, core, describe, is_plain, resolve
from agents.rl.reward_scales import has_scale
from agents.training.varied import varied_problem
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import dereference, is_reference, name_of, users_code

VARIED = "varied"  # the name of `varied_problem` in text
MAX_LISTED = 1000


def is_mixture(env: Any) -> bool:
    if isinstance(env, str):  # an id's arguments, after its colon, may point into a file too
        return env == VARIED or (is_reference(env) and "=" not in env)
    return isinstance(env, list | tuple) or callable(env)


def trainable(env: Env | str) -> Env:
    if isinstance(env, gym.Env) and not is_plain(env):
        raise ValueError("train can't honour a wrapper or a subclass; use agents.rl.sb3's parts")
    return resolve(env)


class Mixture:
    """`listed` is empty where a `generator` draws the problems."""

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
