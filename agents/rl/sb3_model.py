"""A Stable-Baselines3 model, or anything with its `predict`, as an agent."""

import copy
from functools import partial
from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.random import Generator

from agents.policies.base import UnsuitableError, warn_caller
from agents.rl.brain import Brain, outline
from agents.rl.normalizing import Statistics, normalized, statistics_of
from agents.rl.trained import TrainedAgent
from bandit_gym import Problem
from bandit_gym.core.pieces import in_pieces
from bandit_gym.core.splitting import checked_weights, largest_remainder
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
    actions: Any = getattr(model, "action_space", env.action_space)
    splits = isinstance(actions, gym.spaces.Box)
    arms = _split_arms(actions, bandit.problem) if splits else getattr(actions, "n", None)
    kind = _SplittingModel if splits else SB3Model
    if arms == getattr(env.action_space, "n", bandit.problem.n_arms):
        if wanted == env.observation_space.shape:
            _warn_of_other_bounds(model, env.observation_space)
            return kind(model, None, statistics)
        raw = env.observation_space.shape == bandit.observation_space.shape
        for extract in _WRAPPERS if raw else ():
            if len(wanted) == 1 + (extract is features.invariant) and (
                (space := features.space_of(extract, bandit.problem)).shape == wanted
            ):
                RawCheck(FEATURED, extract, env)
                _warn_of_other_bounds(model, space)
                return kind(model, extract, statistics)
    symmetric = hasattr(getattr(model, "policy", None), "arm_weights")
    if symmetric and not splits:  # it plays any number of arms
        space = features.space_of(features.invariant, bandit.problem)
        if wanted[1] == space.shape[1] and statistics is None:
            _warn_of_other_bounds(model, gym.spaces.Box(-features.MOST, features.MOST, wanted))
            weights, at_home = model.policy.arm_weights(), outline(bandit.problem)
            return TrainedAgent(Brain("symmetric", ["invariant"], weights, at_home, {}))
    raise UnsuitableError(
        f"the model does not suit this environment: it was trained on {arms} arms and observations "
        f"of shape {wanted}, not {bandit.problem.n_arms} arms and {env.observation_space.shape}"
    )


def _split_arms(actions: gym.spaces.Box, problem: Problem) -> int:
    """Return the number of arms that a model's weights are for."""
    refusal = "the model does not suit this environment: its action is a Box"
    if not problem.split:
        raise UnsuitableError(f"{refusal}, which divides a batch, so it needs split=True")
    if len(actions.shape) != 1 or (actions.low != 0).any() or (actions.high != 1).any():
        raise UnsuitableError(
            f"{refusal}, but not one weight from 0 to 1 for each arm. Train it without a wrapper "
            "that changes the action"
        )
    return actions.shape[0]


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
        self.problem, self.rng = problem, rng
        self.last: tuple[Ints, Floats] = (np.full(runs, -1), np.zeros(runs))
        self.state, self.starts = None, np.ones(runs, dtype=bool)

    def act_many(self, observations: Any) -> Ints:
        arms: Ints = self._actions(observations)
        return arms

    def _actions(self, observations: Any) -> Any:
        policy: Any = getattr(self.model, "policy", None)
        choose = partial(self._choose, observations)
        if hasattr(policy, "arm_weights"):  # it has no state, and hidden units for every arm
            actions = in_pieces(choose, len(observations), self.problem.n_arms * policy.hidden)
        else:
            actions = choose(slice(None))
        self.starts = np.zeros_like(self.starts)
        return actions

    def _choose(self, observations: Any, runs: slice) -> Any:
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


class _SplittingModel(SB3Model):
    """Its action is a weight for each arm."""

    def allocate_many(self, observations: Any, pulls: int) -> Ints:
        shape = len(observations), self.problem.n_arms
        weights = checked_weights("the model's actions", self._actions(observations), shape)
        return largest_remainder(weights, pulls, self.rng)
