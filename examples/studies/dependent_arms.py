"""The prior and the informed policy of `dependent_arms.toml`."""

from agents import IndexPolicy


def mirrored(rng, n_arms):
    p = rng.random()
    return [p, 1 - p]


class KnowsTheLink(IndexPolicy):
    """A loss on one arm is as good as a win on the other.

    So either arm teaches as much, exploring gains nothing, and following the evidence is optimal.
    """

    opening_rounds = 0

    def index(self, arm, t, rng):
        return arm.total - (arm.pulls - arm.total)
