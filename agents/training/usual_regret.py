"""The unit in which a mixture counts each problem's regret, so that no scale dominates."""

import numpy as np

from agents.rl.reward_scales import deviation_at, facts_of, steady_gap
from bandit_gym.core.arrays import Floats
from bandit_gym.problems.setting import Instances, Setting

_BAD_RUN = 2.0  # times the usual regret


def usual_regret(setting: Setting, instances: Instances) -> float:
    """Return roughly what a good policy loses on these instances, or 1 if none can lose anything.

    An arm gets a batch and then the pulls that tell it from the best, up to most of an equal share.
    """
    problem, facts, means = setting.problem, facts_of(setting.problem), instances.means[:, 0]
    best = np.repeat(means.max(axis=1), problem.n_arms)
    kind, flat = np.full(means.size, facts.kind), means.ravel()
    squares = steady_gap(kind, flat, best, deviation_at(facts, best)).clip(1e-50, 1e50) ** 2
    share, batch = problem.horizon / problem.n_arms, setting.sizes[: problem.n_arms].mean()
    pulls = np.minimum(0.8 * share, batch + 0.7 * np.log1p(share * squares) / squares)
    return float((pulls * (best - flat)).sum() / len(means)) or 1.0


def cautious(lost: Floats, caution: float) -> Floats:
    """Return regrets that are in that unit, with a bad run's excess counted `1 + caution` times."""
    return lost + caution * np.maximum(lost - _BAD_RUN, 0)
