"""Bayes-UCB, whose upper confidence bound is a quantile of the posterior."""

from numpy.random import Generator

from agents.policies.arm_state import ArmState
from agents.policies.conjugate_policy import ConjugatePolicy
from agents.policies.quantiles import beta_quantile, normal_quantile


class BayesUCB(ConjugatePolicy, name="bayes-ucb"):
    """Play the largest posterior quantile at level 1 - 1/t. At t = 1 all arms tie.

    Bernoulli arms have a Beta prior. Other arms, and all arms if `variance` is given, have a
    Gaussian model. Either prior has the mean and the variance of the problem's.

    Source: Kaufmann, Cappé and Garivier, "On Bayesian Upper Confidence Bounds for Bandit Problems"
    (2012), with c = 0.

    >>> from agents import evaluate
    >>> 5 < evaluate(BayesUCB(), "BernoulliBandit-v0", runs=1000, seed=0).mean < 6
    True
    """

    _work = 50

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        self._update_posterior(arm)

    def time_term_at(self, t: float) -> float:
        return normal_quantile(1 / t)

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        if self._bernoulli:
            alpha, beta = self._counts(arm)
            return beta_quantile(alpha, beta, 1 / t, self.time_term)
        return arm.estimate + self.time_term * arm.error
