"""Stable-Baselines3's `VecEnv`, over a native vector environment."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from stable_baselines3.common.vec_env import VecEnv

from bandit_gym.core import checks as check
from bandit_gym.envs.vector import BanditVectorEnv


class VecEnvOver(VecEnv):
    """`BanditVecEnv` for any vector environment whose info has the `regret`."""

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        self.envs = envs
        self._returns, self._lengths = np.zeros((2, envs.num_envs))
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        observations, _ = self.envs.reset(seed=self._seeds[0], options=self._options[0] or None)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return observations

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        observations, rewards, dones, _, info = self.envs.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if dones.any():
            finals, regrets = info.get("final_obs", observations), info.get("final_info", info)
            for copy in np.flatnonzero(dones):
                infos[copy] = {
                    "terminal_observation": finals[copy],
                    "TimeLimit.truncated": False,
                    "regret": float(regrets["regret"][copy]),
                    "episode": {"r": float(self._returns[copy]), "l": int(self._lengths[copy])},
                }
            self._returns[dones] = self._lengths[dones] = 0
            if "final_obs" not in info:
                observations, _ = self.envs.reset(options={"reset_mask": dones})
        return observations, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self.envs.close()

    def get_images(self) -> Any:
        return self.envs.render()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs.unwrapped, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise TypeError("the copies are rows of one environment, with no attributes of their own")

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        raise TypeError("the copies are rows of one environment, with no methods of their own")

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        from stable_baselines3.common.monitor import Monitor

        return [wrapper_class is Monitor for _ in self._get_indices(indices)]  # we report episodes


class BanditVecEnv(VecEnvOver):
    """Lets Stable-Baselines3 train on `gym.make_vec(...)`, wrapped or not, in any autoreset mode.

    All copies draw from one stream, so different seeds share nothing. A copy's info is empty until
    its last step, when it holds the run's `regret` and SB3's `episode` and terminal observation.
    """

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        if not isinstance(getattr(envs, "unwrapped", None), BanditVectorEnv):
            raise TypeError(check.wrong("envs", envs, "a native vector bandit, from gym.make_vec"))
        super().__init__(envs)
