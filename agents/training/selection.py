"""Scores checkpoints on the selection stream, which training and evaluation never see."""

import dataclasses
from typing import Any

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
from agents.training.ground import aims_at_worst_case, with_law
from agents.training.mixture import Mixture
from agents.training.usual_regret import cautious, usual_regret
from bandit_gym.envs.single import BanditEnv
from bandit_gym.wrappers.features import regret_unit

_GAPS = (2.5, 3.5, 5.0, 10.0)
_PROBLEMS = 60  # drawn from a generator
_MOST_STEPS = 10**7  # on each problem of a mixture


class Selection:
    """With `observed`, it reads the rewards and never the regret. Lower is better either way."""

    simple = split = False

    def __init__(
        self,
        bandit: BanditEnv,
        runs: int,
        seed: int,
        *,
        observed: bool = False,
        simple: bool = False,
    ) -> None:
        self.runs, self.seed, self.observed, self.simple = runs, seed, observed, simple
        self.worst_case = aims_at_worst_case(bandit) and not (observed or simple)
        self.measure = "minus the reward" if observed else "simple regret" if simple else "regret"
        self.envs: list[Env] = [bandit]
        self.split = bandit.problem.split
        if self.worst_case:
            law: Any = bandit.setting.law
            self.measure = "worst scaled regret"
            self.envs = [with_law(bandit, dataclasses.replace(law, offsets=(d, 0))) for d in _GAPS]

    def score(self, agent: Any) -> Estimate:
        results = run_jobs([self._job(agent, env, self.runs, 0) for env in self.envs], 1, False)
        return max(map(self._loss, results), key=lambda each: each.mean)

    def baselines(self) -> dict[str, float]:
        scores = {}
        other = {"split-thompson": SplitThompson()} if self.split else {"ucb1-lt": UCB1LT()}
        for name, agent in {"batch-ucb": BatchUCB(), **other}.items():
            try:
                scores[name] = self.score(agent).mean
            except UnsuitableError:
                continue
        return scores

    def _job(self, agent: Any, env: Env, runs: int, number: int) -> Job:
        seed = self.seed ^ (number << 32)
        record = ["reward"] * self.observed + ["simple_regret"] * self.simple
        return Job(agent, env, runs=runs, seed=seed, purpose=Purpose.SELECTION, record=record)

    def _loss(self, result: Result) -> Estimate:
        if self.simple:
            return recorded_mean(result, "simple_regret")
        if not self.observed:
            return regret_of(result, scaled=self.worst_case)
        reward = recorded_mean(result, "reward")
        return dataclasses.replace(reward, mean=-reward.mean)


class MixedSelection(Selection):
    """The mean over problems of what training minimizes, in each problem's own unit."""

    def __init__(
        self, mixture: Mixture, runs: int, seed: int, *, caution: float, observed: bool = False
    ) -> None:
        self.runs, self.seed, self.observed, self.worst_case = runs, seed, observed, False
        self.caution = caution
        self.measure = "minus the scaled reward" if observed else "cautious relative regret"
        rng = Streams(seed, Purpose.SELECTION, 0).rng(Stream.PROBLEMS)
        self.envs = mixture.sample(rng, _PROBLEMS)
        settings = [core(env).setting for env in self.envs]
        self.units = [
            regret_unit(each.problem) if observed else usual_regret(each, each.draw(rng, 100))
            for each in settings
        ]
        self.counts = [max(2, min(runs, _MOST_STEPS // len(each.sizes))) for each in settings]

    def score(self, agent: Any) -> Estimate:
        jobs = [
            self._job(agent, env, runs, number)
            for number, (env, runs) in enumerate(zip(self.envs, self.counts, strict=True))
        ]
        results = zip(run_jobs(jobs, 1, False), self.units, strict=True)
        return divided(sum_of([self._in_unit(*each) for each in results]), len(jobs))

    def _in_unit(self, result: Result, unit: float) -> Estimate:
        if self.observed:
            return divided(self._loss(result), unit)
        return estimate_of(cautious(result.regrets / unit, self.caution))
