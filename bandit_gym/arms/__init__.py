"""Reward families. Each arm knows its mean, its variance and its tail constants (zeta, u0)."""

from bandit_gym.arms.base import Arm
from bandit_gym.arms.families import (
    Bernoulli,
    Empirical,
    Exponential,
    Gamma,
    Gaussian,
    Laplace,
    Pareto,
    Poisson,
    StudentT,
    Uniform,
)

__all__ = [
    "Arm",
    "Bernoulli",
    "Empirical",
    "Exponential",
    "Gamma",
    "Gaussian",
    "Laplace",
    "Pareto",
    "Poisson",
    "StudentT",
    "Uniform",
]
