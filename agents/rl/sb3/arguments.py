"""A Stable-Baselines3 algorithm's own arguments, as a user's settings."""

import inspect
from collections.abc import Mapping
from numbers import Real
from typing import Any

from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO

from bandit_gym.core import checks as check

KINDS = {"ppo": PPO, "a2c": A2C, "dqn": DQN, "recurrent-ppo": RecurrentPPO}
_OURS = ("policy", "env", "seed", "device", "verbose", "tensorboard_log", "_init_setup_model")
_LEAST = {"gradient_steps": -1, "sde_sample_freq": -1, "learning_starts": 0}  # other counts: 1


def own_arguments(kind: Any) -> dict[str, Any]:
    """Return the default of each argument that a user may set."""
    parameters = inspect.signature(kind).parameters
    return {name: each.default for name, each in parameters.items() if name not in _OURS}


def check_argument(name: str, value: Any, default: Any) -> None:
    """Stable-Baselines3 would refuse a bad value only once it learns, and not by name."""
    if isinstance(default, bool):
        check.flag(name, value)
    elif isinstance(default, int):
        check.integer(name, value, low=_LEAST.get(name, 1), high=10**9)
    elif isinstance(value, str | Real) or (isinstance(default, float) and not callable(value)):
        check.number(name, value, low=0)


def built(kind: Any, policy: Any, env: Any, options: Mapping[str, Any]) -> Any:
    try:
        return kind(policy, env, device="cpu", **options)
    except (AssertionError, TypeError, ValueError) as error:
        raise ValueError(f"{kind.__name__} refuses these settings: {error}") from None
