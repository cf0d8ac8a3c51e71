"""The shipped weights."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from agents.files.writing import PathLike
from agents.policies.base import BUILT_IN
from agents.rl.loading import read_brain
from agents.rl.trained import Brain, TrainedAgent
from bandit_gym import Problem
from bandit_gym.core import checks as check

WEIGHTS = Path(__file__).parent / "weights"
_NAMES = ("bernoulli", "close-gaussian", "gaussian", "light-tailed")


@cache
def _shipped(name: str) -> Brain:
    return read_brain(WEIGHTS / f"{name}.npz")


class Pretrained(TrainedAgent):
    """PPO with shipped weights: one set for each of four default environments.

    It takes the set that best suits the problem, and warns if the problem is not the one that the
    set was trained on. `recipe` holds each set's recipe by name.

    >>> from agents import evaluate
    >>> round(evaluate(Pretrained("ppo"), "BernoulliBandit-v0", runs=2000, seed=0).mean)
    5
    """

    def __init__(self, algo: str = "ppo") -> None:
        self.algo = check.choice("algo", algo, ["ppo"])

    def __repr__(self) -> str:
        return f"Pretrained({self.algo!r})"

    @property
    def recipe(self) -> Mapping[str, Any]:
        return {name: _shipped(name).recipe for name in _NAMES}

    def save(self, path: PathLike) -> None:
        raise TypeError(f"{self!r} is several saved agents already: the files in {WEIGHTS}")

    def _brain_for(self, problem: Problem) -> Brain:
        if problem.family == "bernoulli":
            return _shipped("bernoulli")
        if problem.family in ("exponential", "gamma"):
            return _shipped("light-tailed")
        close = problem.prior is None and (problem.n_arms == 2 or problem.batch_sizes[0] > 1)
        return _shipped("close-gaussian" if close else "gaussian")


BUILT_IN["ppo"] = Pretrained
