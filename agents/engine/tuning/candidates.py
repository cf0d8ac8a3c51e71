"""The agents that a `Tuned` chooses between on one problem."""

import inspect
import math
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from agents.engine.blocks import Purpose, Stream, Streams
from agents.engine.tuning.tuned import Tuned, checked_grid, kinds_of
from agents.policies.base import is_ours
from agents.policies.grids import Grid
from agents.policies.index_policy import IndexPolicy, mark_as_tuned
from bandit_gym.core.user_code import users_code
from bandit_gym.problems.setting import Setting

_DRAWS = 2000
_NORMAL_IQR = 1.349


class Candidate(NamedTuple):
    """`values` are this candidate's place in `grid`; `fixed` are its other arguments."""

    kind: type[Any]
    grid: Grid
    values: Mapping[str, Any]
    fixed: Mapping[str, Any]

    def __str__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"{self.kind.__name__}({shown})"

    @property
    def arguments(self) -> dict[str, Any]:
        return {**self.values, **self.fixed}

    def moved(self, name: str, value: Any) -> "Candidate":
        return self._replace(values={**self.values, name: value})

    def build(self) -> Any:
        try:
            inspect.signature(self.kind).bind(**self.arguments)
        except TypeError as error:
            raise TypeError(f"cannot make a {self.kind.__name__}: {error}") from None
        with nullcontext() if is_ours(self.kind) else users_code():
            agent = self.kind(**self.arguments)
        if isinstance(agent, IndexPolicy):
            mark_as_tuned(agent)
        return agent


def candidates_of(tuned: Tuned, setting: Setting) -> Iterator[Candidate]:
    for kind in kinds_of(tuned):
        grid, fixed = tuned.grid, tuned.args
        if grid is None:
            grid, fixed = _default_grid(kind, setting, fixed)
        for values in product(*grid.values()):
            yield Candidate(kind, grid, dict(zip(grid, values, strict=True)), fixed)


def _default_grid(
    kind: type[Any], setting: Setting, args: Mapping[str, Any]
) -> tuple[Grid, dict[str, Any]]:
    """Return the arguments to search, and the fixed ones: `args`, and those with one value."""
    with nullcontext() if is_ours(kind) else users_code():
        offered = kind.default_grid(setting.problem, deviation_of(setting))
    grid = {name: values for name, values in checked_grid(offered).items() if name not in args}
    if not grid:
        raise ValueError(
            f"{kind.__name__} has nothing left to tune with {', '.join(offered)} fixed; "
            "leave that out, or give a list of values to try"
        )
    searched = {name: values for name, values in grid.items() if len(values) > 1} or grid
    return searched, {**{name: grid[name][0] for name in grid if name not in searched}, **args}


def deviation_of(setting: Setting) -> float:
    """Return the scale of one pull's noise.

    A coin's stated variance is 1/4 however rare its successes, and a heavy tail may have none.
    """
    problem, rng = setting.problem, Streams(0, Purpose.TRIAL, 0).rng(Stream.INSTANCES)
    if problem.variance and problem.family != "bernoulli":
        return math.sqrt(problem.variance)
    instances = setting.draw(rng, max(1, _DRAWS // (problem.n_arms * setting.n_phases)))
    means = instances.means[:, 0]
    if problem.family == "bernoulli":
        return math.sqrt((means * (1 - means)).max(axis=1).mean()) or 0.5
    arms = zip(np.resize(means, _DRAWS), np.resize(instances.sources, _DRAWS), strict=True)
    noise = [setting.samplers[source].draw(rng, mean, 1) - mean for mean, source in arms]
    low, high = np.quantile(noise, [0.25, 0.75])
    return float((high - low) / _NORMAL_IQR or np.std(noise) or 1.0)
