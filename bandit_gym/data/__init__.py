"""The one reader of users' rewards, from CSV files or a data frame. It loads pandas when called."""

from bandit_gym.data.reading import Reading as Reading
from bandit_gym.data.rewards import Rewards as Rewards
from bandit_gym.data.rewards import arm_name as arm_name
from bandit_gym.data.rewards import read as read

__all__: list[str] = []
