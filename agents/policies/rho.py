"""RHO: residual horizon optimisation."""

import math

from agents.policies import grids
from agents.policies.posterior_split import PosteriorSplit, find_chances, set_normal
from bandit_gym import Problem

_ROUNDS = 12
_STRIDE = 0.7  # in standard deviations: only the ratios of the slopes matter
_LEAST_SHARE = 1e-6


class RHO(PosteriorSplit, name="rho"):
    """For simple regret: play the fixed shares that would be best for all the pulls left.

    With posterior means m and variances v, and n pulls left, the shares r maximise
    E max_k [m_k + Z_k s_k], for standard normal Z and s_k^2 = v_k^2 r_k n / (D + v_k r_k n). It
    plans anew for each batch. For a Bernoulli arm, D is m (1 - m).

    Source: Che and Namkoong, "Adaptive Experimentation at Scale" (2023). They climb a sampled
    gradient. Here it is integrated: the slope in s_k is s_k times the arm's closeness.

    >>> from numpy.random import default_rng
    >>> agent = RHO()
    >>> agent.reset(Problem(3, 400, (300, 100), variance=1, split=True), default_rng(0))
    >>> for arm, reward in enumerate([50.0, 45.0, 0.0]):
    ...     agent.update(arm, reward, 100)
    >>> agent.allocate(None, 100).tolist()
    [50, 50, 0]
    """

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        """`None` is the family's own model."""
        return {"variance": [None, *grids.ladder(0.01 * deviation**2, 10 * deviation**2, 2)]}

    def prepare(self) -> None:
        super().prepare()
        self._horizon = self.problem.horizon

    def start_run(self) -> None:
        super().start_run()
        for arm in self.arms:
            arm.noise_left = 0.0  # D over D + v r n

    def _divide(self, pulls: float, earlier: float) -> None:
        """Scale each share by the root of its slope, which evens the slopes with no step size."""
        level, left = self._highest_mean(), max(self._horizon - earlier, pulls)
        for _ in range(_ROUNDS):
            for arm in self.arms:
                mean, deviation = self._belief(arm)
                unit = self._normal.deviation
                noise = mean * (1 - mean) if self._coins else unit * unit
                signal = deviation * deviation * arm.share * left
                arm.noise_left = noise / (noise + signal)
                set_normal(arm, mean - level, deviation * math.sqrt(signal / (noise + signal)))
            find_chances(self.arms, _STRIDE)
            total = 0.0
            for arm in self.arms:
                arm.index = arm.width * math.sqrt(arm.share * arm.closeness * arm.noise_left)
                total += arm.index
            if not total:  # no split can change the recommendation
                return
            for arm in self.arms:
                arm.share = max(arm.index / total, _LEAST_SHARE)
