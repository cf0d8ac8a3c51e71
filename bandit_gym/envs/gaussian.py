"""The environments of Gaussian arms: the testbed, and close arms."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from bandit_gym.arms import Gaussian
from bandit_gym.core import checks as check
from bandit_gym.core.problem import schedule
from bandit_gym.envs.arguments import count_arms, from_means
from bandit_gym.envs.single import BanditEnv
from bandit_gym.problems.priors import Close, InstancesArgument, PriorArgument
from bandit_gym.problems.setting import Setting, problem_of
from bandit_gym.problems.told import ToldArgument


class GaussianBanditEnv(BanditEnv):
    """Gaussian arms; by default, Sutton and Barto's ten-armed testbed.

    Actions, observation, reward and end are those of `BanditEnv`.

    Args:
        n_arms: 10, unless `means` or a list of variances says otherwise.
        horizon: The pulls in a run.
        batch_size: The pulls in a step, 1 by default, or a list that sums to the horizon.
        batches, grid, split, delay, told: See `BanditEnv`.
        means: Fixed true means. Without them each reset draws means from `prior`.
        shuffle: Whether each reset permutes the fixed arms, or the drawn row.
        prior: `{"mean": m, "std": s}`; N(0, 1) by default. Or a frozen SciPy distribution, a
            `function(rng, n_arms)` that returns an instance's means, or `"file.py:name"` for one.
            With `"length": l` in the dict, arms d apart have the correlation exp(-(d / l)² / 2).
            `{"start": row, "end": row}` draws a point on the line between two rows of means.
        instances: Rows of means, of which each reset draws one.
        variance: That of one pull, for all arms or per arm.
        render_mode: `"human"`, `"ansi"` or `"rgb_array"`.
    """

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
        variance: float | Sequence[float] = 1.0,
        told: ToldArgument | None = None,
        render_mode: str | None = None,
    ) -> None:
        per_arm = check.items("variance", variance) if check.is_list(variance) else None
        every_arm: Any = variance
        setting = from_means(
            Gaussian,
            lambda arm, mean: Gaussian(mean, variance=per_arm[arm] if per_arm else every_arm),
            partial(count_arms, n_arms, 10, variance=per_arm),
            schedule(horizon, batch_size, batches, grid),
            means=means,
            shuffle=shuffle,
            prior=prior,
            instances=instances,
            default_prior={"mean": 0.0, "std": 1.0},
        )
        super().__init__(setting, render_mode, split, delay, told=told)


class CloseGaussianBanditEnv(BanditEnv):
    """Kolnogorov and Garbar's close arms: mean = level + offset * sqrt(variance / horizon).

    Gaps of this order are where regret is at its worst. Each reset shuffles the arms.
    Actions, observation, reward and end are those of `BanditEnv`.

    Args:
        n_arms: 2, unless `offsets` says otherwise.
        horizon: The pulls in a run.
        batch_size: The pulls in a step, 100 by default, or a list that sums to the horizon.
        batches, grid, split, delay, told: See `BanditEnv`.
        variance: That of one pull.
        gap: The offset of one arm; the others have 0. Without it or `offsets`, each reset draws
            it from U(0, 10).
        offsets: Each arm's offset.
        level: Without it, each reset draws it from N(0, variance).
        render_mode: `"human"`, `"ansi"` or `"rgb_array"`.
    """

    def __init__(
        self,
        *,
        n_arms: int | None = None,
        horizon: int = 5000,
        batch_size: int | Sequence[int] | None = None,
        batches: int | None = None,
        grid: str | None = None,
        split: bool = False,
        delay: int = 0,
        variance: float = 1.0,
        gap: float | None = None,
        offsets: Sequence[float] | None = None,
        level: float | None = None,
        told: ToldArgument | None = None,
        render_mode: str | None = None,
    ) -> None:
        count = count_arms(n_arms, 2, offsets=offsets)
        fixed = None
        if offsets is not None:
            check.absent("with offsets", gap=gap)
            fixed = tuple(check.number(f"offsets[{i}]", d) for i, d in enumerate(offsets))
        elif gap is not None:
            fixed = (check.number("gap", gap, low=0),) + (0.0,) * (count - 1)
        if level is not None:
            level = check.number("level", level)
        arm = Gaussian(0.0, variance=variance)
        sizes = schedule(horizon, batch_size, batches, grid, usual_size=100)
        problem = problem_of((arm,) * count, sizes)
        law = Close(arm.variance, problem.horizon, fixed, level)
        setting = Setting(problem, (arm,) * count, law, shuffle=True)
        super().__init__(setting, render_mode, split, delay, told=told)
