"""The finite-horizon Gittins index policy, which is nearly Bayes-optimal."""

import math
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from agents.optimal.gittins_tables import bernoulli_indices, gaussian_indices, kept_horizons
from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.index_policy import known_variance, require_steps
from agents.policies.thompson import beta_model, normal_model, posterior
from agents.policies.variance_policy import VariancePolicy
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats

MAX_BERNOULLI_STEPS = 1500  # 220 MB
MAX_GAUSSIAN_STEPS = 2000


@lru_cache(maxsize=4)
def _rows_by_pulls_left(horizon: int) -> Floats:
    """Return, for each number of pulls left, its place among the Bernoulli table's rows."""
    kept = kept_horizons(horizon)
    left = np.arange(horizon + 1).clip(1)
    return np.asarray(np.interp(np.log(left), np.log(kept), np.arange(len(kept))))


class Gittins(VariancePolicy, name="gittins"):
    """Play the largest finite-horizon Gittins index: nearly Bayes-optimal.

    Bernoulli arms, pulled singly, have the problem's Beta prior or else Beta(1, 1). All others, and
    all arms if `variance` is given, get Thompson's Gaussian model, with a batch as one observation.
    For unequal batches, counts are rounded to batches of the mean size.

    Source: Niño-Mora, "Computing a classic index for finite-horizon bandits" (2011); Lattimore,
    "Regret analysis of the finite-horizon Gittins index strategy" (2016).

    >>> from agents import evaluate
    >>> round(evaluate(Gittins(), "BernoulliBandit-v0", runs=20_000, seed=0).mean)
    5
    """

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        """Return `None` for the family's own model, and few variances: each may need a table."""
        return {"variance": [None, *grids.log_spaced(0.1 * deviation**2, 6 * deviation**2, 5)]}

    def prepare(self) -> None:
        problem, steps = self.problem, len(self.problem.batch_sizes)
        self._batch = problem.horizon / steps  # the mean batch size: one observation
        self._bernoulli = (
            problem.family == "bernoulli" and self._batch == 1 and self.variance is None
        )
        require_steps(self, MAX_BERNOULLI_STEPS if self._bernoulli else MAX_GAUSSIAN_STEPS)
        self._model = normal_model(
            problem, 0.25 if self._bernoulli else known_variance(self, self.variance)
        )
        self._rows = _rows_by_pulls_left(steps)
        self.opening_rounds = 0 if self._bernoulli or self._model.prior_pulls else 1
        self.reward_range = (0, 1) if self._bernoulli else (-math.inf, math.inf)

    def start_run(self) -> None:
        steps = len(self.problem.batch_sizes)
        if self._bernoulli:
            self._table = bernoulli_indices(steps, *beta_model(self.problem))
        else:
            self._table = gaussian_indices(steps, self._model.prior_pulls / self._batch or 1.0)

    def time_term_at(self, t: float) -> float:
        """Return the table's row for Bernoulli arms, or else its column: the steps left."""
        if self._bernoulli:
            return float(self._rows[max(len(self._rows) - int(t), 1)])
        return float(max(int((self.problem.horizon - t + 1) / self._batch + 0.5), 1))

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return self._bernoulli_index(arm) if self._bernoulli else self._normal_index(arm)

    def _bernoulli_index(self, arm: ArmState) -> float:
        table, n, row = self._table, int(arm.pulls), int(self.time_term)
        state = n * (n + 1) // 2 + int(arm.total)
        if state >= table.shape[1]:  # past the horizon, be greedy
            return (arm.total + 1) / (n + 2)
        lower, upper = np.float64(table[row, state]), table[min(row + 1, len(table) - 1), state]
        return float(lower + (self.time_term - row) * (np.float64(upper) - lower))

    def _normal_index(self, arm: ArmState) -> float:
        (mean, deviation), left = posterior(self._model, arm), int(self.time_term)
        seen = int(arm.pulls / self._batch + 0.5) - (self._model.prior_pulls == 0)
        row = max(min(seen, len(self._table) - left), 0)
        return float(mean + deviation * np.float64(self._table[row, left]))
