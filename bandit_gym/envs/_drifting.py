"""`DriftingBandit-v0`."""

import dataclasses
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from bandit_gym.core import checks as check
from bandit_gym.envs._gaussian import GaussianBanditEnv
from bandit_gym.envs.single import BanditEnv
from bandit_gym.problems.drift import Switches, Walk
from bandit_gym.problems.priors import InstancesArgument, PriorArgument

MAX_MEANS = 10**7  # phases times arms: an instance holds its whole future


class DriftingBanditEnv(BanditEnv):
    """Gaussian arms whose means change between steps. Regret is against each step's best arm.

    Actions, observation, reward and end are those of `BanditEnv`. The other arguments are those of
    `GaussianBanditEnv`, but for grids, splits and delay, and give the means at the start. The
    `Problem` has no prior.

    Args:
        drift: The standard deviation, per pull, of each mean's random walk; 0.05 by default.
        change_points: In place of a walk, the pull counts from which the means switch.
    """

    def __init__(
        self,
        *,
        n_arms: int | None = None,
        horizon: int = 1000,
        batch_size: int | Sequence[int] = 1,
        means: Sequence[float] | None = None,
        shuffle: bool = False,
        prior: PriorArgument | None = None,
        instances: InstancesArgument | None = None,
        variance: float | Sequence[float] = 1.0,
        drift: float | None = None,
        change_points: Sequence[int] | None = None,
        render_mode: str | None = None,
    ) -> None:
        still = GaussianBanditEnv(
            n_arms=n_arms,
            horizon=horizon,
            batch_size=batch_size,
            means=means,
            shuffle=shuffle,
            prior=prior,
            instances=instances,
            variance=variance,
        ).setting
        change: Walk | Switches
        if change_points is None:
            change = Walk(check.number("drift", 0.05 if drift is None else drift, low=0), still)
        else:
            check.absent("with change_points", drift=drift)
            change = Switches(_check_points(change_points, still.problem.horizon), still)
        problem = dataclasses.replace(still.problem, prior=None)
        setting = dataclasses.replace(still, problem=problem, drift=change)
        if setting.n_phases * problem.n_arms > MAX_MEANS:
            raise ValueError(
                f"horizon={horizon} and n_arms={problem.n_arms} make more than the limit of "
                f"{MAX_MEANS:,} drifting means; lower one, or raise batch_size"
            )
        super().__init__(setting, render_mode)


def _check_points(given: Any, horizon: int) -> list[int]:
    points = [
        check.integer("each of change_points", point, low=1, high=horizon - 1)
        for point in check.items("change_points", given, low=1, high=10_000)
    ]
    if any(first >= second for first, second in pairwise(points)):
        raise ValueError(check.wrong("change_points", given, "in rising order"))
    return points
