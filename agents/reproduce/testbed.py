"""Sutton and Barto, chapter 2: the ten-armed testbed."""

from agents.engine.api import compare
from agents.policies.epsilon_greedy import EpsilonGreedy
from agents.policies.thompson import Thompson
from agents.policies.ucb1 import UCB1
from agents.reproduce.common import LEGEND, NOT_PUBLISHED, Effort, Reproduction, final_share
from agents.results.comparison import comparison_figure
from agents.results.table import Table, caption_of

# What the book's text states. Its other values are only drawn, in figures 2.2 and 2.4.
PUBLISHED = {"greedy": "about one third", "ε = 0.1": "never above 91%"}


def reproduce(effort: Effort) -> Reproduction:
    agents = {
        "greedy": EpsilonGreedy(epsilon=0),
        "ε = 0.01": EpsilonGreedy(epsilon=0.01),
        "ε = 0.1": EpsilonGreedy(epsilon=0.1),
        "UCB, c = 2": UCB1(c=2),
        "Thompson": Thompson(),
    }
    comparison = compare(agents, "GaussianBandit-v0", **effort.options(10_000))
    rows = [
        [name, str(result.estimate), final_share(result), PUBLISHED.get(name, NOT_PUBLISHED)]
        for name, result in comparison.items()
    ]
    figure = comparison_figure(comparison, "The ten-armed testbed", on_screen=False)
    header = ["policy", "regret", "optimal at step 1000", "published"]
    return Reproduction([Table(caption_of(comparison), header, rows, [LEGEND])], figure)
