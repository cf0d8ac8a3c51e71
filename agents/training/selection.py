"""Scores checkpoints on the selection stream, which training and evaluation never see."""

import dataclasses
from typing import Any

from agents.engine.blocks import Purpose
from agents.engine.job import Job
from agents.engine.runner import run_jobs
from agents.policies.base import UnsuitableError
from agents.policies.batch_ucb import BatchUCB
from agents.policies.ucb1_lt import UCB1LT
from agents.results.estimate import Estimate
from agents.results.result import regret_of
from agents.training.ground import aims_at_worst_case, with_law
from bandit_gym.envs.single import BanditEnv

_GAPS = (2.5, 3.5, 5.0, 10.0)


class Selection:
    def __init__(self, bandit: BanditEnv, runs: int, seed: int) -> None:
        self.runs, self.seed, self.worst_case = runs, seed, aims_at_worst_case(bandit)
        self.measure, self.envs = "regret", [bandit]
        if self.worst_case:
            law: Any = bandit.setting.law
            self.measure = "worst scaled regret"
            self.envs = [with_law(bandit, dataclasses.replace(law, offsets=(d, 0))) for d in _GAPS]

    def score(self, agent: Any) -> Estimate:
        options: dict[str, Any] = {
            "runs": self.runs,
            "seed": self.seed,
            "purpose": Purpose.SELECTION,
        }
        results = run_jobs([Job(agent, env, **options) for env in self.envs], 1, False)
        return max(
            (regret_of(each, scaled=self.worst_case) for each in results),
            key=lambda each: each.mean,
        )

    def baselines(self) -> dict[str, float]:
        scores = {}
        for name, agent in {"batch-ucb": BatchUCB(), "ucb1-lt": UCB1LT()}.items():
            try:
                scores[name] = self.score(agent).mean
            except UnsuitableError:
                continue
        return scores
