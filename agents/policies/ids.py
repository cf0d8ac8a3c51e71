"""Information-directed sampling (IDS), with variance as the measure of information.

For independent normal or Beta posteriors, all of it follows from the density T(a, b) of a tie for
best between two arms. With P(b) the chance that b is best, and c(a) a's posterior variance, or
1 / (alpha + beta) for a Beta posterior in log odds,

    P(b) (E[mean of a | b is best] - E[mean of a]) = -c(a) T(a, b).

One pass of `chances.py`, whose steps suit the narrowest posterior nearby, integrates every T.
"""

import math

import numpy as np
from numpy.random import Generator

from agents.policies import grids
from agents.policies.arm_state import ArmState, draw_by_index
from agents.policies.chances import (
    NEGLIGIBLE,
    set_beta,
    set_normal,
    start_pass,
    start_posteriors,
    step_down_to,
)
from agents.policies.conjugate_policy import ConjugatePolicy
from agents.policies.index_policy import unsuitable
from bandit_gym import Problem

_STEP_SIZE = 0.5  # in standard deviations; it leaves errors of about 1e-4 in the chances
_LEAST_WIDTH = 1e-12  # of the widest posterior: shorter steps would be lost in rounding
_MOST_ARMS = 1000


def best_mixture(safe: ArmState, bold: ArmState) -> tuple[float, float]:
    """Return the chance of `bold` that gives two arms the least information ratio, and that ratio.

    `bold` has more `regret` and more `information` than `safe`.
    """
    extra_regret = bold.regret - safe.regret
    extra_information = bold.information - safe.information
    share = safe.regret / extra_regret - 2 * safe.information / extra_information
    share = min(max(share, 0.0), 1.0)
    regret = safe.regret + share * extra_regret
    information = safe.information + share * extra_information
    return share, regret * regret / information if information else math.inf


