"""Provides parts for training with Stable-Baselines3 directly. Needs the `rl` extra."""

from agents.rl import require_extra as _require_extra

_require_extra()

from agents.rl.sb3.symmetric import SymmetricPolicy, SymmetricQPolicy  # noqa: E402
from agents.rl.sb3.vec_env import BanditVecEnv  # noqa: E402

__all__ = ["BanditVecEnv", "SymmetricPolicy", "SymmetricQPolicy"]
