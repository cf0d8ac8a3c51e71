"""Users' own policies, priors and records, against the built-in ones."""

import math
import os
import tempfile

import numpy as np

from agents import UCB1, IndexPolicy
from benchmarks.engine import evaluating
from benchmarks.timing import Row, in_new_process, rate_ratio
from examples.own_policy import VarianceUCB

ARMS = 10
COUNT_LOOPS = """
import agents
from numba.core import event
with event.install_recorder("numba:compile") as compiles:
    agents.sweep([agents.UCB1()], "GaussianBandit-v0", "n_arms", range(2, 17), runs=1000)
names = [each.data["dispatcher"].__name__ for _, each in compiles.buffer if each.is_start]
print(names.count("play"))
"""


class OwnUCB1(IndexPolicy):
    def index(self, arm, t, rng):
        return arm.mean + math.sqrt(2 * math.log(t) / arm.pulls)


class PlainVarianceUCB:
    """The same rule as an agent of three methods, with NumPy across the arms."""

    def reset(self, problem, rng):
        self.pulls, self.means, self.squares = np.zeros((3, problem.n_arms))
        self.t = 1

    def act(self, observation):
        if self.t <= len(self.pulls):
            return self.t - 1
        bonus, variances = (
            math.log(self.t) / self.pulls,
            self.squares / np.maximum(self.pulls - 1, 1),
        )
        return int(np.argmax(self.means + np.sqrt(variances * bonus) + 0.5 * bonus))

    def update(self, arm, reward, pulls):
        self.t += 1
        self.pulls[arm] += 1
        error = reward - self.means[arm]
        self.means[arm] += error / self.pulls[arm]
        self.squares[arm] += error * (reward - self.means[arm])


def standard_normal(rng, n_arms):
    return rng.normal(0, 1, n_arms)


def rows():
    built_in = evaluating(UCB1(), ARMS)
    measure = "UCB1 as a one-line IndexPolicy, over the built-in"
    yield rate_ratio(measure, evaluating(OwnUCB1(), ARMS), built_in, at_least=0.4)
    compiled, plain = evaluating(VarianceUCB(), ARMS), evaluating(PlainVarianceUCB(), ARMS, runs=10)
    yield rate_ratio("VarianceUCB over a plain Python agent", compiled, plain, at_least=100)
    own_prior = evaluating(UCB1(), ARMS, prior=standard_normal)
    yield rate_ratio("a prior function over the built-in prior", own_prior, built_in, at_least=0.7)
    recording = evaluating(UCB1(), ARMS, record=["pulls", "switches", "simple_regret"])
    yield rate_ratio("recording three measures, over none", recording, built_in, at_least=0.8)
    with tempfile.TemporaryDirectory() as folder:
        loops = in_new_process(COUNT_LOOPS, os.environ | {"NUMBA_CACHE_DIR": folder})
        yield Row("loops compiled in a sweep over 2 to 16 arms", loops, at_most=2)
