"""Turns the arguments that most environments share into a `Setting`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bandit_gym.arms import Arm, Gaussian
from bandit_gym.arms.adapting import as_arm, check_mean
from bandit_gym.core import checks as check
from bandit_gym.problems.laws import Fixed, Prior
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
    n_arms: int,
    sizes: tuple[int, ...],
    *,
    means: Any,
    shuffle: Any,
    prior: Any,
    default_prior: Mapping[str, float],
) -> Setting:
    """Return the setting with these fixed means or, without them, with means from the prior."""
    if means is not None:
        check.absent("with fixed means", prior=prior)
        arms = [make(i, check_mean(kind, f"means[{i}]", mean)) for i, mean in enumerate(means)]
        return from_arms(arms, sizes, shuffle)
    if check.flag("shuffle", shuffle):
        check.absent("without fixed means: each reset draws new ones", shuffle=shuffle)
    values = _check_prior(kind, default_prior if prior is None else prior)
    # Where the constants follow the mean they grow with it, so the prior's top is the worst.
    arms = [make(i, values.get("high", 0.0)) for i in range(n_arms)]
    return Setting(problem_of(arms, sizes, values), tuple(arms), Prior(values))


def from_arms(listed: Sequence[Any], sizes: tuple[int, ...], shuffle: Any) -> Setting:
    arms = tuple(as_arm(f"arms[{i}]", arm) for i, arm in enumerate(listed))
    law = Fixed(tuple(arm.mean for arm in arms))
    return Setting(problem_of(arms, sizes), arms, law, check.flag("shuffle", shuffle))


def _check_prior(kind: type[Arm], prior: Any) -> dict[str, float]:
    keys = ("mean", "std") if kind is Gaussian else ("low", "high")
    allowed = f"a dict with the keys {keys[0]!r} and {keys[1]!r}"
    if not isinstance(prior, Mapping):
        raise TypeError(check.wrong("prior", prior, allowed))
    if set(prior) != set(keys):
        raise ValueError(check.wrong("prior", prior, allowed))
    if kind is Gaussian:
        mean = check.number("prior['mean']", prior["mean"])
        return {"mean": mean, "std": check.positive("prior['std']", prior["std"])}
    high = check_mean(kind, "prior['high']", prior["high"])
    low = check.number("prior['low']", prior["low"])
    if low != 0:  # an open end at 0 suits the families whose means are positive
        check_mean(kind, "prior['low']", low)
    if low >= high:
        raise ValueError(check.wrong("prior", prior, "a range with low under high"))
    return {"low": low, "high": high}
