"""How means change between steps."""

import numpy as np
from numpy.random import Generator

from bandit_gym.core.problem import even_steps
from bandit_gym.core.step_tables import step_table
from bandit_gym.core.types import Floats, Ints
from bandit_gym.problems.laws import Fixed, Listed
from bandit_gym.problems.setting import Setting


class Walk:
    """After each step every mean moves by a Gaussian, of `deviation` for each pull made."""

    def __init__(self, deviation: float, setting: Setting) -> None:
        self.deviation, self.setting = deviation, setting

    @step_table(lambda walk: even_steps(walk.setting.problem))
    def phases(self) -> Ints:
        return np.arange(len(self.setting.sizes))

    def unfold(self, rng: Generator, first: Floats) -> Floats:
        path = rng.standard_normal((len(first), len(self.phases), first.shape[1]))
        path *= self.deviation * np.sqrt(np.append(0, self.setting.sizes[:-1]))[:, None]
        path[:, 0] = first
        return np.cumsum(path, axis=1, out=path)


class Switches:
    """At each change point, means are drawn afresh; given ones each move on by one arm."""

    def __init__(self, points: list[int], setting: Setting) -> None:
        passed = np.searchsorted(points, setting.pulls_before[:-1], side="right")
        self.lengths = np.unique(passed, return_counts=True)[1]  # of the phases, in steps
        self.key = even_steps(setting.problem) and self.lengths.tobytes()
        self.law, self.shuffle = setting.law, setting.shuffle

    @step_table(lambda switches: switches.key)
    def phases(self) -> Ints:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def unfold(self, rng: Generator, first: Floats) -> Floats:
        later = [self._means(rng, first, phase) for phase in range(1, len(self.lengths))]
        return np.stack([first, *later], axis=1)

    def _means(self, rng: Generator, first: Floats, phase: int) -> Floats:
        if isinstance(self.law, Fixed | Listed):
            return np.roll(first, phase, 1)
        means = self.law.draw(rng, *first.shape)
        return rng.permuted(means, axis=1) if self.shuffle else means
