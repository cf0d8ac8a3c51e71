"""The policy that `JointThompson` fits: Thompson sampling from a joint posterior."""

from numpy.random import Generator

from agents.policies.arm_state import ArmState
from agents.policies.joint_policy import JointPolicy


class FittedJointThompson(JointPolicy):
    """Draw all the means together, and play the largest posterior mean + c (draw - that mean).

    With c = 1 it is exact Thompson sampling, and with c = 0 it is greedy.
    """

    candidates = (0.0, 0.15, 0.3, 0.45, 0.6, 0.8, 1.0, 1.4, 2.0)

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        if arm.number == 0:  # the arms are scored in order
            self._draw(rng)
        return float(self._centre[arm.number] + self.c * self._scratch[arm.number])

    def _draw(self, rng: Generator) -> None:
        """Put a draw from the posterior, less its mean, in `_scratch`."""
        drawn, rows, weights = self._scratch, self._rows, self._weights
        chosen, rest = 0, rng.random()
        while chosen < len(weights) - 1 and rest >= weights[chosen]:
            chosen, rest = chosen + 1, rest - weights[chosen]
        for arm in range(len(drawn)):
            drawn[arm] = 0.0 if self._normal else self._means[chosen, arm] - self._centre[arm]
        for row in range(len(rows)):
            normal = rng.standard_normal()
            for arm in range(len(drawn)):
                drawn[arm] += normal * rows[row, arm]
