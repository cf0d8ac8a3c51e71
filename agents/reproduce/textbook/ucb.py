"""Sutton and Barto, figure 2.4: UCB against ε-greedy, with the spike at step 11."""

import numpy as np

from agents.engine.api import compare
from agents.policies.epsilon_greedy import EpsilonGreedy
from agents.policies.ucb1 import UCB1
from agents.reproduce.common import Effort, Reproduction, at_step
from agents.reproduce.textbook.curves import REWARD, RUNS, STEPS, TESTBED, with_close_up
from agents.results.result import Result
from agents.results.statistics import Curve, t_curve
from agents.results.table import Table, caption_of

_SHOWN = (10, 11, 12, 15, STEPS)


def _reward_at_every_step(result: Result) -> Curve:
    paid = result.records["rewards"]
    return t_curve(np.arange(1, STEPS + 1), paid.sum(axis=0), (paid**2).sum(axis=0), len(paid))


def reproduce(effort: Effort) -> Reproduction:
    agents = {"UCB, c = 2": UCB1(c=2), "ε-greedy, ε = 0.1": EpsilonGreedy(epsilon=0.1)}
    comparison = compare(agents, TESTBED, record=["rewards"], **effort.options(RUNS))
    curves = {name: _reward_at_every_step(result) for name, result in comparison.items()}
    rows = [[name, *(at_step(curves[name], step, "z.3f") for step in _SHOWN)] for name in curves]
    header = [REWARD, *(f"step {step}" for step in _SHOWN)]
    notes = [
        "± is a 95% interval. The book prints no values.",
        "It says that UCB spikes at step 11, and generally leads but for the first ten steps.",
    ]
    figure = with_close_up("Figure 2.4: UCB on the ten-armed testbed", REWARD, curves)
    return Reproduction([Table(caption_of(comparison), header, rows, notes)], figure)
