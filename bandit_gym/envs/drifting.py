"""The environment whose means change during a run."""

import dataclasses
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from bandit_gym.core import checks as check
from bandit_gym.envs.families import BernoulliBanditEnv
from bandit_gym.envs.gaussian import GaussianBanditEnv
from bandit_gym.envs.single import BanditEnv
from bandit_gym.problems.priors import InstancesArgument, PriorArgument
from bandit_gym.problems.setting import Switches, Walk
from bandit_gym.problems.told import ToldArgument

DEFAULT_DRIFTS = {"gaussian": 0.05, "bernoulli": 0.01}
MAX_MEANS = 10**7  # phases times arms: an instance holds its whole future


class DriftingBanditEnv(BanditEnv):
    """Arms whose means change between steps. Regret is against each step's best arm.

    Actions, observation, reward and end are those of `BanditEnv`. The other arguments are those of
    `GaussianBanditEnv` or `BernoulliBanditEnv`, with the same defaults, and give the means at the
    start. The horizon is 1,000 for both, and there are no grids, splits or delay. The `Problem` has
    no prior.

    Args:
        family: `"gaussian"` (the default) or `"bernoulli"`.
        drift: The standard deviation, per pull, of each mean's random walk. It is 0.05 by default,
            and 0.01 for Bernoulli arms, whose walk is reflected at 0 and at 1.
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
        family: str = "gaussian",
        variance: float | Sequence[float] | None = None,
        drift: float | None = None,
        change_points: Sequence[int] | None = None,
        told: ToldArgument | None = None,
        render_mode: str | None = None,
    ) -> None:
        start: dict[str, Any] = {
            "n_arms": n_arms,
            "horizon": horizon,
            "batch_size": batch_size,
            "means": means,
            "shuffle": shuffle,
            "prior": prior,
            "instances": instances,
        }
        if check.choice("family", family, DEFAULT_DRIFTS) == "bernoulli":
            check.absent("to bernoulli arms", variance=variance)
            still = BernoulliBanditEnv(**start).setting
        else:
            still = GaussianBanditEnv(
                **start, variance=1.0 if variance is None else variance
            ).setting
        change: Walk | Switches
        if change_points is None:
            drift = check.number("drift", DEFAULT_DRIFTS[family] if drift is None else drift, low=0)
            change = Walk(drift, still)
        else:
            check.absent("with change_points", drift=drift)
            change = Switches(_check_points(change_points, still.problem.horizon), still)
        problem = dataclasses.replace(still.problem, prior=None, drift=drift)
        setting = dataclasses.replace(still, problem=problem, drift=change)
        if setting.n_phases * problem.n_arms > MAX_MEANS:
            raise ValueError(
                f"horizon={horizon} and n_arms={problem.n_arms} make more than the limit of "
                f"{MAX_MEANS:,} drifting means; lower one, or raise batch_size"
            )
        super().__init__(setting, render_mode, told=told)


def _check_points(given: Any, horizon: int) -> list[int]:
    points = [
        check.integer("each of change_points", point, low=1, high=horizon - 1)
        for point in check.items("change_points", given, low=1, high=10_000)
    ]
    if any(first >= second for first, second in pairwise(points)):
        raise ValueError(check.wrong("change_points", given, "in rising order"))
    return points
