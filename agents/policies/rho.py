"""RHO (residual horizon optimisation), which splits batches to find the best arm."""

import math

from agents.policies import grids
from agents.policies.chances import find_chances, set_normal
from agents.policies.posterior_split import PosteriorSplit
from bandit_gym import Problem

_ROUNDS = 12
_STEP_SIZE = 0.7  # in standard deviations: only the ratios of the slopes matter
_LEAST_SHARE = 1e-6


def _variances(deviation: float) -> list[float]:
    return grids.log_spaced(0.01 * deviation**2, 10 * deviation**2, 2)


class RHO(PosteriorSplit, name="rho"):
    """Play the fixed shares that would give the least simple regret over all the pulls left.

    With posterior means m and variances v, and n pulls left, the shares r maximise
    E max_k [m_k + Z_k s_k], for standard normal Z and s_k^2 = v_k^2 r_k n / (D + v_k r_k n). It
    plans anew for each batch. For a Bernoulli arm, D is m (1 - m).

    Source: Che and Namkoong, "Adaptive Experimentation at Scale" (2023). They climb a sampled
    gradient. Here it is integrated: the slope in s_k is s_k times the density of a tie.

    >>> from numpy.random import default_rng
    >>> agent = RHO()
    >>> agent.reset(Problem(3, 400, (300, 100), variance=1, split=True), default_rng(0))
    >>> for arm, reward in enumerate([50.0, 45.0, 0.0]):
    ...     agent.update(arm, reward, 100)
    >>> agent.allocate(None, 100).tolist()
    [50, 50, 0]
    """

    _work = 1500

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        """Return variances for a Gaussian model, and `None` for the family's own model."""
        return grids.assumed_variance(problem, deviation, _variances, own_model=True)

    def prepare(self) -> None:
        super().prepare()
        self._horizon = self.problem.horizon

    def start_run(self) -> None:
        super().start_run()
        for arm in self.arms:
            arm.noise_left = 0.0  # D over D + v r n

    def _divide(self, pulls: float, earlier: float) -> None:
        """Set the shares by scaling each by the root of its slope, until the slopes are equal."""
        level = self._highest_mean()
        left = max(self._horizon - earlier, pulls)
        for _ in range(_ROUNDS):
            for arm in self.arms:
                mean, deviation = self._posterior(arm)
                noise = mean * (1 - mean) if self._bernoulli else arm.deviation * arm.deviation
                signal = deviation * deviation * arm.share * left
                arm.noise_left = noise / (noise + signal)
                set_normal(arm, mean - level, deviation * math.sqrt(signal / (noise + signal)))
            find_chances(self.arms, _STEP_SIZE)
            total = 0.0
            for arm in self.arms:
                arm.index = arm.width * math.sqrt(arm.share * arm.tie_density * arm.noise_left)
                total += arm.index
            if not total:  # no split can change the recommendation
                return
            for arm in self.arms:
                arm.share = max(arm.index / total, _LEAST_SHARE)
