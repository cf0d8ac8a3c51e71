"""A Stable-Baselines3 model, or anything with its `predict`, as an agent."""

import copy
from functools import partial
from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.random import Generator

from agents.policies.base import UnsuitableError, warn_caller
from agents.rl.brain import Brain
from agents.rl.normalizing import Statistics, normalized, statistics_of
from agents.rl.trained import TrainedAgent
from bandit_gym import Problem
from bandit_gym.core.pieces import in_pieces
from bandit_gym.core.types import Floats, Ints
from bandit_gym.wrappers import features
from bandit_gym.wrappers.raw import RawCheck

_WRAPPERS = (features.invariant, features.last_step, features.raw_and_last_step)
_TRAINING_ONLY = ("env", "rollout_buffer", "replay_buffer", "_logger", "_vec_normalize_env")
FEATURED = "the wrapper that the model was trained with"


def adapt(model: Any, env: gym.Env[Any, Any]) -> "SB3Model | TrainedAgent":
    """Find what the model observes: `env`'s observations, or one of our wrappers' features."""
    bandit: Any = env.unwrapped
    statistics = statistics_of(model)
    wanted: Any = getattr(model, "observation_space", env.observation_space).shape
    arms = getattr(getattr(model, "action_space", env.action_space), "n", None)
    if arms == getattr(env.action_space, "n", None):
        if wanted == env.observation_space.shape:
            _warn_of_other_bounds(model, env.observation_space)
            return SB3Model(model, None, statistics)
        raw = env.observation_space.shape == bandit.observation_space.shape
        for extract in _WRAPPERS if raw else ():
            if len(wanted) == 1 + (extract is features.invariant) and (
                (space := features.space_of(extract, bandit.problem)).shape == wanted
            ):
                RawCheck(FEATURED, extract, env)
                _warn_of_other_bounds(model, space)
                return SB3Model(model, extract, statistics)
    if hasattr(getattr(model, "policy", None), "arm_weights"):  # it plays any number of arms
        space = features.space_of(features.invariant, bandit.problem)
        if wanted[1] == space.shape[1] and statistics is None:
            _warn_of_other_bounds(model, gym.spaces.Box(-features.MOST, features.MOST, wanted))
            weights = model.policy.arm_weights()
            return TrainedAgent(Brain("symmetric", ["invariant"], weights, {}, {}))
    raise UnsuitableError(
        f"the model does not suit this environment: it was trained on {arms} arms and observations "
        f"of shape {wanted}, not {bandit.problem.n_arms} arms and {env.observation_space.shape}"
    )


def _warn_of_other_bounds(model: Any, given: gym.Space[Any]) -> None:
    """Gymnasium's own normalizing wrappers leave no other trace in a model."""
    trained = getattr(model, "observation_space", None)
    boxes = isinstance(trained, gym.spaces.Box) and isinstance(given, gym.spaces.Box)
    if boxes and hasattr(model, "policy") and not np.array_equal(_bounds(trained), _bounds(given)):
        warn_caller(
            "the model was trained on observations with other bounds than this environment's, so "
            "it may misread them. Use the wrappers that it was trained under, such as "
            "NormalizeObservation with its statistics, and no others"
        )


def _bounds(space: Any) -> Any:
    return np.array([space.low, space.high], np.float32)


class SB3Model:
    def __init__(
        self, model: Any, extract: features.Extractor | None, statistics: Statistics | None
    ) -> None:
        self.model, self.extract, self.statistics = copy.copy(model), extract, statistics
        if hasattr(model, "policy"):  # these are large, and some can't be sent to a worker
            vars(self.model).update({name: None for name in _TRAINING_ONLY if name in vars(model)})

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        own = copy.copy(self)
        # SB3's own `predict` keeps no state, and a model that has trained can't be deep-copied.
        if not hasattr(self.model, "policy"):
            own.model = copy.deepcopy(self.model)
        return own

    def reset_many(self, problem: Problem, runs: int, rng: Generator) -> None:
        self.problem = problem
        self.last: tuple[Ints, Floats] = (np.zeros(runs, dtype=np.int64), np.zeros(runs))
        self.state, self.starts = None, np.ones(runs, dtype=bool)

    def act_many(self, observations: Any) -> Ints:
        policy: Any = getattr(self.model, "policy", None)
        choose = partial(self._choose, observations)
        if hasattr(policy, "arm_weights"):  # it has no state, and hidden units for every arm
            arms: Ints = in_pieces(choose, len(observations), self.problem.n_arms * policy.hidden)
        else:
            arms = choose(slice(None))
        self.starts = np.zeros_like(self.starts)
        return arms

    def _choose(self, observations: Any, runs: slice) -> Ints:
        seen, (arms, rewards) = observations[runs], self.last
        if self.extract is not None:
            seen = features.of_many(self.extract, self.problem, seen, arms[runs], rewards[runs])
        if self.statistics is not None:
            seen = normalized(seen, self.statistics)
        chosen, self.state = self.model.predict(
            seen, state=self.state, episode_start=self.starts[runs], deterministic=True
        )
        return np.asarray(chosen)

    def update_many(self, arms: Ints, rewards: Floats, pulls: Ints) -> None:
        self.last = (arms, rewards / np.maximum(pulls, 1))
