"""Keeps count of a run: what its agent has seen, and the truth that it is scored by."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bandit_gym.core.arrays import PIECE, Flags, Floats, in_pieces, pieces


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
        # Keeping the observation up to date is quicker, but doubles the memory.
        small = runs is None or runs * n_arms <= PIECE
        counter = np.int64 if small or horizon >= 2**31 else np.int32
        # One run's are plain lists, whose items are several times quicker to reach.
        self.pulls: Any = np.zeros((*rows, n_arms), counter) if rows else [0] * n_arms
        self.totals: Any = np.zeros((*rows, n_arms)) if rows else [0.0] * n_arms
        self.left: Any = np.full(rows, horizon) if rows else horizon
        self._observation: Floats | None = None
        if small:
            self._observation = np.zeros((*rows, 2 * n_arms + 1))
            self._observation[..., -1] = 1.0

    def observation(self) -> Floats:
        """Return each arm's share of the horizon, each arm's sample mean, and the share left."""
        if self._observation is not None:
            return self._observation.copy()
        whole: Floats = in_pieces(self.observation_of, len(self.left), 2 * self.n_arms + 1)
        return whole

    def observation_of(self, runs: slice) -> Floats:
        """Return some rows of it, which are only to be read."""
        if self._observation is not None:
            return self._observation[runs]
        pulls, left = self.pulls[runs], self.left[runs, None]
        means = self.totals[runs] / np.maximum(pulls, 1)
        return np.hstack([pulls / self.horizon, means, left / self.horizon])

    def shows(self, observation: Any, columns: slice) -> bool:
        """Return whether these columns are those of its observation, as they are or as float32."""
        given, kept = np.asarray(observation), self._observation
        if kept is not None and given.tobytes() == kept.tobytes():  # by far the quickest test
            return True
        kind = np.float32 if given.dtype == np.float32 else np.float64
        return all(
            np.array_equal(
                given[runs][..., columns], self.observation_of(runs)[..., columns].astype(kind)
            )
            for runs in (pieces(*given.shape) if kept is None else [slice(None)])
        )

    def add(self, arm: Any, reward: Any, pulls: Any, runs: Any = None) -> None:
        """Count one batch or, with arrays, one in each of the numbered `runs`."""
        counts, totals, shown, cell = self.pulls, self.totals, self._observation, arm
        if runs is not None:
            counts, totals, cell = counts.ravel(), totals.ravel(), runs * self.n_arms + arm
        counts[cell] = count = counts[cell] + pulls
        totals[cell] = total = totals[cell] + reward
        if shown is None:
            return
        if runs is not None:
            shown, arm = shown.ravel(), runs * (2 * self.n_arms + 1) + arm
        shown[arm] = count / self.horizon
        shown[arm + self.n_arms] = total / (count + (count == 0))

    def step(self, arm: int, reward: float, pulls: int) -> Floats:
        """Return the observation after `spend` and `add`, for one run. It is twice as quick."""
        shown: Any = self._observation
        self.left = left = self.left - pulls
        self.pulls[arm] = count = self.pulls[arm] + pulls
        self.totals[arm] = total = self.totals[arm] + reward
        shown[arm] = count / self.horizon
        shown[arm + self.n_arms] = total / count
        shown[-1] = left / self.horizon
        observation: Floats = shown.copy()
        return observation

    def spend(self, pulls: Any) -> None:
        left = self.left - pulls
        self.left = left = left * (left > 0)
        if (shown := self._observation) is not None:
            shown[-1 if shown.ndim == 1 else np.s_[:, -1]] = left / self.horizon

    def restart(self, runs: Flags) -> None:
        self.pulls[runs] = self.totals[runs] = 0
        self.left[runs] = self.horizon
        if self._observation is not None:
            self._observation[runs] = 0
            self._observation[runs, -1] = 1.0


@dataclass(slots=True)
class Ledger:
    """The truth about a run, which no agent is shown. For many runs, each field is an array.

    Attributes:
        steps, regret: So far.
        mean, optimal, lost: The last step's true mean per pull, whether its arm was a best one or,
            in a split, the share of its pulls that were, and its regret.
        arm, reward_per_pull: The arm and the real reward of the last step to arrive. Under a
            delay they are -1 and 0 while none has. In a split they mean nothing.
    """

    steps: Any = 0
    regret: Any = 0.0
    arm: Any = 0
    mean: Any = 0.0
    optimal: Any = False
    reward_per_pull: Any = 0.0
    lost: Any = 0.0
