"""The Bayes-optimal policy for two Bernoulli arms with uniform priors, by backward induction."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from agents.optimal.cache import building, cached
from agents.policies.arm_state import ArmState
from agents.policies.index_policy import IndexPolicy, require_family, require_steps, unsuitable
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats

MAX_HORIZON = 500  # the value needs two layers of T^3 / 6 doubles: 340 MB
MAX_POLICY_HORIZON = 250  # the policy needs T^4 / 24 bytes: 170 MB
_TIE = 1e-12


def _backward_induction(horizon: int) -> Iterator[tuple[int, int, Floats, Floats]]:
    """Yield pulls n1 and n2, from the last back, with each arm's value for all success counts."""
    later = [np.zeros((n1 + 1, horizon - n1 + 1)) for n1 in range(horizon + 1)]
    states = start_of(0, horizon)
    with building(f"the Bayes-optimal table for {horizon:,} pulls", states) as advance:
        for played in range(horizon - 1, -1, -1):
            values = []
            for n1 in range(played + 1):
                n2 = played - n1
                p1 = (np.arange(1, n1 + 2) / (n1 + 2))[:, None]
                p2 = np.arange(1, n2 + 2) / (n2 + 2)
                first = p1 * (1 + later[n1 + 1][1:]) + (1 - p1) * later[n1 + 1][:-1]
                second = p2 * (1 + later[n1][:, 1:]) + (1 - p2) * later[n1][:, :-1]
                values.append(np.maximum(first, second))
                yield n1, n2, first, second
            later = values
            advance(math.comb(played + 3, 3))


def start_of(n1: int, n2: int) -> int:
    """Return how many states have fewer pulls in all, or as many with fewer on the first arm."""
    t = n1 + n2
    return t * (t + 1) * (t + 2) * (t + 3) // 24 + n1 * (n1 + 1) * (3 * t + 5 - 2 * n1) // 6


@cached
def _bayes_reward(horizon: int) -> Floats:
    (start,) = (first for n1, n2, first, _ in _backward_induction(horizon) if n1 == n2 == 0)
    return start


@cached
def _bayes_choices(horizon: int) -> NDArray[np.int8]:
    """Return 1 for each state where the first arm is better, -1 for the second, and 0 for a tie."""
    choices = np.zeros(start_of(0, horizon), dtype=np.int8)
    for n1, n2, first, second in _backward_induction(horizon):
        lead, start = (first - second).ravel(), start_of(n1, n2)
        choices[start : start + lead.size] = np.sign(lead) * (abs(lead) > _TIE)
    return choices


def bayes_reward(horizon: int) -> float:
    """Return the largest expected total reward from two Bernoulli arms with uniform priors.

    >>> round(bayes_reward(10), 6)
    6.021786
    """
    return float(_bayes_reward(check.integer("horizon", horizon, low=1, high=MAX_HORIZON))[0, 0])


class BayesOptimal(IndexPolicy, name="bayes-optimal"):
    """Play the exact optimum for two Bernoulli arms with uniform priors, one pull at a time.

    Source: Berry and Fristedt, "Bandit Problems" (1985), dynamic programming over the counts.

    >>> import gymnasium as gym
    >>> from agents import evaluate
    >>> env = gym.make("BernoulliBandit-v0", n_arms=2, horizon=20)
    >>> round(evaluate(BayesOptimal(), env, runs=100_000, seed=0).mean, 1)
    0.9
    """

    opening_rounds = 0
    reward_range = (0, 1)

    def prepare(self) -> None:
        require_family(self, "bernoulli")
        if self.problem.n_arms != 2 or len(self.problem.batch_sizes) != self.problem.horizon:
            raise unsuitable(self, "its induction is over two arms and batches of one pull")
        require_steps(self, MAX_POLICY_HORIZON)

    def start_run(self) -> None:
        self._choices = _bayes_choices(self.problem.horizon)

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        first, second = self.arms[0], self.arms[1]
        n1, n2 = int(first.pulls), int(second.pulls)
        state = start_of(n1, n2) + int(first.total) * (n2 + 1) + int(second.total)
        if state >= len(self._choices):  # past the horizon, be greedy
            return (arm.total + 1) / (arm.pulls + 2)
        return math.copysign(1.0, 0.5 - arm.number) * float(self._choices[state])
