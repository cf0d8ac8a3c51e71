"""How means change between steps."""

import numpy as np
from numpy.random import Generator

from bandit_gym.core.types import Floats, Ints
from bandit_gym.problems.laws import Fixed, Listed
from bandit_gym.problems.setting import Setting


class Walk:
    """After each step every mean moves by a Gaussian, of `deviation` for each pull made."""

    def __init__(self, deviation: float, sizes: Ints) -> None:
        self.phases = np.arange(len(sizes))
        self.deviations = deviation * np.sqrt(np.append(0, sizes[:-1]))[:, None]

    def unfold(self, rng: Generator, first: Floats) -> Floats:
        path = rng.standard_normal((len(first), len(self.phases), first.shape[1]))
        path *= self.deviations
        path[:, 0] = first
        return np.cumsum(path, axis=1, out=path)


class Switches:
    """At each change point, means are drawn afresh; given ones each move on by one arm."""

    def __init__(self, points: list[int], setting: Setting) -> None:
        passed = np.searchsorted(points, setting.pulls_before[:-1], side="right")
        self.phases: Ints = np.unique(passed, return_inverse=True)[1]
        self.law, self.shuffle = setting.law, setting.shuffle

    def unfold(self, rng: Generator, first: Floats) -> Floats:
        later = [self._means(rng, first, phase) for phase in range(1, self.phases[-1] + 1)]
        return np.stack([first, *later], axis=1)

    def _means(self, rng: Generator, first: Floats, phase: int) -> Floats:
        if isinstance(self.law, Fixed | Listed):
            return np.roll(first, phase, 1)
        means = self.law.draw(rng, *first.shape)
        return rng.permuted(means, axis=1) if self.shuffle else means
