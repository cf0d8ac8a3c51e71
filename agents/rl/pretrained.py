"""The shipped weights."""

import dataclasses
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from agents.files.writing import PathLike
from agents.policies.base import BUILT_IN, Caveat
from agents.rl.brain import Brain, departures
from agents.rl.loading import read_brain
from agents.rl.trained import TrainedAgent
from bandit_gym import Problem
from bandit_gym.core import checks as check

WEIGHTS = Path(__file__).parent / "weights"
GENERALIST = "generalist"
_SPECIALISTS = ("bernoulli", "close-gaussian", "gaussian", "light-tailed")
_STANDS_IN = Caveat("played by the generalist, as its own weights were trained on other problems")


@cache
def _shipped(name: str) -> Brain:
    return read_brain(WEIGHTS / f"{name}.npz")


class Pretrained(TrainedAgent):
    """A network with shipped weights, which were learnt by PPO.

    `"generalist"` is one set of weights for every stationary problem with a known variance. `"ppo"`
    has a set for each of four default environments, and plays the generalist elsewhere. A result's
    notes say when it did, and so does `weights_for`. Its `recipe` holds its four sets' by name.

    Args:
        weights: Makes `"ppo"` play one of its own sets everywhere: `"bernoulli"`,
            `"close-gaussian"`, `"gaussian"` or `"light-tailed"`.

    >>> from agents import evaluate
    >>> round(evaluate(Pretrained("generalist"), "BernoulliBandit-v0", runs=2000, seed=0).mean)
    5
    """

    def __init__(self, algo: str = "ppo", *, weights: str | None = None) -> None:
        self.algo = check.choice("algo", algo, ["ppo", GENERALIST])
        self._only = None if weights is None else check.choice("weights", weights, _SPECIALISTS)
        if algo == GENERALIST:
            check.absent("to the generalist", weights=weights)
            self._only = GENERALIST

    def __repr__(self) -> str:
        chosen = f", weights={self._only!r}" * (self._only in _SPECIALISTS)
        return f"Pretrained({self.algo!r}{chosen})"

    @property
    def recipe(self) -> Mapping[str, Any]:
        if self._only:
            return _shipped(self._only).recipe
        return {name: _shipped(name).recipe for name in _SPECIALISTS}

    def save(self, path: PathLike) -> None:
        if not self._only:
            raise TypeError(f"{self!r} is several saved agents already: the files in {WEIGHTS}")
        TrainedAgent(_shipped(self._only)).save(path)

    def weights_for(self, problem: Problem) -> str:
        """Return the name of the weights that play `problem`. A delay does not change it."""
        prompt = dataclasses.replace(problem, delay=0) if problem.delay else problem
        at_home = (name for name in _SPECIALISTS if not departures(_shipped(name), prompt))
        return self._only or next(at_home, GENERALIST)

    def _brain_for(self, problem: Problem | None) -> Brain:
        return _shipped(self.weights_for(problem) if problem else self._only or GENERALIST)

    def _take_caveat(self, problem: Problem) -> Caveat | None:
        stands_in = not self._only and self.weights_for(problem) == GENERALIST
        caveat = super()._take_caveat(problem)
        if caveat and stands_in:
            return caveat._replace(note=f"{caveat.note}; {_STANDS_IN.note}")
        return _STANDS_IN if stands_in else caveat


class _Generalist(Pretrained):
    """What the name `generalist` makes."""

    def __init__(self) -> None:
        super().__init__(GENERALIST)


BUILT_IN.update({"ppo": Pretrained, GENERALIST: _Generalist})
