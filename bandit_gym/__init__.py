"""Multi-armed bandits with batch steps. Importing this registers their Gymnasium ids."""

import gymnasium as _gym

from bandit_gym import arms, bounds, wrappers
from bandit_gym.core.problem import Problem
from bandit_gym.envs import ENVIRONMENTS as _ENVIRONMENTS

__all__ = ["Problem", "arms", "bounds", "wrappers"]

for _id, _kind in _ENVIRONMENTS.items():
    _entry = f"bandit_gym.envs:{_kind.__name__}"
    _gym.register(_id, entry_point=_entry, vector_entry_point=f"{_entry}s")
