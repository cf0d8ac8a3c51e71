"""Provides wrappers with features and rewards for RL. `vector` has those for many copies."""

from bandit_gym.wrappers import vector
from bandit_gym.wrappers.single import InvariantFeatures, LastStep, RegretReward, SingleState

__all__ = ["InvariantFeatures", "LastStep", "RegretReward", "SingleState", "vector"]
