"""Sutton and Barto, figure 2.3: optimistic starting values."""

import numpy as np

from agents.engine.api import compare
from agents.policies.epsilon_greedy import EpsilonGreedy
from agents.reproduce.common import Effort, Reproduction, at_step
from agents.reproduce.textbook.curves import OPTIMAL, RUNS, STEPS, TESTBED, with_close_up
from agents.results.result import Result
from agents.results.statistics import Curve, share_curve
from agents.results.table import Table, caption_of

_SHOWN = (10, 11, 12, 100, STEPS)


def _optimal_at_every_step(result: Result) -> Curve:
    """A result's own curve skips steps, and with them some of the spikes."""
    hits = result.records["actions"] == result.records["means"].argmax(axis=1, keepdims=True)
    return share_curve(np.arange(1, STEPS + 1), hits.sum(axis=0), len(hits))


def reproduce(effort: Effort) -> Reproduction:
    agents = {
        "optimistic: Q1 = 5, ε = 0": EpsilonGreedy(epsilon=0, initial=5, step_size=0.1),
        "realistic: Q1 = 0, ε = 0.1": EpsilonGreedy(epsilon=0.1, initial=0, step_size=0.1),
    }
    comparison = compare(agents, TESTBED, record=["means", "actions"], **effort.options(RUNS))
    curves = {name: _optimal_at_every_step(result) for name, result in comparison.items()}
    rows = [[name, *(at_step(curves[name], step, ".1%") for step in _SHOWN)] for name in curves]
    header = ["optimal action", *(f"step {step}" for step in _SHOWN)]
    notes = [
        "± is a 95% interval. Q1 is each arm's first estimate, and the step size is 0.1.",
        "The book prints no values. It says that the optimist starts worse and ends better.",
    ]
    figure = with_close_up("Figure 2.3: optimistic starting values", OPTIMAL, curves)
    return Reproduction([Table(caption_of(comparison), header, rows, notes)], figure)
