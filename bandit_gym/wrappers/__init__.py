"""Features and rewards for RL. `wrappers.vector` has the same wrappers for vector environments."""

from bandit_gym.wrappers import vector
from bandit_gym.wrappers.single import InvariantFeatures, LastStep, RegretReward, SingleState

__all__ = ["InvariantFeatures", "LastStep", "RegretReward", "SingleState", "vector"]
