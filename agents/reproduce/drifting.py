"""Sutton and Barto, exercise 2.5: sample averages against a constant step size."""

from agents.engine.api import compare
from agents.engine.environment import make
from agents.policies.epsilon_greedy import EpsilonGreedy
from agents.reproduce.common import Effort, Reproduction, final_share
from agents.results.comparison import comparison_figure
from agents.results.table import Table


def reproduce(effort: Effort) -> Reproduction:
    env = make("DriftingBandit-v0", means=[0] * 10, drift=0.01, horizon=10_000)
    agents = {"sample averages": EpsilonGreedy(), "step size 0.1": EpsilonGreedy(step_size=0.1)}
    comparison = compare(agents, env, **effort.options(2000))
    rows = [[name, str(each.estimate), final_share(each)] for name, each in comparison.items()]
    note = "± is a 95% interval. It is an exercise, so the book prints no values."
    title = "Ten arms that start equal and drift by 0.01 a step, with ε = 0.1"
    table = Table(title, ["estimates", "regret", "optimal at step 10,000"], rows, [note])
    return Reproduction([table], comparison_figure(comparison, title, on_screen=False))
