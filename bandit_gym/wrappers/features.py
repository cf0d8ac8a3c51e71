"""Features of a run so far, for one run or for many along a leading axis.

Each function takes the problem, the raw observation, and the last step's arm and reward per pull.
None of them sees the true means.

Features are computed from the bandit's own observation, so no wrapper may change that first.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces, wrappers
from numpy.typing import NDArray

from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats, Ints, in_pieces
from bandit_gym.core.problem import Problem
from bandit_gym.core.tally import Tally

Features = NDArray[np.float32]
Extractor = Callable[[Problem, Floats, Any, Any], Features]

MOST = float(np.finfo(np.float32).max)
_FAR = 1e6  # a gap of more standard deviations than this is simply huge


def deviation(problem: Problem) -> float:
    if not problem.variance:
        raise ValueError(
            "these features are in standard deviations, and the problem has no variance"
        )
    return math.sqrt(problem.variance)


def regret_unit(problem: Problem) -> float:
    return math.sqrt(problem.variance * problem.horizon) if problem.variance else 1.0


def columns(*values: Any) -> Features:
    out = np.empty((*values[0].shape, len(values)), dtype=np.float32)
    for column, value in enumerate(values):
        out[..., column] = value
    return out


def squash(gap: Floats) -> Features:
    """Near 0 keep a gap as it is; far out, take its log."""
    return np.log1p(np.minimum(gap, _FAR).astype(np.float32))


def invariant(problem: Problem, observation: Floats, arm: Any, reward: Any) -> Features:
    """Return a row per arm, in the units of Kolnogorov and Garbar's (2.4)."""
    n_arms, steps = problem.n_arms, len(problem.batch_sizes)
    share, mean, left = (
        observation[..., :n_arms],
        observation[..., n_arms:-1],
        observation[..., -1:],
    )
    tried = share > 0
    best = np.where(tried, mean, -np.inf).max(axis=-1, keepdims=True)
    gap = np.where(tried, best - mean, 0) * (math.sqrt(problem.horizon) / deviation(problem))
    return columns(
        squash(gap) / 2,
        squash(gap * np.sqrt(share)),
        share,
        np.sqrt(share),
        1 / np.sqrt(1 + share * steps),
        tried & (gap == 0),
        ~tried,
        left,
        np.log1p(left * steps) / 4,
    )


def last_step(problem: Problem, observation: Floats, arm: Any, reward: Any) -> Features:
    """Return the last arm one-hot, its reward per pull, and the share of the horizon left."""
    left = observation[..., -1:]
    started = left < 1
    played = np.arange(problem.n_arms) == np.asarray(arm)[..., None]
    parts = [played & started, np.where(started, np.asarray(reward)[..., None], 0), left]
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def raw_and_last_step(problem: Problem, observation: Floats, arm: Any, reward: Any) -> Features:
    parts: list[Any] = [observation, last_step(problem, observation, arm, reward)]
    return np.concatenate(parts, axis=-1, dtype=np.float32)


def last_step_extractor(problem: Problem, keep_observation: bool) -> Extractor:
    if problem.split:
        raise ValueError(
            "LastStep shows one arm and its reward, and a split batch has several; "
            "use InvariantFeatures, or the environment's own observation"
        )
    return raw_and_last_step if check.flag("keep_observation", keep_observation) else last_step


def of_many(
    extract: Extractor, problem: Problem, observations: Floats, arms: Ints, rewards: Floats
) -> Features:
    """Return what `extract` does, with little memory beyond the result's."""
    found: Features = in_pieces(
        lambda runs: extract(problem, observations[runs], arms[runs], rewards[runs]),
        *observations.shape,
    )
    return found


def space_of(extract: Extractor, problem: Problem) -> spaces.Box:
    start = Tally(problem.n_arms, problem.horizon).observation()
    return spaces.Box(-MOST, MOST, extract(problem, start, 0, 0.0).shape, np.float32)


_STOCK = (wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
_RESCALING = (
    wrappers.NormalizeObservation,
    wrappers.RescaleObservation,
    wrappers.vector.NormalizeObservation,
    wrappers.vector.RescaleObservation,
)


class RawCheck:
    """Making one refuses what can be told before a reset. `env` may be a vector environment."""

    def __init__(self, reader: str, extract: Extractor, env: Any) -> None:
        self.reader, self.bandit = reader, env.unwrapped
        self.read = slice(-1, None) if extract in (last_step, raw_and_last_step) else slice(None)
        if env.observation_space.shape != self.bandit.observation_space.shape:
            raise self._refusal("a wrapper inside it has already replaced that")
        self.suspects = []
        for kind in map(type, _wrappers(env)):
            if issubclass(kind, _RESCALING):
                raise self._refusal(f"{kind.__name__} changes its values")
            if kind not in _STOCK and not kind.__module__.startswith("bandit_gym."):
                self.suspects.append(kind.__name__)

    def __call__(self, observation: Any) -> None:
        """Refuse the observation that `env` has just given, if what `extract` reads was changed."""
        if self.suspects and not self.bandit.tally.shows(observation, self.read):
            raise self._refusal(f"{' or '.join(self.suspects)} changes its values")

    def _refusal(self, cause: str) -> ValueError:
        return ValueError(
            f"{self.reader} reads the bandit's own observation, but {cause}. "
            "Leave that wrapper out, or put it outside the one that gives the features"
        )


def _wrappers(env: Any) -> Iterator[Any]:
    while env is not env.unwrapped:
        yield env
        env = env.env
