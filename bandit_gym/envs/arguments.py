"""Turns the arguments that most environments share into a `Setting`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bandit_gym.arms import Arm
from bandit_gym.arms.custom import as_arm, check_mean, spread_follows_mean
from bandit_gym.core import checks as check
from bandit_gym.problems.priors import Fixed, Means, Prior, read_instances, read_prior
from bandit_gym.problems.setting import Setting, problem_of

MakeArm = Callable[[int, float], Arm]  # from an arm's position and its mean


def count_arms(n_arms: Any, default: int, **lists: Any) -> int:
    """Return the number of arms, on which `n_arms` and each given list must agree."""
    counts = {name: len(check.items(name, v)) for name, v in lists.items() if v is not None}
    if n_arms is not None:
        counts["n_arms"] = check.integer("n_arms", n_arms, low=2, high=check.MAX_ARMS)
    if len(set(counts.values())) > 1:
        told = ", ".join(f"{name} gives {count}" for name, count in counts.items())
        raise ValueError(f"the arguments must agree on the number of arms, but {told}")
    return next(iter(counts.values()), default)


def from_means(
    kind: type[Arm],
    make: MakeArm,
    count: Callable[..., int],
    sizes: tuple[int, ...],
    *,
    means: Any,
    instances: Any,
    shuffle: Any,
    prior: Any,
    default_prior: Mapping[str, float],
) -> Setting:
    """Return the setting with fixed means, with listed instances, or with means from the prior.

    `count` is `count_arms`, with all but these lists filled in.
    """
    shuffle = check.flag("shuffle", shuffle)
    if means is not None:
        check.absent("with fixed means", prior=prior, instances=instances)
        count(means=means)
        arms = [make(i, check_mean(kind, f"means[{i}]", mean)) for i, mean in enumerate(means)]
        return from_arms(arms, sizes, shuffle)
    if instances is not None:
        check.absent("with instances", prior=prior)
        listed = read_instances(kind, instances)
        n_arms, drawn = count(instances=listed.rows[0]), Means(listed, None, listed.rows.max())
    else:
        n_arms = count()
        drawn = read_prior(kind, default_prior if prior is None else prior, n_arms)
    if shuffle and isinstance(drawn.law, Prior):
        check.absent("without fixed means: each reset draws new ones", shuffle=shuffle)
    # Where the constants follow the mean they grow with it, so the top mean is the worst.
    arms = [make(i, 1.0 if drawn.top is None else drawn.top) for i in range(n_arms)]
    problem = problem_of(arms, sizes, drawn.told, shuffle=shuffle)
    if drawn.top is None and spread_follows_mean(kind):
        problem = replace(problem, variance=None, zeta=None, u0=None)
    return Setting(problem, tuple(arms), drawn.law, shuffle)


def from_arms(listed: Sequence[Any], sizes: tuple[int, ...], shuffle: Any) -> Setting:
    arms = tuple(as_arm(f"arms[{i}]", arm) for i, arm in enumerate(listed))
    law = Fixed(tuple(float(arm.mean) for arm in arms))
    shuffle = check.flag("shuffle", shuffle)
    return Setting(problem_of(arms, sizes, shuffle=shuffle), arms, law, shuffle)
