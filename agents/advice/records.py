"""Each arm's figures, as the rows of `Advice.arms`."""

import math
from typing import Any

import numpy as np

from agents.results.table import plain
from bandit_gym.core.arrays import Flags
from bandit_gym.data import Rewards


def arm_records(seen: Rewards, stays: Flags, columns: dict[str, Any]) -> list[dict[str, Any]]:
    """`columns` have a value for each arm that stays. A withdrawn one keeps its pulls and mean."""
    pulls = seen.by_arm(seen.pulls).astype(np.int64)
    whole: dict[str, Any] = {key: np.full(len(stays), math.nan) for key in columns}
    whole["mean"] = seen.by_arm(seen.rewards) / np.where(pulls, pulls, math.nan)
    if columns["next_pulls"] is not None:
        whole["next_pulls"] = np.zeros_like(pulls)
    for key, values in columns.items():
        whole[key][stays] = math.nan if values is None else values
    table = plain({"arm": seen.names, "pulls": pulls, **whole, "excluded": ~stays})
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
