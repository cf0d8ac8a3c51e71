"""The finite-horizon Gittins index policy, and its tables for Bernoulli and Gaussian arms.

An arm's index, with m steps left, is the sure payment per step at which one more pull, with the
right to switch to that payment at any later time, is worth just as much as switching now.
"""

import math
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from agents.optimal.cache import building, cached
from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.index_policy import require_steps
from agents.policies.thompson import beta_model, has_normal_prior, posterior, start_normal_priors
from agents.policies.variance_policy import VariancePolicy, modelled_family
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats, Ints

Table = NDArray[np.float32]

MAX_BERNOULLI_STEPS = 1500  # 220 MB
MAX_GAUSSIAN_STEPS = 2000
_MOST_TABLES = 10  # for arms whose variances differ
_ROOT_TAU = math.sqrt(math.tau)
_PAYMENTS = np.sin(np.linspace(0, math.pi / 2, 257)) ** 2  # closer together near 0 and 1
_DEVIATIONS = 10  # past which a normal density is under e^-50 of its peak
_ROWS = 32  # of the grid, stepped back together: few, so that their band is narrow
_OVERHEAD = 400  # the fixed cost of a step back, in columns
_SMALL_PRODUCT = 2**18  # the most multiplications that OpenBLAS does in one thread


def kept_horizons(horizon: int) -> Ints:
    """Return the steps left at which the Bernoulli table is kept: all of them, if few."""
    kept = [1]
    while kept[-1] < horizon:
        gap = 1 if horizon <= 128 else max(1, min(kept[-1] // 4, 50))
        kept.append(min(kept[-1] + gap, horizon))
    return np.array(kept)


def _calibrate(
    payment: float, last_payment: float, kept: Ints, means: Floats, last_gain: Any, table: Any
) -> None:
    """Find each state's gain over `payment`, and where it has just turned negative, its index.

    Pulls made and pulls left keep their sum, `end`, so each sum is an induction of its own.
    """
    depth = (int(math.sqrt(8 * len(means) + 1)) - 1) // 2
    for end in range(1, depth):
        value, gain = np.zeros(end + 1), np.zeros(end + 1)
        row, worthwhile = 0, 0  # with fewer wins than that, `value` is not positive
        for left in range(1, min(end, kept[-1]) + 1):
            n, is_kept = end - left, left == kept[row]
            here, start = n * (n + 1) // 2, 0 if is_kept else max(worthwhile - 1, 0)
            p, out, after = means[here + start : here + n + 1], gain[start:], value[start:]
            for at in range(len(p)):
                lost, won = max(after[at], 0.0), max(after[at + 1], 0.0)
                out[at] = p[at] - payment + lost + p[at] * (won - lost)
            value, gain, worthwhile = gain, value, start
            while worthwhile <= n and value[worthwhile] <= 0:
                worthwhile += 1
            if start:
                value[start - 1] = 0  # the next step may look this far
            if is_kept and here < table.shape[1]:
                gains, indices = last_gain[row, here:], table[row, here:]
                for wins in range(n + 1):
                    before, now = gains[wins], value[wins]
                    if before > 0 >= now:
                        rise = (payment - last_payment) * before / (before - now)
                        indices[wins] = last_payment + rise
                    gains[wins] = now
            row += is_kept


@cache
def _compiled_calibrate() -> Any:
    import numba

    return numba.njit(nogil=True, error_model="numpy")(_calibrate)


@cached
def bernoulli_indices(horizon: int, alpha: float, beta: float) -> Table:
    """Return indices under the Beta prior, by kept horizon and by state n (n + 1) / 2 + wins."""
    kept = kept_horizons(horizon)
    depth = horizon + int(np.diff(kept, prepend=0).max()) + 1  # interpolation looks past the end
    means = np.concatenate([(np.arange(n + 1) + alpha) / (n + alpha + beta) for n in range(depth)])
    table = np.zeros((len(kept), horizon * (horizon + 1) // 2), dtype=np.float32)
    gains = np.zeros_like(table)
    with building(f"the Gittins table for {horizon:,} Bernoulli pulls", len(_PAYMENTS)) as advance:
        for last, payment in zip([0.0, *_PAYMENTS], _PAYMENTS, strict=False):
            _compiled_calibrate()(payment, last, kept, means, gains, table)
            advance(1)
    return table


@cached
def gaussian_indices(steps: int, weight: float, spacing: float = 0.02) -> Table:
    """Return the index's lead over the posterior mean, in posterior standard deviations.

    Row k is for a posterior worth `weight` + k observations, and column m for m steps left.
    On the grid y of posterior means over the payment, `shortfall` is the arm's value less what it
    would be worth after `final` observations. That is smooth and vanishes far out, so it
    integrates well, on a grid that spans only as far as the posterior mean can still move.
    """
    from scipy.special import ndtr

    final = weight + 1.5 * steps
    span = math.sqrt(1.5 * steps / final)
    y, step = span * np.arange(-6, 6, spacing), span * spacing
    table = np.zeros((steps, steps + 1), dtype=np.float32)
    shortfall, spare = np.zeros((2, len(y), steps))
    label = f"the Gittins table for {steps:,} Gaussian steps and a prior weight of {weight:.4g}"
    with building(label, steps * ((steps + 1) / 2 + _OVERHEAD)) as advance:
        for k in range(steps - 1, -1, -1):
            reach = math.sqrt((1.5 * steps - k) / final)
            informed = y * ndtr(y / reach) + reach * np.exp(-((y / reach) ** 2) / 2) / _ROOT_TAU
            later, now = shortfall[:, : steps - k - 1], spare[:, : steps - k]
            table[k, 1 : steps - k + 1] = _step_back(y, step, weight + k, informed, later, now)
            shortfall, spare = spare, shortfall
            advance(steps - k + _OVERHEAD)
    return table


def _step_back(
    y: Floats, step: float, n: float, informed: Floats, later: Floats, now: Floats
) -> Floats:
    """Fill `now` with the shortfall after n observations. Return the lead for each of its columns.

    The gain from one more pull rises with y, and is positive where y is. So it is needed only from
    `top`, just above 0, down to the first row where it is positive in no column.
    """
    growth = math.sqrt((n + 1) / n)  # of the unit, one posterior standard deviation
    width, columns = _DEVIATIONS / math.sqrt(n), np.arange(now.shape[1])
    lows, highs = np.searchsorted(y, [growth * y - width, growth * y + width])
    top, after = int(np.searchsorted(y, 1.5 * step)), columns.astype(float)
    now[:, 0] = 0
    for stop in range(len(y), 0, -_ROWS):
        bottom = max(stop - _ROWS, 0)
        band = slice(lows[bottom], highs[stop - 1])
        move = np.exp(-np.minimum(n * (y[band] - growth * y[bottom:stop, None]) ** 2, 100) / 2)
        move *= step * math.sqrt(n) / _ROOT_TAU / growth
        _multiply(move, later[band], now[bottom:stop, 1:])
        if y[bottom] < 0 and (y[bottom] + informed[bottom] * after + now[bottom]).max() <= 0:
            break
    gain = y[bottom:top, None] + np.outer(informed[bottom:top], after) + now[bottom:top]
    now[top:] += (y - informed)[top:, None]
    np.outer(-informed[:top], after + 1, out=now[:top])
    now[bottom:top] += np.maximum(gain, 0)
    at = len(gain) - (gain[::-1] <= 0).argmax(axis=0)
    below, above = gain[at - 1, columns], gain[at, columns]
    leads: Floats = -(y[bottom + at - 1] + step * below / (below - above))
    return leads


def _multiply(first: Floats, second: Floats, out: Floats) -> None:
    """Multiply matrices in small pieces. On a busy machine, threads make it ten times slower."""
    width = max(_SMALL_PRODUCT // max(first.size, 1), 1)
    for at in range(0, second.shape[1], width):
        np.matmul(first, second[:, at : at + width], out=out[:, at : at + width])


@lru_cache(maxsize=4)
def _rows_by_pulls_left(horizon: int) -> Floats:
    """Return, for each number of pulls left, its place among the Bernoulli table's rows."""
    kept = kept_horizons(horizon)
    left = np.arange(horizon + 1).clip(1)
    return np.asarray(np.interp(np.log(left), np.log(kept), np.arange(len(kept))))


@lru_cache(maxsize=2)
def _stacked_tables(steps: int, weights: tuple[float, ...]) -> tuple[Table, list[int]]:
    """Return the Gaussian tables for these prior weights, one under another, and each arm's.

    If the weights are many, each arm takes the nearest of a few. The lead changes slowly with them.
    """
    kept = sorted(set(weights))
    if len(kept) > _MOST_TABLES:
        kept = np.geomspace(kept[0], kept[-1], _MOST_TABLES).tolist()
    stacked = np.concatenate([gaussian_indices(steps, weight) for weight in kept])
    stacked.flags.writeable = False
    return stacked, np.abs(np.log(np.divide.outer(weights, kept))).argmin(axis=1).tolist()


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
        return grids.assumed_variance(problem, deviation, grids.few_variances, own_model=True)

    def prepare(self) -> None:
        problem, steps = self.problem, len(self.problem.batch_sizes)
        self._batch = problem.horizon / steps  # the mean batch size: one observation
        self._bernoulli = modelled_family(self) == "bernoulli" and self._batch == 1
        require_steps(self, MAX_BERNOULLI_STEPS if self._bernoulli else MAX_GAUSSIAN_STEPS)
        self.assume_variance(
            0.25 if self._bernoulli else self.variance, factor=self.variance_factor
        )
        self._rows = _rows_by_pulls_left(steps)
        self.opening_rounds = 0 if self._bernoulli or has_normal_prior(problem) else 1
        self.reward_range = (0, 1) if self._bernoulli else (-math.inf, math.inf)

    def start_run(self) -> None:
        steps = len(self.problem.batch_sizes)
        start_normal_priors(self.arms, self.problem)
        for arm in self.arms:
            arm.first_row = 0.0
        if self._bernoulli:
            self._table = bernoulli_indices(steps, *beta_model(self.problem))
            return
        weights = tuple(arm.prior_pulls / self._batch or 1.0 for arm in self.arms)
        self._table, places = _stacked_tables(steps, weights)
        for arm, place in zip(self.arms, places, strict=True):
            arm.first_row = steps * place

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
        (mean, deviation), left = posterior(arm), int(self.time_term)
        seen = int(arm.pulls / self._batch + 0.5) - self.opening_rounds  # a flat prior takes one
        row = int(arm.first_row) + max(min(seen, self._table.shape[1] - 1 - left), 0)
        return float(mean + deviation * np.float64(self._table[row, left]))
