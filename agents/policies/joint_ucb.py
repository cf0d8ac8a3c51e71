"""The policy that `JointUCB` fits: posterior UCB's index, on a joint posterior."""

import math

from numpy.random import Generator

from agents.policies.arm_state import ArmState
from agents.policies.joint_policy import JointPolicy


class FittedJointUCB(JointPolicy):
    """Play the largest posterior mean + sqrt(c D log(1 + L / (sqrt(K) (4 n + 6 b))) / n).

    n is the pulls that an arm's posterior is worth: D over its variance, plus any that await their
    rewards. The other symbols are those of `PosteriorUCB`.
    """

    candidates = (0.0, 0.1, 0.25, 0.5, 0.75, 1.0, 1.4, 2.0, 3.0, 5.0, 10.0, 20.0)

    def prepare(self) -> None:
        super().prepare()
        self._root_arms = math.sqrt(self.problem.n_arms)

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        mean: float = self._centre[arm.number]
        if not (self.c and arm.uncertainty):
            return mean
        n = arm.known_variance / arm.uncertainty + arm.awaited * self._batch
        level = math.log(1 + self.time_term / (self._root_arms * (4 * n + 6 * self._batch)))
        return mean + math.sqrt(self.c * arm.known_variance * level / n)

    def _summarise(self) -> None:
        """Set each arm's `uncertainty`, which is the variance of its posterior."""
        rows, means, weights = self._rows, self._means, self._weights
        for arm in self.arms:
            number, total = arm.number, 0.0
            if self._normal:
                for row in range(len(rows)):
                    total += rows[row, number] * rows[row, number]
            elif self.c:
                for at in range(len(weights)):
                    apart = means[at, number] - self._centre[number]
                    total += weights[at] * apart * apart
            arm.uncertainty = total
