"""A Stable-Baselines3 model, or anything with its `predict`, as an agent."""

import copy
from typing import Any, Self

import gymnasium as gym
import numpy as np
from numpy.random import Generator

from agents.policies.base import UnsuitableError
from agents.rl.brain import Brain
from agents.rl.trained import TrainedAgent
from bandit_gym import Problem
from bandit_gym.core.types import Floats, Ints
from bandit_gym.wrappers import features

_WRAPPERS = (features.invariant, features.last_step, features.raw_and_last_step)
_TRAINING_ONLY = ("env", "rollout_buffer", "replay_buffer", "_logger", "_vec_normalize_env")


def adapt(model: Any, env: gym.Env[Any, Any]) -> "SB3Model | TrainedAgent":
    """Find what the model observes: `env`'s observations, or one of our wrappers' features."""
    bandit: Any = env.unwrapped
    wanted: Any = getattr(model, "observation_space", env.observation_space).shape
    arms = getattr(getattr(model, "action_space", env.action_space), "n", None)
    if arms == getattr(env.action_space, "n", None):
        if wanted == env.observation_space.shape:
            return SB3Model(model, None)
        raw = env.observation_space.shape == bandit.observation_space.shape
        for extract in _WRAPPERS if raw else ():
            if len(wanted) == 1 + (extract is features.invariant) and (
                features.space_of(extract, bandit.problem).shape == wanted
            ):
                return SB3Model(model, extract)
    if hasattr(getattr(model, "policy", None), "arm_weights"):  # it plays any number of arms
        fits = wanted[1] == features.space_of(features.invariant, bandit.problem).shape[1]
        if fits and model.get_vec_normalize_env() is None:
            weights = model.policy.arm_weights()
            return TrainedAgent(Brain("symmetric", ["invariant"], weights, {}, {}))
    raise UnsuitableError(
        f"the model does not suit this environment: it was trained on {arms} arms and observations "
        f"of shape {wanted}, not {bandit.problem.n_arms} arms and {env.observation_space.shape}"
    )


class SB3Model:
    def __init__(self, model: Any, extract: features.Extractor | None) -> None:
        self.normaliser = copy.deepcopy(getattr(model, "_vec_normalize_env", None))
        self.model, self.extract = copy.copy(model), extract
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
        if self.extract is not None:
            observations = self.extract(self.problem, observations, *self.last)
        if self.normaliser is not None:
            observations = self.normaliser.normalize_obs(observations)
        arms, self.state = self.model.predict(
            observations, state=self.state, episode_start=self.starts, deterministic=True
        )
        self.starts = np.zeros_like(self.starts)
        return np.asarray(arms)

    def update_many(self, arms: Ints, rewards: Floats, pulls: Ints) -> None:
        self.last = (arms, rewards / np.maximum(pulls, 1))
