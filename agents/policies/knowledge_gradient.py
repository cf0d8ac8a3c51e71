"""The knowledge gradient, which looks one batch ahead and then plans to be greedy."""

import math

import numpy as np
from numpy.random import Generator

from agents.policies.arm_state import ArmState
from agents.policies.conjugate_policy import ConjugatePolicy
from agents.policies.quantiles import normal_density, normal_tail

_LARGEST_EXACT_BATCH = 200


def normal_gain(gap: float, deviation: float) -> float:
    """Return how far, on average, a normal move with this deviation carries a mean past a gap.

    >>> round(normal_gain(0.5, 0.25 / math.sqrt(1.25)), 8)
    0.00098566
    """
    z = gap / deviation
    return deviation * max(normal_density(z) - z * normal_tail(z), 0.0)


def beta_gain(alpha: float, beta: float, pulls: float, rival: float) -> float:
    """Return how far, on average, these pulls carry a Beta posterior's mean past the rival's."""
    count = alpha + beta
    direction = 1.0 if alpha / count <= rival else -1.0
    # The sum starts from none of the rarer outcome, whose chance can't underflow.
    rare, common = min(alpha, beta), max(alpha, beta)
    chance, gain = 1.0, 0.0
    for pull in range(int(pulls)):
        chance *= (common + pull) / (count + pull)
    for hits in range(int(pulls) + 1):
        mean = (alpha + (hits if alpha <= beta else pulls - hits)) / (count + pulls)
        gain += chance * max(direction * (mean - rival), 0.0)
        if hits < pulls:
            chance *= (pulls - hits) * (rare + hits) / ((hits + 1) * (common + (pulls - hits - 1)))
    return gain


class KnowledgeGradient(ConjugatePolicy, name="knowledge-gradient"):
    """Play the largest posterior mean + g L / b, for a batch of b pulls with L more to come.

    g is the expected rise in the best posterior mean from giving the arm this batch. Under a delay,
    L counts only the pulls after its reward has come. The posteriors are those of `BayesUCB`. On
    Bernoulli arms every g can be 0, and it then stays with the leader, even a wrong one. For their
    batches of over 200 pulls, g is that of a normal posterior.

    Source: Ryzhov, Powell and Frazier, "The Knowledge Gradient Algorithm for a General Class of
    Online Learning Problems" (2012).

    >>> from agents import evaluate
    >>> 5 < evaluate(KnowledgeGradient(), "BernoulliBandit-v0", runs=10_000, seed=0).mean < 5.5
    True
    """

    _work = 20

    def prepare(self) -> None:
        super().prepare()
        self._sizes = np.array(self.problem.batch_sizes, float)
        self._pulls_after = self.problem.horizon - self._sizes.cumsum()
        self._delay = self.problem.delay

    def start_run(self) -> None:
        super().start_run()
        self._arrived = self._best = self._second = 0.0
        self._rank()

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        self._arrived += 1
        self._update_posterior(arm)
        self._rank()

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        last = len(self._sizes) - 1
        step = min(int(self._arrived) + self._delay, last) if self._arrived else 0
        pulls, left = self._sizes[step], self._pulls_after[min(step + self._delay, last)]
        return float(arm.estimate + left / pulls * self._gain(arm, pulls))

    def _rank(self) -> None:
        best = second = -math.inf
        for arm in self.arms:
            second = max(second, min(best, arm.estimate))
            best = max(best, arm.estimate)
        self._best, self._second = best, second

    def _gain(self, arm: ArmState, pulls: float) -> float:
        rival = self._second if arm.estimate == self._best else self._best
        alpha, beta = self._counts(arm)
        if self._bernoulli and pulls <= _LARGEST_EXACT_BATCH:
            return beta_gain(alpha, beta, pulls, rival)
        seen = alpha + beta if self._bernoulli else arm.prior_pulls + arm.pulls
        return normal_gain(abs(arm.estimate - rival), arm.error * math.sqrt(pulls / (seen + pulls)))
