"""Thompson sampling, and the posterior models that other Bayesian policies share with it."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState
from agents.policies.reward_scales import CONSTANT, conjugate_prior
from agents.policies.variance_policy import VariancePolicy, modelled_family
from bandit_gym import Problem

LEAST_SHAPE = 0.05  # below this, Numba's Beta sampler parts from NumPy's, and odds overflow


class Beta(NamedTuple):
    """The Beta prior of a Bernoulli arm."""

    alpha: float = 1.0
    beta: float = 1.0


def beta_model(problem: Problem) -> Beta:
    prior = problem.prior or {}
    return Beta(prior["alpha"], prior["beta"]) if "alpha" in prior else Beta()


def floored_beta_model(problem: Problem) -> Beta:
    """Return the problem's Beta prior, with parameters large enough to sample safely."""
    return Beta(*(max(each, LEAST_SHAPE) for each in beta_model(problem)))


def start_normal_priors(arms: Sequence[ArmState], problem: Problem) -> None:
    """Give each arm the Gaussian model for its own variance, which `posterior` reads.

    A Beta prior becomes the normal with its mean and variance. A flat prior is worth no pulls.
    """
    prior = problem.prior if has_normal_prior(problem) else None
    for arm in arms:
        arm.deviation = math.sqrt(arm.known_variance)
        mean, arm.prior_pulls = (
            conjugate_prior(prior, CONSTANT, arm.deviation) if prior else (0.0, 0.0)
        )
        arm.prior_total = arm.prior_pulls * mean


def has_normal_prior(problem: Problem) -> bool:
    """Return whether the Gaussian model has a prior that is not flat."""
    return any(key in (problem.prior or ()) for key in ("std", "alpha"))


def posterior(arm: ArmState) -> tuple[float, float]:
    """Return the mean and the standard deviation of an arm's posterior."""
    weight = 1 / (arm.prior_pulls + arm.pulls)
    return (arm.prior_total + arm.total) * weight, arm.deviation * math.sqrt(weight)


def normal_draw(p: object, arm: ArmState, rng: Generator) -> float:
    mean, deviation = posterior(arm)
    return mean + deviation * rng.standard_normal()


def beta_draw(p: Beta, arm: ArmState, rng: Generator) -> float:
    return float(rng.beta(p.alpha + arm.total, p.beta + (arm.pulls - arm.total)))


def exponential_draw(p: object, arm: ArmState, rng: Generator) -> float:
    return float(arm.total / rng.standard_gamma(arm.pulls))


def poisson_draw(p: object, arm: ArmState, rng: Generator) -> float:
    return float(rng.standard_gamma(0.5 + arm.total) / arm.pulls)


class Thompson(VariancePolicy, name="thompson"):
    """Draw each arm's mean from its posterior, and play the largest.

    Bernoulli arms have the problem's Beta prior or else Beta(1, 1), and exponential and Poisson
    arms have Jeffreys'. Other arms, and all arms if `variance` is given, get a Gaussian model with
    the problem's Gaussian or Beta prior, or else a flat one. Under an improper prior each arm is
    tried first.

    Source: Thompson (1933); for Jeffreys' prior, Korda, Kaufmann and Munos (2013).

    >>> from agents import evaluate
    >>> round(evaluate(Thompson(), "BernoulliBandit-v0", runs=10_000, seed=0).mean)
    8
    """

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        """Return variances for a Gaussian model, and `None` for the family's own model."""
        return grids.assumed_variance(problem, deviation, own_model=True)

    def prepare(self) -> None:
        family = modelled_family(self)
        self._model: Any = None
        self._draw: Callable[[Any, ArmState, Generator], float]
        self.opening_rounds, self.reward_range = 1, (0, math.inf)
        if family == "bernoulli":
            self._model = floored_beta_model(self.problem)
            self._draw, self.opening_rounds, self.reward_range = beta_draw, 0, (0, 1)
        elif family == "exponential":
            self._draw = exponential_draw
        elif family == "poisson":
            self._draw = poisson_draw
        else:
            super().prepare()
            self._draw, self.reward_range = normal_draw, (-math.inf, math.inf)
            self.opening_rounds = 0 if has_normal_prior(self.problem) else 1

    def _set_arm_constants(self) -> None:
        if self._draw is normal_draw:
            start_normal_priors(self.arms, self.problem)

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        return self._draw(self._model, arm, rng)
