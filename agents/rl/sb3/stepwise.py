"""Stock DQN and PPO, fed one step at a time. `learn` would want to drive the environment itself."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
import torch
from numpy.random import Generator
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.logger import Logger

from agents.rl.sb3.arguments import built, check_argument, own_arguments
from agents.rl.torch_use import isolated_torch
from bandit_gym import Problem
from bandit_gym.core import checks as check

_STATE = np.ones((1, 1), np.float32)
_DONE = np.ones(1, bool)


class _Spaces(gym.Env[Any, Any]):
    def __init__(self, n_arms: int) -> None:
        self.observation_space = gym.spaces.Box(0, 1, (1,), np.float32)
        self.action_space = gym.spaces.Discrete(n_arms)


class _Learner:
    """The state never changes, so the network is read once after each round of learning."""

    kind: ClassVar[Any]

    def __init__(self, problem: Problem, settings: Mapping[str, Any], rng: Generator) -> None:
        self.rng, self.n_arms, self.steps = rng, problem.n_arms, len(problem.batch_sizes)
        with self._seeded():
            options = self.defaults(settings) | dict(settings)
            self.model = built(self.kind, "MlpPolicy", _Spaces(self.n_arms), options)
            self.model.set_logger(Logger(None, []))
            self.read()

    @classmethod
    def check_settings(cls, settings: Mapping[str, Any]) -> None:
        own = own_arguments(cls.kind)
        for name, value in settings.items():
            check_argument(
                name, value, own[check.choice(f"{cls.kind.__name__} setting", name, own)]
            )
        with warnings.catch_warnings(action="ignore"):
            cls(Problem(2, 100, (1,) * 100), settings, np.random.default_rng(0))

    def defaults(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def read(self) -> None:
        raise NotImplementedError

    def outlook(self) -> Any:
        """Return what `learn` must know of the policy that chose, which may change meanwhile."""

    def _count_step(self) -> None:
        self.model.num_timesteps += 1
        self.model._current_progress_remaining = max(1 - self.model.num_timesteps / self.steps, 0)

    @contextmanager
    def _seeded(self) -> Iterator[None]:
        """Stable-Baselines3 draws from the global generators."""
        with isolated_torch():
            seed = int(self.rng.integers(2**32))
            np.random.seed(seed)
            torch.default_generator.manual_seed(seed)
            yield


class _DQN(_Learner):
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

    def read(self) -> None:
        with torch.no_grad():
            self.greedy = int(self.model.q_net(torch.from_numpy(_STATE)).argmax())

    def act(self) -> int:
        model = self.model
        chance = model.exploration_schedule(model._current_progress_remaining)
        if model.num_timesteps < model.learning_starts or self.rng.random() < chance:
            return int(self.rng.integers(self.n_arms))
        return self.greedy

    def learn(self, arm: int, reward: float, outlook: None) -> None:
        model = self.model
        model.replay_buffer.add(_STATE, _STATE, np.array([arm]), np.array([reward]), _DONE, [{}])
        self._count_step()
        every = model.train_freq.frequency
        if model.num_timesteps > model.learning_starts and model.num_timesteps % every == 0:
            with self._seeded():
                model.train(
                    model.gradient_steps if model.gradient_steps >= 0 else every, model.batch_size
                )
                self.read()


class _PPO(_Learner):
    kind = PPO

    def defaults(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        rollout = settings.get("n_steps", min(max(self.steps // 60, 4), 64))
        return {"learning_rate": 0.01, "n_steps": rollout, "batch_size": rollout, "n_epochs": 4}

    def read(self) -> None:
        state, policy = torch.from_numpy(_STATE), self.model.policy
        with torch.no_grad():
            self.logs = policy.get_distribution(state).distribution.logits[0]
            self.value = policy.predict_values(state)
        self.cumulative = self.logs.double().exp().numpy().cumsum()

    def act(self) -> int:
        return int(self.cumulative.searchsorted(self.rng.random() * self.cumulative[-1]))

    def outlook(self) -> Any:
        return self.value, self.logs

    def learn(self, arm: int, reward: float, outlook: Any) -> None:
        buffer, (value, logs) = self.model.rollout_buffer, outlook
        buffer.add(_STATE, np.array([arm]), np.array([reward]), _DONE, value, logs[arm])
        self._count_step()
        if buffer.full:
            buffer.compute_returns_and_advantage(self.value, _DONE)
            with self._seeded():
                self.model.train()
                self.read()
            buffer.reset()


LEARNERS = {"dqn": _DQN, "ppo": _PPO}
