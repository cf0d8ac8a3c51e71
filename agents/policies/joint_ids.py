"""The policy that `JointIDS` fits: information-directed sampling on a joint posterior."""

import math

import numpy as np
from numpy.random import Generator

from agents.policies.arm_state import ArmState
from agents.policies.joint_policy import JointPolicy
from agents.policies.joint_prior import NORMAL
from bandit_gym.core.arrays import Floats

_PAIRS = 64  # of opposite draws, which stand for a normal posterior
_TINY = 1e-300


class FittedJointIDS(JointPolicy):
    """Play the least (expected regret)^2 / (expected information)^c.

    An arm's information is the variance, over which arm is best, of its expected mean, divided by
    the variance of its pulls. With c = 1 this is deterministic IDS, and with c = 0 it is greedy. An
    arm is left out if its batch would cost more than to keep the leader for the rest of the run.
    """

    candidates = (0.0, 0.25, 0.5, 0.75, 1.0, 1.4, 2.0, 4.0)

    def prepare(self) -> None:
        super().prepare()
        self._best_arms = self.prior.means.argmax(axis=1)

    def start_run(self) -> None:
        n_arms = len(self.arms)
        self._chances = np.zeros(n_arms)  # that each arm is best
        self._shifts = np.zeros((n_arms, n_arms))  # P(b) (E[means | b is best] - E[means]), by b
        self._least_regret = 0.0
        super().start_run()

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        if arm.regret * self._batch > self._least_regret * (self._batch + self.time_term):
            return -math.inf
        information = arm.information / (1 + arm.information * arm.awaited * self._batch)
        return self.c * math.log(information + _TINY) - 2 * math.log(arm.regret + _TINY)

    def _first_rows(self) -> Floats:
        root = self.prior.root
        if self.prior.model != NORMAL:
            return root.copy()
        normals = np.random.default_rng(0).standard_normal((_PAIRS, len(root)))  # fixed nodes
        return np.vstack([root, normals @ root])

    def _summarise(self) -> None:
        """Set each arm's expected `regret` and its `information`."""
        chances, shifts, centre = self._chances, self._shifts, self._centre
        for best in range(len(centre)):
            if chances[best]:
                chances[best] = 0.0
                for other in range(len(centre)):
                    shifts[best, other] = 0.0
        for arm in self.arms:
            arm.information = 0.0
        leader = self.recommend()
        self._least_regret = (
            self._add_draws(leader) if self._normal else self._add_instances(leader)
        )
        for best in range(len(centre)):
            if chances[best]:
                for arm in self.arms:
                    shift = shifts[best, arm.number]
                    arm.information += shift * shift / (chances[best] * arm.known_variance)
        for arm in self.arms:
            arm.regret = self._least_regret + (centre[leader] - centre[arm.number])

    def _add_instances(self, leader: int) -> float:
        """Sum `_chances` and `_shifts` over the instances, and return the leader's regret."""
        means, centre, regret = self._means, self._centre, 0.0
        for at in range(len(means)):
            weight = self._weights[at]
            if weight:
                best = self._best_arms[at]
                self._chances[best] += weight
                regret += weight * (means[at, best] - means[at, leader])
                for arm in range(len(centre)):
                    self._shifts[best, arm] += weight * (means[at, arm] - centre[arm])
        return regret

    def _add_draws(self, leader: int) -> float:
        """Do as `_add_instances` does, with the draws from a normal posterior."""
        regret = 0.0
        for row in range(self._rank, len(self._rows)):
            regret += self._add_draw(row, 1.0, leader) + self._add_draw(row, -1.0, leader)
        return regret

    def _add_draw(self, row: int, sign: float, leader: int) -> float:
        rows, centre, drawn = self._rows, self._centre, self._scratch
        best, weight = 0, 0.5 / _PAIRS
        for arm in range(len(centre)):
            drawn[arm] = centre[arm] + sign * rows[row, arm]
        top = drawn[0]
        for arm in range(1, len(centre)):
            best = arm if drawn[arm] > top else best
            top = max(top, drawn[arm])
        self._chances[best] += weight
        for arm in range(len(centre)):
            self._shifts[best, arm] += weight * sign * rows[row, arm]
        return float(weight * (top - drawn[leader]))
