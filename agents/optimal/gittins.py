"""The finite-horizon Gittins index policy."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from agents.optimal.gittins_tables import Table, bernoulli_indices, gaussian_indices, kept_horizons
from agents.policies.base import Policy, optional_positive
from agents.policies.rule import Plan, Rule, State
from agents.policies.thompson import Normal, normal_model, posterior
from bandit_gym import Problem
from bandit_gym.core.types import Floats

MAX_BERNOULLI_STEPS = 1500  # 220 MB
MAX_GAUSSIAN_STEPS = 2000


class Coins(NamedTuple):
    table: Table
    rows: Floats  # for each number of pulls left, its place among the table's rows


class Normals(NamedTuple):
    table: Table
    model: Normal
    horizon: int
    batch: float  # the mean batch size: one observation


def coins_clock(p: Coins, t: float) -> float:
    return float(p.rows[max(len(p.rows) - int(t), 1)])


def coins_index(p: Coins, s: State, arm: int, now: float, rng: Generator) -> float:
    n, row = int(s.pulls[arm]), int(now)
    state = n * (n + 1) // 2 + int(s.total[arm])
    if state >= p.table.shape[1]:  # past the horizon, be greedy
        return float((s.total[arm] + 1) / (n + 2))
    lower, upper = np.float64(p.table[row, state]), p.table[min(row + 1, len(p.table) - 1), state]
    return float(lower + (now - row) * (np.float64(upper) - lower))


def normals_clock(p: Normals, t: float) -> float:
    return float(max(int((p.horizon - t + 1) / p.batch + 0.5), 1))


def normals_index(p: Normals, s: State, arm: int, now: float, rng: Generator) -> float:
    mean, deviation = posterior(p.model, s, arm)
    seen = int(s.pulls[arm] / p.batch + 0.5) - (p.model.prior_pulls == 0)
    row = max(min(seen, len(p.table) - int(now)), 0)
    return float(mean + deviation * np.float64(p.table[row, int(now)]))


@lru_cache(maxsize=4)
def _rows(horizon: int) -> Floats:
    kept = kept_horizons(horizon)
    left = np.arange(horizon + 1).clip(1)
    return np.asarray(np.interp(np.log(left), np.log(kept), np.arange(len(kept))))


class Gittins(Policy, name="gittins"):
    """Play the largest finite-horizon Gittins index: nearly Bayes-optimal.

    Bernoulli arms, pulled singly, have the prior Beta(1, 1). All others, and all arms if `variance`
    is given, get Thompson's Gaussian model, with a batch as one observation. For unequal batches,
    counts are rounded to batches of the mean size.

    Source: Niño-Mora, "Computing a classic index for finite-horizon bandits" (2011); Lattimore,
    "Regret analysis of the finite-horizon Gittins index strategy" (2016).

    >>> from agents import evaluate
    >>> round(evaluate(Gittins(), "BernoulliBandit-v0", runs=100_000, seed=0).mean, 1)
    4.7
    """

    def __init__(self, *, variance: float | None = None) -> None:
        self.variance = optional_positive("variance", variance)

    def _on_coins(self, problem: Problem) -> bool:
        singly = len(problem.batch_sizes) == problem.horizon
        return problem.family == "bernoulli" and singly and self.variance is None

    def _check(self, problem: Problem) -> None:
        if self._on_coins(problem):
            self._require_steps(problem, MAX_BERNOULLI_STEPS)
        else:
            self._require_steps(problem, MAX_GAUSSIAN_STEPS)
            self._variance(self.variance, problem)

    def _plan(self, problem: Problem) -> Plan:
        self._check(problem)
        horizon, steps = problem.horizon, len(problem.batch_sizes)
        if self._on_coins(problem):
            coins = Coins(bernoulli_indices(horizon), _rows(horizon))
            return Plan(Rule(coins_index, coins_clock), coins, rounds=0, support=(0, 1))
        model, batch = (
            normal_model(problem, self._variance(self.variance, problem)),
            horizon / steps,
        )
        table = gaussian_indices(steps, model.prior_pulls / batch or 1.0)
        normals = Normals(table, model, horizon, batch)
        return Plan(
            Rule(normals_index, normals_clock), normals, rounds=0 if model.prior_pulls else 1
        )