class IDS(ConjugatePolicy, name="ids"):
    """Draw the arm from the chances that minimise (expected regret)^2 / (expected information).

    An arm's information is the variance, over which arm is best, of its expected mean, divided by
    the variance of its pulls. Two arms always suffice, and `indices` holds the chances. A batch
    is chosen as one pull would be. The posteriors are those of `BayesUCB`.

    Source: Russo and Van Roy, "Learning to Optimize via Information-Directed Sampling" (2018), in
    its variance-based form.

    >>> from agents import evaluate
    >>> 4.5 < evaluate(IDS(), "BernoulliBandit-v0", runs=300, seed=0).mean < 5.7
    True
    """

    _work = 300

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        """Return a few variances for a Gaussian model, and `None` for the family's own model."""
        return grids.assumed_variance(problem, deviation, grids.few_variances, own_model=True)

    def prepare(self) -> None:
        if (n_arms := self.problem.n_arms) > _MOST_ARMS:
            reason = f"it weighs every pair of arms, for up to {_MOST_ARMS:,} arms, not {n_arms:,}"
            raise unsuitable(self, reason)
        super().prepare()

    def start_run(self) -> None:
        super().start_run()
        start_posteriors(self.arms)
        self._ties = np.zeros((len(self.arms), len(self.arms)))
        self._planned = False
        largest = max(self._variances)
        for arm in self.arms:
            arm.regret = arm.information = arm.share = arm.hazard = arm.slope_term = 0.0
            arm.precision = largest / arm.known_variance

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        self._update_posterior(arm)
        self._planned = False

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        if not self._planned:
            leader = self._leader()
            self._measure(leader)
            self._share_out(leader)
            self._planned = True
        return arm.share

    def choose(self, t: float, rng: Generator) -> int:
        return draw_by_index(self.arms, rng)

    def _measure(self, leader: ArmState) -> None:
        """Set each arm's `chance` of being best, its expected `regret` and its `information`."""
        least_width = 0.0
        for arm in self.arms:
            least_width = max(least_width, _LEAST_WIDTH * arm.error)
        for arm in self.arms:
            alpha, beta = self._counts(arm)
            if not self._bernoulli:
                set_normal(arm, arm.estimate - leader.estimate, max(arm.error, least_width))
            elif alpha != arm.alpha or beta != arm.beta:
                set_beta(arm, alpha, beta)
        rivals_lead = self._integrate(leader)
        for arm in self.arms:
            spread = 1 / (arm.alpha + arm.beta) if self._bernoulli else arm.width * arm.width
            own = variance = 0.0
            for other in self.arms:
                low, high = min(arm.number, other.number), max(arm.number, other.number)
                shift = spread * self._ties[high, low]
                own += shift
                variance += shift * shift / other.chance if other.chance > 0 else 0.0
            variance += own * own / arm.chance if arm.chance > 0 else 0.0
            arm.information = variance * arm.precision
            if arm.number == leader.number:
                leader.regret = max(rivals_lead + own, 0.0)
        for arm in self.arms:
            arm.regret = leader.regret + (leader.estimate - arm.estimate)

    def _integrate(self, leader: ArmState) -> float:
        """Set each arm's `chance`, and the `_ties` below the diagonal.

        Return the expected lead of the best mean over the leader's `estimate`, counted only where
        another arm is best. Found so, the leader's small regret is no difference of large numbers.
        At each point, a value has the trapezoid rule's `weight`, and its slope has `correction`.
        """
        arms, ties = self.arms, self._ties
        for row in range(len(arms)):
            for column in range(row):
                ties[row, column] = 0.0
        x, bottom = start_pass(arms)
        earlier_x, step, all_below, lead = math.inf, 0.0, 1.0, 0.0
        while x > bottom and all_below > NEGLIGIBLE:
            all_below, next_step = step_down_to(arms, x, step, _STEP_SIZE)
            weight = all_below * (step + next_step) / 2
            correction = all_below * (step * step - next_step * next_step) / 12
            total = 0.0
            for arm in arms:
                # A narrow arm joins a point late, or the long step above would weigh its density.
                arm.hazard = arm.density / arm.below if earlier_x <= arm.top else 0.0
                total += arm.hazard
            weight += correction * total
            mean = 1 / (1 + math.exp(-x)) if self._bernoulli else x
            height = mean - leader.estimate if self._bernoulli else x
            rise = mean * (1 - mean) if self._bernoulli else 1.0
            for arm in arms:
                hazard, row = arm.hazard, arm.number
                if not hazard:
                    arm.slope_term = 0.0
                    continue
                arm.slope_term = hazard * correction * (arm.slope - hazard)
                wins = hazard * weight + arm.slope_term
                arm.chance += wins
                if row != leader.number:
                    lead += wins * height + hazard * correction * rise
                for column in range(row):
                    other = arms[column]
                    ties[row, column] += wins * other.hazard + hazard * other.slope_term
            earlier_x, step, x = x, next_step, x - next_step
        return lead

    def _share_out(self, leader: ArmState) -> None:
        """Set each arm's `share`: its chance of being played."""
        first = second = leader
        share, least = 0.0, math.inf
        if leader.information:
            least = leader.regret * leader.regret / leader.information
        for bold in self.arms:
            bold.share = 0.0
            if bold.information and bold.regret * bold.regret < least * bold.information:
                first = second = bold
                least = bold.regret * bold.regret / bold.information
            for safe in self.arms:
                if safe.regret < bold.regret and safe.information < bold.information:
                    chance, ratio = best_mixture(safe, bold)
                    if ratio < least:
                        first, second, share, least = safe, bold, chance, ratio
        if not leader.regret:
            first = second = leader
        self._give(first, 1 - share)
        self._give(second, share)

    def _give(self, chosen: ArmState, share: float) -> None:
        """Divide a share among the arms that are just like this one, which only rounding parts."""
        alike = 0
        for arm in self.arms:
            alike += _are_alike(arm, chosen)
        for arm in self.arms:
            arm.share += share / alike if _are_alike(arm, chosen) else 0.0


def _are_alike(arm: ArmState, other: ArmState) -> bool:
    same_posterior = arm.estimate == other.estimate and arm.error == other.error
    return same_posterior and arm.precision == other.precision
