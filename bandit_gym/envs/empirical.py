"""The environment that resamples a user's own rewards."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from bandit_gym.arms import Arm, Bernoulli, Empirical
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats
from bandit_gym.core.problem import schedule
from bandit_gym.data import Reading, Rewards, read
from bandit_gym.data.history import as_successes
from bandit_gym.data.other_amounts import other_amounts
from bandit_gym.envs.arguments import count_arms, from_arms
from bandit_gym.envs.single import BanditEnv
from bandit_gym.problems.told import ToldArgument


class EmpiricalBanditEnv(BanditEnv):
    """Each pull draws, with replacement, one of the rewards observed for its arm.

    Actions, observation, reward and end are those of `BanditEnv`. Arms are in the order of their
    first rows, and `arm_names` names them. If every reward is 0 or 1, or a count of successes among
    its row's pulls, the arms are Bernoulli.

    Args:
        data: The path of a CSV file or a workbook, a list of them or a data frame, with one row
            per pull or per count of successes. Files or sheets that have no arm column are one
            arm each.
        n_arms: If given, it must agree with the data.
        horizon: The pulls in a run.
        batch_size: The pulls in a step, 1 by default, or a list that sums to the horizon.
        batches, grid, split, delay, told: See `BanditEnv`.
        shuffle: Whether each reset permutes the arms.
        minimize: Whether lower is better. A pull then pays minus the observed reward or, where all
            are 0 or 1, 1 minus it.
        family: `"bernoulli"` rounds batches' rates to whole successes.
        arm_column, reward_column: The headers, in any letter case; `arm` and `reward` by default.
        pulls_column: `pulls` by default.
        arm_columns: The arms' headers, where each has a column of its own.
        reward_is: `"single"` says that no other column holds the pulls, and `"mean"` reads rates.
        cumulative: Whether each row holds its arm's totals to date.
        dismiss: `"total"` or `"cumulative"`, where rows only look like such totals.
        success: The outcome that counts as 1, where there are two.
        sheet: A workbook's sheet, or a list of them.
        skip_incomplete: Whether to skip rows with a missing value, and warn of how many.
        skip_rows: The lines above a file's header.
        decimal: `"."` or `","`, for numbers that could be read either way.
        encoding: That of the files.
        render_mode: `"human"`, `"ansi"` or `"rgb_array"`.
    """

    def __init__(
        self,
        *,
        data: Any = None,
        n_arms: int | None = None,
        horizon: int = 1000,
        batch_size: int | Sequence[int] | None = None,
        batches: int | None = None,
        grid: str | None = None,
        split: bool = False,
        delay: int = 0,
        shuffle: bool = False,
        minimize: bool = False,
        family: str | None = None,
        arm_column: str | None = None,
        reward_column: str | None = None,
        pulls_column: str | None = None,
        arm_columns: str | Sequence[str] | None = None,
        reward_is: str | None = None,
        cumulative: bool = False,
        dismiss: str | Sequence[str] | None = None,
        success: str | None = None,
        sheet: str | Sequence[str] | None = None,
        skip_incomplete: bool = False,
        skip_rows: int = 0,
        decimal: str | None = None,
        encoding: str = "utf-8",
        told: ToldArgument | None = None,
        render_mode: str | None = None,
    ) -> None:
        sizes = schedule(horizon, batch_size, batches, grid)
        reading = Reading.among(locals())
        seen = read(data, reading)
        if family is not None:
            check.choice("family", family, ["bernoulli"])
            seen = as_successes(seen, reading)
        arms = _arms_of(seen, check.flag("minimize", minimize))
        count_arms(n_arms, len(arms), data=arms)
        super().__init__(from_arms(arms, sizes, shuffle), render_mode, split, delay, told=told)
        self._names = self._names_in_play = seen.names
        evident = [each for each in other_amounts(seen, reading) if each.evident]
        for note in (*seen.notes, *(f"{each.sign} {each.fix}" for each in evident)):
            warnings.warn(note, stacklevel=2)

    @property
    def arm_names(self) -> tuple[str, ...]:
        """The name of each action. With `shuffle`, it follows the last reset, as `means` does."""
        return self._names_in_play

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        start = super().reset(seed=seed, options=options)
        self._names_in_play = tuple(self._names[source] for source in self._sources)
        return start


def _arms_of(seen: Rewards, minimize: bool) -> list[Arm]:
    successes = bool(seen.counts.all())
    if seen.batched and not successes:
        raise ValueError(
            "the data's rows are sums of batches, which hide the single rewards, so they cannot be "
            "resampled as pulls; give one row per pull, or counts of successes, or their rates "
            "with family='bernoulli' (bandit-gym advise reads every kind)"
        )
    if len(seen.names) < 2:
        raise ValueError(check.wrong("the data's arms", list(seen.names), "two or more"))
    pulls = seen.by_arm(seen.pulls)
    if not pulls.all():
        raise ValueError(f"the arm {seen.names[pulls.argmin()]!r} has no rewards to resample")
    seen = seen.reversed(successes) if minimize else seen
    if successes:  # resampling 0s and 1s is a Bernoulli draw, whose batches take one go
        return [*map(Bernoulli, seen.by_arm(seen.rewards) / pulls)]
    ends = pulls.cumsum().astype(np.int64)[:-1]
    return [*map(Empirical, np.split(seen.rewards[seen.arms.argsort(kind="stable")], ends))]
