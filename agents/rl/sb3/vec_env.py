"""Adapts our vector environments to Stable-Baselines3's `VecEnv`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv
from stable_baselines3.common.vec_env import VecEnv

from bandit_gym.core import checks as check
from bandit_gym.envs.vector import BanditVectorEnv

_ROWS = "the copies are rows of one environment"


class VecEnvAdapter(VecEnv):
    """A `VecEnv` over any Gymnasium vector environment whose info has the `regret`."""

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        self.envs = envs
        self._next_seed: int | None = None
        self._returns, self._lengths = np.zeros((2, envs.num_envs))
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        seed, options = self._next_seed, self._options[0]
        self._next_seed = None
        self._reset_options()
        copies = options.get("reset_mask", slice(None))
        observations, _ = self.envs.reset(seed=seed, options=options or None)
        self._returns[copies] = self._lengths[copies] = 0
        return observations

    def seed(self, seed: int | None = None) -> list[int | None]:
        """Seed the one stream of all copies at the next reset, and return that seed for each."""
        if seed is not None:
            seed = check.integer("the one seed of all copies", seed, low=0, high=2**128)
        self._next_seed = super().seed(seed)[0]
        return [self._next_seed] * self.num_envs

    def set_options(self, options: Any = None) -> None:
        """Give the next reset's options: a dict for all copies, or a list with one for each."""
        if options is not None and not isinstance(options, Mapping):
            listed = check.items("options", options, low=self.num_envs, high=self.num_envs)
            for own in filter(None, listed):
                if not isinstance(own, Mapping):
                    raise TypeError(check.wrong("each copy's options", own, "a dict"))
                for key in own:
                    check.choice("option of one copy", key, ["means"])
            rows = [check.items("a copy's means", own["means"]) if own else None for own in listed]
            options = {"means": rows}
        super().set_options(dict(options or {}))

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
        copies = self._get_indices(indices)
        if attr_name in ("tally", "ledger", "unwrapped"):
            raise AttributeError(f"{_ROWS}, so none has its own {attr_name}")
        if attr_name in ("observation_space", "action_space"):
            return [getattr(self, attr_name)] * len(copies)
        value = getattr(self.envs.unwrapped, attr_name)
        return [value[copy] if attr_name == "means" else value for copy in copies]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        raise TypeError(
            f"{_ROWS}, so {attr_name} can't be set on them. Give it to gym.make_vec, "
            "or give means to set_options"
        )

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "get_wrapper_attr":
            (name,) = *args, *kwargs.values()
            return self.get_attr(name, indices)
        if method_name == "render":
            frames = self.envs.render()
            return [frames and frames[copy] for copy in self._get_indices(indices)]
        raise TypeError(
            f"{_ROWS}, so they have no {method_name} of their own: "
            "only render and get_wrapper_attr can be called"
        )

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        from stable_baselines3.common.monitor import Monitor

        return [wrapper_class is Monitor for _ in self._get_indices(indices)]  # we report episodes

    def _get_indices(self, indices: Any) -> list[int]:
        if indices is None:
            return list(range(self.num_envs))
        return [
            check.integer("each of indices", each, low=-self.num_envs, high=self.num_envs - 1)
            for each in (indices if isinstance(indices, Iterable) else [indices])
        ]


class BanditVecEnv(VecEnvAdapter):
    """A Stable-Baselines3 `VecEnv` over `gym.make_vec(...)`, wrapped or not, in any autoreset mode.

    All copies draw from one stream, so different seeds share nothing. A copy's info is empty until
    its last step, when it holds the run's `regret` and SB3's `episode` and terminal observation.
    """

    def __init__(self, envs: VectorEnv[Any, Any, Any]) -> None:
        if not isinstance(getattr(envs, "unwrapped", None), BanditVectorEnv):
            raise TypeError(check.wrong("envs", envs, "a native vector bandit, from gym.make_vec"))
        super().__init__(envs)
