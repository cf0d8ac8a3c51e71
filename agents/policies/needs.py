"""How a built-in policy says what it needs from its problem."""

from agents.policies.base import UnsuitableError
from agents.policies.index_policy import IndexPolicy


def unsuitable(policy: IndexPolicy, reason: str) -> UnsuitableError:
    return UnsuitableError(f"{type(policy).__name__} does not suit this problem: {reason}")


def known_variance(policy: IndexPolicy, given: float | None) -> float:
    variance = policy.problem.variance if given is None else given
    if not variance:
        raise unsuitable(policy, "it needs a positive variance and none is known; give variance=")
    return variance


def require_steps(policy: IndexPolicy, most: int) -> None:
    if (steps := len(policy.problem.batch_sizes)) > most:
        raise unsuitable(policy, f"its tables are limited to {most:,} steps, not {steps:,}")


def require_family(policy: IndexPolicy, family: str) -> None:
    if policy.problem.family != family:
        found = policy.problem.family or "of an unknown family"
        raise unsuitable(policy, f"it needs {family} arms, and these are {found}")
