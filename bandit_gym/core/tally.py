"""The two accounts of a run: what its player has seen, and the truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bandit_gym.core.types import Flags, Floats


class Tally:
    """What has been seen in one run, or in `runs` at once. It builds the observation.

    Time is spent apart from adding rewards, so a step may add several arms' rewards, or none.

    Attributes:
        pulls, totals: By arm, or by run and arm.
        left: The pulls left, in the run or in each.
    """

    def __init__(self, n_arms: int, horizon: int, runs: int | None = None) -> None:
        self.n_arms, self.horizon = n_arms, horizon
        rows = () if runs is None else (runs,)
        # One run's are plain lists, whose items are several times quicker to reach.
        self.pulls: Any = np.zeros((*rows, n_arms), np.int64) if rows else [0] * n_arms
        self.totals: Any = np.zeros((*rows, n_arms)) if rows else [0.0] * n_arms
        self.left: Any = np.full(rows, horizon) if rows else horizon
        self._observation = np.zeros((*rows, 2 * n_arms + 1))
        self._observation[..., -1] = 1.0

    def observation(self) -> Floats:
        """Return each arm's share of the horizon, each arm's sample mean, and the share left."""
        return self._observation.copy()

    def add(self, arm: Any, reward: Any, pulls: Any, runs: Any = None) -> None:
        """Count one batch or, with arrays, one in each of the numbered `runs`."""
        counts, totals, shown, cell = self.pulls, self.totals, self._observation, arm
        if runs is not None:
            counts, totals, shown = counts.ravel(), totals.ravel(), shown.ravel()
            cell, arm = runs * self.n_arms + arm, runs * (2 * self.n_arms + 1) + arm
        counts[cell] = count = counts[cell] + pulls
        totals[cell] = total = totals[cell] + reward
        shown[arm] = count / self.horizon
        shown[arm + self.n_arms] = total / (count + (count == 0))

    def spend(self, pulls: Any) -> None:
        left = self.left - pulls
        self.left = left = left * (left > 0)
        self._observation[-1 if self._observation.ndim == 1 else np.s_[:, -1]] = left / self.horizon

    def restart(self, runs: Flags) -> None:
        self.pulls[runs] = self.totals[runs] = self._observation[runs] = 0
        self.left[runs], self._observation[runs, -1] = self.horizon, 1.0


@dataclass(slots=True)
class Ledger:
    """The truth about a run, which no agent is shown. For many runs, each field is an array.

    Attributes:
        steps, regret: So far.
        arm, mean, optimal: The last step's arm, its true mean, and whether it was a best one.
        reward_per_pull, lost: The last step's real reward, and its regret.
    """

    steps: Any = 0
    regret: Any = 0.0
    arm: Any = 0
    mean: Any = 0.0
    optimal: Any = False
    reward_per_pull: Any = 0.0
    lost: Any = 0.0
