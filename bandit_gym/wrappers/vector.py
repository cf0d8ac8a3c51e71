"""Provides the same wrappers for a native vector environment, in any autoreset mode."""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from gymnasium.vector import VectorEnv, VectorWrapper

from bandit_gym.core import checks as check
from bandit_gym.envs.batching import batched
from bandit_gym.envs.vector import BanditVectorEnv
from bandit_gym.wrappers import features
from bandit_gym.wrappers.features import RawCheck

__all__ = ["InvariantFeatures", "LastStep", "RegretReward", "SingleState"]


def _bandits(env: Any) -> BanditVectorEnv:
    bandits = getattr(env, "unwrapped", None)
    if not isinstance(bandits, BanditVectorEnv):
        raise TypeError(check.wrong("env", env, "a native vector bandit, from gym.make_vec"))
    return bandits


class _BanditVectorWrapper(VectorWrapper):
    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        self._bandits = _bandits(env)
        super().__init__(env)


class _VectorFeatureWrapper(_BanditVectorWrapper):
    def __init__(self, env: VectorEnv[Any, Any, Any], extract: features.FeatureExtractor) -> None:
        super().__init__(env)
        self._check = RawCheck(type(self).__name__, extract, env)
        self._extract = extract
        self.single_observation_space = features.space_of(extract, self._bandits.problem)
        self.observation_space = batched(self.single_observation_space, self.num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        observations, info = self.env.reset(seed=seed, options=options)
        self._check(observations)
        return self._features(observations, slice(None)), info

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        self._check(observations)
        if "final_obs" in info:
            ended = np.flatnonzero(info["_final_obs"])
            finals = self._features(np.stack(info["final_obs"][ended]), ended)
            for copy, final in zip(ended, finals, strict=True):
                info["final_obs"][copy] = final
        return self._features(observations, slice(None)), rewards, terminated, truncated, info

    def _features(self, observations: Any, copies: Any) -> features.Features:
        problem, ledger = self._bandits.problem, self._bandits.ledger
        last = ledger.arm[copies], ledger.reward_per_pull[copies]
        return features.of_many(self._extract, problem, observations, *last)


class InvariantFeatures(_VectorFeatureWrapper):
    """The vector form of `bandit_gym.wrappers.InvariantFeatures`."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(env, features.invariant)


class LastStep(_VectorFeatureWrapper):
    """The vector form of `bandit_gym.wrappers.LastStep`."""

    def __init__(self, env: VectorEnv[Any, Any, Any], *, keep_observation: bool = False) -> None:
        super().__init__(env, features.last_step_extractor(_bandits(env).problem, keep_observation))


class RegretReward(_BanditVectorWrapper):
    """The vector form of `bandit_gym.wrappers.RegretReward`."""

    def step(self, actions: Any) -> Any:
        observations, _, *rest = self.env.step(actions)
        unit = features.regret_unit(self._bandits.setting.true_problem)
        return observations, -self._bandits.ledger.lost / unit, *rest


class SingleState(_BanditVectorWrapper):
    """The vector form of `bandit_gym.wrappers.SingleState`."""

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(env)
        self.single_observation_space = Discrete(1)
        self.observation_space = batched(self.single_observation_space, self.num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        _, info = self.env.reset(seed=seed, options=options)
        return np.zeros(self.num_envs, np.int64), info

    def step(self, actions: Any) -> Any:
        _, rewards, terminated, truncated, info = self.env.step(actions)
        if "final_obs" in info:
            info["final_obs"][info["_final_obs"]] = 0
        return np.zeros(self.num_envs, np.int64), rewards, terminated, truncated, info
