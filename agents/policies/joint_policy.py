"""The base class of the policies that keep one posterior over all the arms' means."""

import math
from typing import ClassVar

import numpy as np

from agents.policies.arm_state import ArmState
from agents.policies.index_policy import IndexPolicy, unsuitable
from agents.policies.joint_prior import (
    NORMAL,
    JointPrior,
    condition,
    likelihood_terms,
    noise_variances,
    reweigh,
)
from agents.policies.reward_scales import OWN_SCALE
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats


class JointPolicy(IndexPolicy):
    """A policy whose every reward updates a `JointPrior`. It needs to try no arm first.

    Under a normal law, the posterior is `_centre` and `_rows`. Otherwise it is the `_weights` of
    the instances in `_means`, and `_centre` is their mean.
    """

    prior: JointPrior
    c: float = 1.0

    candidates: ClassVar[tuple[float, ...]] = ()  # the values of c that a fit tries
    opening_rounds = 0

    def __post_init__(self) -> None:
        self.c = check.number("c", self.c, low=0)
        self._work = len(self.prior.means) + len(self._first_rows())

    def prepare(self) -> None:
        problem, prior = self.problem, self.prior
        if problem.drift != 0:
            raise unsuitable(self, "it takes the means to stand still; try KalmanUCB")
        if (n_arms := prior.means.shape[1]) != problem.n_arms:
            raise unsuitable(self, f"it was fitted to {n_arms} arms, not {problem.n_arms}")
        if problem.family == "exponential" and prior.means.min() <= 0:
            raise unsuitable(self, "it was fitted to means that exponential arms can't have")
        if problem.family in OWN_SCALE:
            self._variances = noise_variances(problem.family, *prior.moments()).tolist()
            self.reward_range = (0, 1 if problem.family == "bernoulli" else math.inf)
        else:
            self.assume_variance()
        self._normal, self._rank = prior.model == NORMAL, len(prior.root)
        self._means = prior.means
        self._slopes, self._costs = likelihood_terms(
            problem.family, prior.means, np.array(self._variances)
        )
        self._batch = problem.horizon / len(problem.batch_sizes)
        self._ends = np.cumsum(problem.batch_sizes, dtype=float)

    def start_run(self) -> None:
        self._weights, self._logs = self.prior.chances.copy(), np.log(self.prior.chances)
        self._centre, self._rows = np.zeros(len(self.arms)), self._first_rows()
        self._scratch = np.zeros(len(self.arms))
        self._average()
        self._summarise()

    def time_term_at(self, t: float) -> float:
        """Return the pulls that can still use this batch's reward, as posterior UCB counts them."""
        step = int(np.searchsorted(self._ends, t)) + 2 * self.problem.delay
        left: float = self._ends[-1] - self._ends[min(step, len(self._ends) - 1)]
        return left

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        at = arm.number
        if self._normal:
            seen, noise = reward / pulls, arm.known_variance / pulls
            condition(self._centre, self._rows, self._rank, self._scratch, at, seen, noise)
        else:
            reweigh(self._logs, self._weights, self._slopes[at], self._costs[at], reward, pulls)
            self._average()
        self._summarise()

    def recommend(self) -> int:
        """Return the first arm with the largest posterior mean."""
        leader = 0
        for arm in range(len(self._centre)):
            leader = arm if self._centre[arm] > self._centre[leader] else leader
        return leader

    def _first_rows(self) -> Floats:
        """Return what `condition` updates: the root, and then any draws that the policy needs."""
        return self.prior.root.copy()

    def _summarise(self) -> None:
        """Work out what the policy needs of the posterior, once for each reward."""

    def _average(self) -> None:
        centre, means, weights = self._centre, self._means, self._weights
        for arm in range(len(centre)):
            total = 0.0
            for at in range(len(weights)):
                total += weights[at] * means[at, arm]
            centre[arm] = total
