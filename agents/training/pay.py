"""Rewards for training, other than the plain regret."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorWrapper

from agents.rl.reward_scales import estimates, facts_of, leaders
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.envs.vector import BanditVectorEnv
from bandit_gym.problems.priors import Close
from bandit_gym.problems.setting import Setting
from bandit_gym.wrappers.features import regret_unit

_IMAGINED = 8  # outcomes of each batch


class ObservedReward(VectorWrapper):
    """The real reward, less a level per pull that no choice in the run can change.

    That is the mean of all rewards so far or, where each run draws a level, its first step's.
    """

    def __init__(self, envs: BanditVectorEnv) -> None:
        super().__init__(envs)
        self.bandits, law = envs, envs.setting.law
        self.own_levels = isinstance(law, Close) and law.level is None
        self.levels = np.zeros(envs.num_envs)
        self.total = self.pulls = 0.0

    def step(self, actions: Any) -> Any:
        tally = self.bandits.tally
        left, fresh = tally.left, ~tally.pulls.any(axis=1)
        observations, rewards, ended, truncated, info = self.env.step(actions)
        pulls = info["arm_pulls"].sum(axis=1) if "arm_pulls" in info else left - tally.left * ~ended
        self.total, self.pulls = self.total + rewards.sum(), self.pulls + pulls.sum()
        level = rewards / pulls.clip(1) if self.own_levels else self.total / max(self.pulls, 1)
        self.levels = np.where(fresh, level, self.levels)
        paid = (rewards - pulls * self.levels) / regret_unit(self.bandits.problem)
        return observations, paid, ended, truncated, info


class LeaderReward(VectorWrapper):
    """Pays for a better leader at once, which shows the worth of exploring in the step that did it.

    For regret, a step earns its pulls' means less the leader's, and the leader's rise on each pull
    that is left. For simple regret it earns the rise alone. Over a run these sum to minus the
    objective, and a part that no choice changes.

    Under a conjugate prior, posterior means stand for the true ones, and the rise is a mean over
    imagined outcomes of the batch. The expectation is the same, with far less noise.

    An action is each arm's pulls, and `envs` must not reset by itself.
    """

    def __init__(self, envs: BanditVectorEnv, *, simple: bool) -> None:
        super().__init__(envs)
        self.bandits, self.simple, self.facts = envs, simple, facts_of(envs.problem)
        self.conjugate, self.rows = _is_conjugate(envs.setting), np.arange(envs.num_envs)
        self.leader = np.zeros(envs.num_envs, np.int64)

    def step(self, actions: Ints) -> Any:
        tally, rows = self.bandits.tally, self.rows
        means, worth = estimates(self.facts, tally.pulls, tally.totals)
        anyone = self.np_random.integers(means.shape[1], size=len(rows))
        before = np.where(self.bandits.ledger.steps == 0, anyone, self.leader)
        observations, _, ended, truncated, info = self.env.step(actions)
        luck = self.np_random.random(means.shape)
        self.leader = leaders(self.facts, tally.pulls, tally.totals, luck)
        if self.conjugate:
            after = self._imagine(means, worth, info["arm_pulls"])
            rise = (after.max(axis=2) - after[:, rows, before]).mean(axis=0)
        else:
            means = self.bandits.means
            rise = means[rows, self.leader] - means[rows, before]
        if self.simple:
            paid = rise * self.facts.horizon
        else:
            paid = rise * tally.left + (actions * (means - means[rows, before, None])).sum(axis=1)
        return observations, paid / regret_unit(self.bandits.problem), ended, truncated, info

    def _imagine(self, means: Floats, worth: Floats, pulls: Ints) -> Floats:
        """Return draws of the posterior means after these pulls."""
        rng, shape = self.np_random, (_IMAGINED, *means.shape)
        if self.bandits.problem.family == "bernoulli":
            alpha, beta = (np.maximum(worth * each, 1e-9) for each in (means, 1 - means))
            chances = rng.beta(alpha, beta, shape)
            return (worth * means + rng.binomial(pulls, chances)) / (worth + pulls)
        noise = rng.standard_normal((_IMAGINED // 2, *means.shape))
        spread = self.facts.deviation * np.sqrt(pulls / (worth * (worth + pulls)))
        after: Floats = means + spread * np.concatenate([noise, -noise])
        return after


def _is_conjugate(setting: Setting) -> bool:
    family, prior = setting.problem.family, setting.problem.prior or {}
    if family == "bernoulli":
        return "alpha" in prior or prior == {"low": 0, "high": 1}
    return family == "gaussian" and "std" in prior and setting.alike
