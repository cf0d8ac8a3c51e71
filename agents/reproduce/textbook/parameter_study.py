"""Sutton and Barto, figure 2.6: the parameter study."""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from agents.engine.api import compare
from agents.policies.epsilon_greedy import EpsilonGreedy
from agents.policies.gradient_bandit import GradientBandit
from agents.policies.index_policy import IndexPolicy
from agents.policies.ucb1 import UCB1
from agents.reproduce.common import Effort, Reproduction
from agents.reproduce.textbook.curves import STEPS, TESTBED
from agents.results import plots
from agents.results.result import recorded_mean
from agents.results.statistics import Estimate, divided
from agents.results.table import Table, caption_of

_AXIS = {2.0**power: str(Fraction(2) ** power) for power in range(-7, 3)}


class _Family(NamedTuple):
    make: Callable[[float], IndexPolicy]
    low: float
    high: float


_FAMILIES = {
    "ε-greedy: ε": _Family(lambda x: EpsilonGreedy(epsilon=x), 1 / 128, 1 / 4),
    "gradient: step size": _Family(lambda x: GradientBandit(step_size=x), 1 / 32, 4),
    "UCB: c": _Family(lambda x: UCB1(c=x), 1 / 16, 4),
    "optimistic: Q1": _Family(
        lambda x: EpsilonGreedy(epsilon=0, initial=x, step_size=0.1), 1 / 4, 4
    ),
}


def reproduce(effort: Effort) -> Reproduction:
    figure, (axes,) = plots.new_figure(width=6.8)
    averages: dict[str, dict[float, Estimate]] = {}
    for position, (name, (make, low, high)) in enumerate(_FAMILIES.items()):
        values = [x for x in _AXIS if low <= x <= high]
        agents = {f"{name} = {_AXIS[x]}": make(x) for x in values}
        comparison = compare(agents, TESTBED, record=["reward"], **effort.options(10_000))
        means = [divided(recorded_mean(each, "reward"), STEPS) for each in comparison.values()]
        plots.draw_estimates(axes, values, means, name, position)
        averages[name] = dict(zip(values, means, strict=True))
    axes.set_xscale("log", base=2)
    axes.set_xticks(list(_AXIS), _AXIS.values())
    axes.set(xlabel="each policy's own parameter", ylabel="average reward over 1,000 steps")
    figure.suptitle("Figure 2.6: a parameter study, with 95% bands", fontsize="medium")
    plots.legend_below(figure, axes)
    rows = [[_AXIS[x], *(str(each.get(x, "")) for each in averages.values())] for x in _AXIS]
    notes = [
        "Average reward over 1,000 steps. ± is a 95% interval. All meet the same arms, so the",
        "differences are surer than that. The optimist is greedy from Q1, with a step size of 0.1.",
        "The book prints no values. It says that each curve has a peak, and that UCB seems best.",
    ]
    table = Table(caption_of(comparison), ["parameter", *averages], rows, notes)
    return Reproduction([table], figure)
