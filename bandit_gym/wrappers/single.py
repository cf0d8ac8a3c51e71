"""Gives one environment other observations or rewards, for RL."""

from typing import Any

import gymnasium as gym
from gymnasium.utils import RecordConstructorArgs

from bandit_gym.core import checks as check
from bandit_gym.envs.single import BanditEnv
from bandit_gym.wrappers import features
from bandit_gym.wrappers.features import History, RawCheck


def _bandit(env: Any) -> BanditEnv:
    bandit = getattr(env, "unwrapped", None)
    if not isinstance(bandit, BanditEnv):
        allowed = "one bandit_gym environment (for many, use bandit_gym.wrappers.vector)"
        raise TypeError(check.wrong("env", env, allowed))
    return bandit


class _FeatureWrapper(gym.ObservationWrapper[Any, Any, Any]):
    def __init__(self, env: gym.Env[Any, Any], extract: features.FeatureExtractor) -> None:
        self._bandit, self._extract = _bandit(env), extract
        self._check = RawCheck(type(self).__name__, extract, env)
        super().__init__(env)
        self.observation_space = features.space_of(extract, self._bandit.problem)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        self._check(observation)
        return self.observation(observation), info

    def step(self, action: Any) -> Any:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self._check(observation)
        return self.observation(observation), reward, terminated, truncated, info

    def observation(self, observation: Any) -> Any:
        problem, ledger = self._bandit.problem, self._bandit.ledger
        history = History.observed(problem, observation, ledger.arm, ledger.reward_per_pull)
        return self._extract(problem, history)


class InvariantFeatures(_FeatureWrapper, RecordConstructorArgs):
    """Observe a float32 row of 9 features per arm, all finite for untried arms.

    At a given scaled gap and number of batches, they are unchanged by the level of the rewards,
    by their scale and by the batch size. The problem must have a variance.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        super().__init__(env, features.invariant)


class LastStep(_FeatureWrapper, RecordConstructorArgs):
    """Observe what RL² does: the last arm one-hot, its reward per pull, and the share left.

    The reward is the real one, whatever other wrappers do to it. Under a delay, the step is the
    last to arrive. With `keep_observation`, these follow the environment's own observation.
    """

    def __init__(self, env: gym.Env[Any, Any], *, keep_observation: bool = False) -> None:
        RecordConstructorArgs.__init__(self, keep_observation=keep_observation)
        super().__init__(env, features.last_step_extractor(_bandit(env).problem, keep_observation))


class RegretReward(gym.RewardWrapper[Any, Any], RecordConstructorArgs):
    """For training only: reward each step with minus its scaled regret.

    It is far less noisy than the real reward, and tells the true gaps, so `evaluate` refuses it.
    Where the problem has no variance, the regret is unscaled.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        self._bandit = _bandit(env)
        RecordConstructorArgs.__init__(self)
        super().__init__(env)

    def reward(self, reward: Any) -> float:
        unit = features.regret_unit(self._bandit.setting.true_problem)
        return -float(self._bandit.ledger.lost) / unit


class SingleState(gym.ObservationWrapper[Any, Any, Any], RecordConstructorArgs):
    """Observe `Discrete(1)`, the one state 0, so that tabular code can index its table with it.

    Actions, rewards and info are unchanged.

    >>> env = SingleState(gym.make("GaussianBandit-v0"))
    >>> env.observation_space, env.reset(seed=0)[0]
    (Discrete(1), 0)
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        _bandit(env)
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self.observation_space = gym.spaces.Discrete(1)

    def observation(self, observation: Any) -> int:
        return 0
