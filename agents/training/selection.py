"""Scores checkpoints on the selection stream, which training and evaluation never see."""

import copy
import dataclasses
from typing import Any

import numpy as np
from numpy.random import Generator

from agents.engine.environment import Env, core
from agents.engine.job import Job
from agents.engine.seeding import Purpose, Stream, Streams
from agents.engine.workers import run_jobs
from agents.policies.base import UnsuitableError
from agents.policies.batch_ucb import BatchUCB
from agents.policies.split_thompson import SplitThompson
from agents.policies.ucb1_lt import UCB1LT
from agents.results.result import Result, recorded_mean, regret_of
from agents.results.statistics import Estimate, divided, estimate_of, sum_of
from agents.training.config import is_observed
from agents.training.mixture import Mixture, reference_regret
from agents.training.reward_shaping import cautious
from bandit_gym.core.arrays import Floats
from bandit_gym.envs.single import BanditEnv
from bandit_gym.problems.priors import Close
from bandit_gym.problems.setting import Setting
from bandit_gym.wrappers.features import regret_unit

_GAPS = (2.5, 3.5, 5.0, 10.0)  # the scaled gaps of which two close arms' worst is scored
_HARD = (2.5, 4.5)  # their regret peaks at scaled gaps in this range, for any good policy
_HARD_SHARE = 0.85
_PROBLEMS = 60  # drawn from a generator
_MOST_STEPS = 10**7  # on each problem of a mixture


def aims_at_worst_case(setting: Setting) -> bool:
    """Return whether it has two close arms with a drawn gap, which are judged by the worst gap."""
    law = setting.law
    return isinstance(law, Close) and law.offsets is None and setting.problem.n_arms == 2


@dataclasses.dataclass(frozen=True)
class MostlyHardGaps:
    """A law of two close arms whose gap is usually where the worst case lies."""

    close: Any

    def draw(self, rng: Generator, runs: int, n_arms: int) -> Floats:
        means: Floats = self.close.draw(rng, runs, n_arms)
        hard = rng.random(runs) < _HARD_SHARE
        unit = np.sqrt(self.close.variance / self.close.horizon)
        means[hard, 0] = means[hard, 1] + unit * rng.uniform(*_HARD, hard.sum())
        return means


def _at_gap(bandit: BanditEnv, gap: float) -> BanditEnv:
    law: Any = bandit.setting.law
    changed = copy.copy(bandit)
    changed.setting = dataclasses.replace(
        bandit.setting, law=dataclasses.replace(law, offsets=(gap, 0))
    )
    return changed


class Selection:
    """The runs that choose the best checkpoint, by what training minimizes. Lower is better.

    A mixture's score is the mean over its problems, each in its own unit. With observed rewards,
    the regret is never read.
    """

    def __init__(
        self, problems: Env | Mixture, settings: dict[str, Any], seed: int, *, simple: bool = False
    ) -> None:
        self.runs = settings["selection_runs"]
        self.caution = settings.get("caution", 0.0)
        self.observed = is_observed(settings)
        self.seed, self.simple = seed, simple
        self.envs: list[Env]
        self.units: list[float] = []  # of a mixture's problems
        self.worst_case = False
        if isinstance(problems, Mixture):
            self.measure = (
                "minus the scaled reward" if self.observed else "cautious relative regret"
            )
            rng = Streams(seed, Purpose.SELECTION, 0).rng(Stream.PROBLEMS)
            self.envs = problems.sample(rng, _PROBLEMS)
            self.units = [self._unit(core(env).setting, rng) for env in self.envs]
        elif aims_at_worst_case(core(problems).setting) and not (self.observed or simple):
            self.measure = "worst scaled regret"
            self.envs = [_at_gap(core(problems), gap) for gap in _GAPS]
            self.worst_case = True
        else:
            self.measure = (
                "minus the reward" if self.observed else "simple regret" if simple else "regret"
            )
            self.envs = [core(problems)]

    def score(self, agent: Any) -> Estimate:
        results = run_jobs([self._job(agent, at) for at in range(len(self.envs))], 1, False)
        if not self.units:
            return max(map(self._loss, results), key=lambda each: each.mean)
        losses = [self._in_unit(*each) for each in zip(results, self.units, strict=True)]
        return divided(sum_of(losses), len(losses))

    def baselines(self) -> dict[str, float]:
        """Return the scores of the classical policies that suit the problems, by name."""
        scores = {}
        split = core(self.envs[0]).problem.split
        other = {"split-thompson": SplitThompson()} if split else {"ucb1-lt": UCB1LT()}
        for name, agent in {"batch-ucb": BatchUCB(), **other}.items():
            try:
                scores[name] = self.score(agent).mean
            except UnsuitableError:
                continue
        return scores

    def _unit(self, setting: Setting, rng: Generator) -> float:
        if self.observed:
            return regret_unit(setting.true_problem)
        return reference_regret(setting, setting.draw(rng, 100))

    def _job(self, agent: Any, number: int) -> Job:
        env, runs, seed = self.envs[number], self.runs, self.seed
        if self.units:
            runs = max(2, min(runs, _MOST_STEPS // len(core(env).setting.sizes)))
            seed ^= number << 32  # so that the problems' errors are independent
        record = ["reward"] * self.observed + ["simple_regret"] * self.simple
        return Job(agent, env, runs=runs, seed=seed, purpose=Purpose.SELECTION, record=record)

    def _loss(self, result: Result) -> Estimate:
        if self.simple:
            return recorded_mean(result, "simple_regret")
        if not self.observed:
            return regret_of(result, scaled=self.worst_case)
        reward = recorded_mean(result, "reward")
        return dataclasses.replace(reward, mean=-reward.mean)

    def _in_unit(self, result: Result, unit: float) -> Estimate:
        if self.observed:
            return divided(self._loss(result), unit)
        return estimate_of(cautious(result.regrets / unit, self.caution))
