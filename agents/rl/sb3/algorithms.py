"""Builds Stable-Baselines3's algorithms from a user's settings, and feeds two of them step by step.

`Online` needs the second part, since a model's own `learn` would drive the environment itself.
"""

import inspect
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Real
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
import torch
from numpy.random import Generator
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.logger import Logger

from agents.rl import isolated_torch
from bandit_gym import Problem
from bandit_gym.core import checks as check

KINDS = {"ppo": PPO, "a2c": A2C, "dqn": DQN, "recurrent-ppo": RecurrentPPO}
_OURS = ("policy", "env", "seed", "device", "verbose", "tensorboard_log", "_init_setup_model")
_LEAST = {"gradient_steps": -1, "sde_sample_freq": -1, "learning_starts": 0}  # other counts: 1
_STATE = np.ones((1, 1), np.float32)
_DONE = np.ones(1, bool)


def own_arguments(kind: Any) -> dict[str, Any]:
    """Return the default of each argument that a user may set."""
    parameters = inspect.signature(kind).parameters
    return {name: each.default for name, each in parameters.items() if name not in _OURS}


def check_argument(name: str, value: Any, default: Any) -> None:
    """Raise if a value is unlike its default. SB3 would refuse it late, and not by name."""
    if isinstance(default, bool):
        check.flag(name, value)
    elif isinstance(default, int):
        check.integer(name, value, low=_LEAST.get(name, 1), high=10**9)
    elif isinstance(value, str | Real) or (isinstance(default, float) and not callable(value)):
        check.number(name, value, low=0)


def built(kind: Any, policy: Any, env: Any, options: Mapping[str, Any]) -> Any:
    """Return a new model, or raise a `ValueError` that says why it refuses the options."""
    try:
        return kind(policy, env, device="cpu", **options)
    except (AssertionError, TypeError, ValueError) as error:
        raise ValueError(f"{kind.__name__} refuses these settings: {error}") from None


class _Spaces(gym.Env[Any, Any]):
    def __init__(self, n_arms: int) -> None:
        self.observation_space = gym.spaces.Box(0, 1, (1,), np.float32)
        self.action_space = gym.spaces.Discrete(n_arms)


class _OnlineLearner:
    """A stock model that learns from one step at a time.

    The state never changes, so the network is read once after each round of learning.
    """

    kind: ClassVar[Any]

    def __init__(self, problem: Problem, settings: Mapping[str, Any], rng: Generator) -> None:
        self.rng = rng
        self.n_arms = problem.n_arms
        self.steps = len(problem.batch_sizes)
        with self._seeded():
            options = self.defaults(settings) | dict(settings)
            self.model = built(self.kind, "MlpPolicy", _Spaces(self.n_arms), options)
            self.model.set_logger(Logger(None, []))
            self.read_network()

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        own = own_arguments(cls.kind)
        for name, value in settings.items():
            check.choice(f"{cls.kind.__name__} setting", name, own)
            check_argument(name, value, own[name])
        with warnings.catch_warnings(action="ignore"):
            cls(Problem(2, 100, (1,) * 100), settings, np.random.default_rng(0))

    def defaults(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def read_network(self) -> None:
        raise NotImplementedError

    def snapshot(self) -> Any:
        """Return what `learn` must know of the policy that chose, which may change meanwhile."""

    def _count_step(self) -> None:
        self.model.num_timesteps += 1
        self.model._current_progress_remaining = max(1 - self.model.num_timesteps / self.steps, 0)

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        """Seed the global generators, which Stable-Baselines3 draws from, for a while."""
        with isolated_torch():
            seed = int(self.rng.integers(2**32))
            np.random.seed(seed)
            torch.default_generator.manual_seed(seed)
            yield


class _OnlineDQN(_OnlineLearner):
    kind = DQN

    def defaults(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "learning_rate": 0.003,
            "buffer_size": min(self.steps, 10**6),
            "learning_starts": min(2 * self.n_arms, self.steps // 4),
            "batch_size": 128,
            "train_freq": 4 if self.steps > 200 else 1,
            "exploration_fraction": 0.1,
            "exploration_final_eps": 0.0,
        }

    def read_network(self) -> None:
        with torch.no_grad():
            self.greedy = int(self.model.q_net(torch.from_numpy(_STATE)).argmax())

    def act(self) -> int:
        model = self.model
        chance = model.exploration_schedule(model._current_progress_remaining)
        if model.num_timesteps < model.learning_starts or self.rng.random() < chance:
            return int(self.rng.integers(self.n_arms))
        return self.greedy

    def learn(self, arm: int, reward: float, snapshot: None) -> None:
        model = self.model
        model.replay_buffer.add(_STATE, _STATE, np.array([arm]), np.array([reward]), _DONE, [{}])
        self._count_step()
        every = model.train_freq.frequency
        if model.num_timesteps > model.learning_starts and model.num_timesteps % every == 0:
            steps = model.gradient_steps if model.gradient_steps >= 0 else every
            with self._seeded():
                model.train(steps, model.batch_size)
                self.read_network()


class _OnlinePPO(_OnlineLearner):
    kind = PPO

    def defaults(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        rollout = settings.get("n_steps", min(max(self.steps // 60, 4), 64))
        return {"learning_rate": 0.01, "n_steps": rollout, "batch_size": rollout, "n_epochs": 4}

    def read_network(self) -> None:
        state, policy = torch.from_numpy(_STATE), self.model.policy
        with torch.no_grad():
            self.logs = policy.get_distribution(state).distribution.logits[0]
            self.value = policy.predict_values(state)
        self.cumulative = self.logs.double().exp().numpy().cumsum()

    def act(self) -> int:
        return int(self.cumulative.searchsorted(self.rng.random() * self.cumulative[-1]))

    def snapshot(self) -> Any:
        return self.value, self.logs

    def learn(self, arm: int, reward: float, snapshot: Any) -> None:
        buffer, (value, logs) = self.model.rollout_buffer, snapshot
        buffer.add(_STATE, np.array([arm]), np.array([reward]), _DONE, value, logs[arm])
        self._count_step()
        if buffer.full:
            buffer.compute_returns_and_advantage(self.value, _DONE)
            with self._seeded():
                self.model.train()
                self.read_network()
            buffer.reset()


LEARNERS = {"dqn": _OnlineDQN, "ppo": _OnlinePPO}
