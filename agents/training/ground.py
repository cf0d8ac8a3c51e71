"""The vector environment that a network trains on."""

import copy
import dataclasses
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from numpy.random import Generator

from agents.rl.features import extractor
from agents.training.batch_ground import BatchGround
from agents.training.config import is_observed
from agents.training.pay import ObservedReward
from bandit_gym.core.arrays import Floats
from bandit_gym.envs.single import BanditEnv
from bandit_gym.envs.vector import BanditVectorEnv, Step
from bandit_gym.problems.priors import Close, Law
from bandit_gym.wrappers import vector

_HARD = (2.5, 4.5)  # two arms' regret peaks at scaled gaps in this range, for any good policy
_HARD_SHARE = 0.85


def aims_at_worst_case(bandit: BanditEnv) -> bool:
    """Two close arms with a drawn gap are judged by their worst gap, as in the minimax papers."""
    law = bandit.setting.law
    return isinstance(law, Close) and law.offsets is None and bandit.problem.n_arms == 2


@dataclasses.dataclass(frozen=True)
class _MostlyHard:
    """Close arms whose gap is usually where the worst case lies, and otherwise anywhere."""

    close: Close

    def draw(self, rng: Generator, runs: int, n_arms: int) -> Floats:
        means = self.close.draw(rng, runs, n_arms)
        hard = rng.random(runs) < _HARD_SHARE
        unit = np.sqrt(self.close.variance / self.close.horizon)
        means[hard, 0] = means[hard, 1] + unit * rng.uniform(*_HARD, hard.sum())
        return means


class _Striding(BanditVectorEnv):
    """An action plays its arm for `stride` times as many steps as that arm has had, at least 1.

    A well-known arm changes little in one step, so this shortens a long episode at little cost,
    and brings rewards nearer to the choices that caused them.
    """

    stride = 0.0

    def step(self, actions: Any) -> Step:
        had = self.tally.pulls[np.arange(self.num_envs), actions] * (
            len(self.setting.sizes) / self.problem.horizon
        )
        return self.play(actions, np.maximum(1, np.ceil(had * self.stride)).astype(np.int64))


def with_law(bandit: BanditEnv, law: Law) -> BanditEnv:
    changed = copy.copy(bandit)
    changed.setting = dataclasses.replace(bandit.setting, law=law)
    return changed


def training_ground(
    bandit: BanditEnv, settings: dict[str, Any], rng: Generator, *, flat: bool, simple: bool
) -> VectorEnv[Any, Any, Any]:
    if aims_at_worst_case(bandit) and not simple:
        assert isinstance(bandit.setting.law, Close)
        bandit = with_law(bandit, _MostlyHard(bandit.setting.law))
    if bandit.in_parts:
        return BatchGround(bandit, settings, rng, flat=flat, simple=simple)
    envs = _Striding(bandit, settings["copies"], AutoresetMode.SAME_STEP)
    envs.stride, envs.np_random, envs.render_mode = settings.get("stride", 0.0), rng, None
    extract = extractor(settings["features"].split("+"), flat=flat)
    paying = ObservedReward(envs) if is_observed(settings) else vector.RegretReward(envs)
    return vector.FeatureWrapper(paying, extract)
