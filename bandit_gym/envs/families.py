"""The environments of Bernoulli, light-tailed and heavy-tailed arms."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from bandit_gym.arms import (
    Arm,
    Bernoulli,
    Exponential,
    Gamma,
    Laplace,
    Pareto,
    Poisson,
    StudentT,
    Uniform,
)
from bandit_gym.core import checks as check
from bandit_gym.core.problem import schedule
from bandit_gym.core.user_code import dereference
from bandit_gym.envs.arguments import count_arms, from_arms, from_means
from bandit_gym.envs.single import BanditEnv
from bandit_gym.problems.priors import InstancesArgument, PriorArgument
from bandit_gym.problems.told import ToldArgument


class BernoulliBanditEnv(BanditEnv):
    """Arms that pay 0 or 1. Actions, observation, reward and end are those of `BanditEnv`.

    Args:
        n_arms: 5, unless `means` says otherwise.
        horizon: The pulls in a run.
        batch_size: The pulls in a step, 1 by default, or a list that sums to the horizon.
        batches, grid, split, delay, told: See `BanditEnv`.
        means: Fixed chances of a 1. Without them each reset draws means from `prior`.
        shuffle: Whether each reset permutes the fixed arms, or the drawn row.
        prior: `{"low": a, "high": b}` or `{"alpha": a, "beta": b}`; U(0, 1) by default. Or a frozen
            SciPy distribution, a `function(rng, n_arms)` that returns an instance's means, or
            `"file.py:name"` for one. `{"start": row, "end": row}` draws a point on the line between
            two rows of means.
        instances: Rows of means, of which each reset draws one.
        render_mode: `"human"`, `"ansi"` or `"rgb_array"`.
    """

    def __init__(
        self,
        *,
        n_arms: int | None = None,
        horizon: int = 100,
        batch_size: int | Sequence[int] | None = None,
        batches: int | None = None,
        grid: str | None = None,
        split: bool = False,
        delay: int = 0,
        means: Sequence[float] | None = None,
        shuffle: bool = False,
        prior: PriorArgument | None = None,
        instances: InstancesArgument | None = None,
        told: ToldArgument | None = None,
        render_mode: str | None = None,
    ) -> None:
        setting = from_means(
            Bernoulli,
            lambda _, mean: Bernoulli(mean),
            partial(count_arms, n_arms, 5),
            schedule(horizon, batch_size, batches, grid),
            means=means,
            shuffle=shuffle,
            prior=prior,
            instances=instances,
            default_prior={"low": 0.0, "high": 1.0},
        )
        super().__init__(setting, render_mode, split, delay, told=told)


class FamilyEnv(BanditEnv):
    """An environment whose arms are of a named family, or are given one by one."""

    # Each family's class, and which of `scale` and `shape` it takes. The first is the default.
    _families: ClassVar[dict[str, tuple[type[Arm], tuple[str, ...]]]]

    def __init__(
        self,
        *,
        n_arms: int | None = None,
        horizon: int = 1000,
        batch_size: int | Sequence[int] | None = None,
        batches: int | None = None,
        grid: str | None = None,
        split: bool = False,
        delay: int = 0,
        means: Sequence[float] | None = None,
        shuffle: bool = False,
        prior: PriorArgument | None = None,
        instances: InstancesArgument | None = None,
        family: str | None = None,
        scale: float | None = None,
        shape: float | None = None,
        arms: Sequence[Any] | str | None = None,
        told: ToldArgument | None = None,
        render_mode: str | None = None,
    ) -> None:
        count, sizes = partial(count_arms, n_arms, 5), schedule(horizon, batch_size, batches, grid)
        if arms is not None:
            count(means=means, arms=(listed := dereference("arms", arms)))
            check.absent("with arms", instances=instances)
            check.absent(
                "with arms", means=means, prior=prior, family=family, scale=scale, shape=shape
            )
            super().__init__(
                from_arms(listed, sizes, shuffle), render_mode, split, delay, told=told
            )
            return
        family = next(iter(self._families)) if family is None else family
        kind, takes = self._families[check.choice("family", family, self._families)]
        given = {k: v for k, v in {"scale": scale, "shape": shape}.items() if v is not None}
        check.absent(f"to {family} arms", **{k: v for k, v in given.items() if k not in takes})
        setting = from_means(
            kind,
            lambda _, mean: kind(mean, **given),
            count,
            sizes,
            means=means,
            shuffle=shuffle,
            prior=prior,
            instances=instances,
            default_prior={"low": 0.1, "high": 1.0},
        )
        super().__init__(setting, render_mode, split, delay, told=told)


class LightTailedBanditEnv(FamilyEnv):
    """Liu and Zhao's arms, whose moment-generating function is finite near 0.

    Actions, observation, reward and end are those of `BanditEnv`.

    Args:
        n_arms: 5, unless `means` or `arms` says otherwise.
        horizon: The pulls in a run.
        batch_size: The pulls in a step, 1 by default, or a list that sums to the horizon.
        batches, grid, split, delay, told: See `BanditEnv`.
        means: Fixed true means. Without them each reset draws means from `prior`.
        shuffle: Whether each reset permutes the fixed arms, or the drawn row.
        prior: `{"low": a, "high": b}`; U(0.1, 1) by default. Or a frozen SciPy distribution, a
            `function(rng, n_arms)` that returns an instance's means, or `"file.py:name"` for one.
        instances: Rows of means, of which each reset draws one.
        family: `"exponential"` (the default), `"gamma"`, `"laplace"`, `"poisson"` or `"uniform"`.
        scale: Laplace's b, or the uniform's half-width; 1 by default.
        shape: The gamma's shape; 2 by default.
        arms: In place of a family and means: any mix of arms from `bandit_gym.arms`, subclasses of
            `Arm` and frozen SciPy distributions; or `"file.py:name"` for such a list.
        render_mode: `"human"`, `"ansi"` or `"rgb_array"`.
    """

    _families: ClassVar = {
        "exponential": (Exponential, ()),
        "gamma": (Gamma, ("shape",)),
        "laplace": (Laplace, ("scale",)),
        "poisson": (Poisson, ()),
        "uniform": (Uniform, ("scale",)),
    }


class HeavyTailedBanditEnv(FamilyEnv):
    """Arms whose higher moments are infinite. The `Problem` has no tail constants.

    Actions, observation, reward and end are those of `BanditEnv`, and the arguments are those of
    `LightTailedBanditEnv`, but for these.

    Args:
        family: `"student-t"` (the default) or `"pareto"`.
        scale: Student t's scale; 1 by default.
        shape: The degrees of freedom, or the tail index; 3 by default. It must be over 1, and up
            to 2 there is no variance.
    """

    _families: ClassVar = {
        "student-t": (StudentT, ("scale", "shape")),
        "pareto": (Pareto, ("shape",)),
    }
