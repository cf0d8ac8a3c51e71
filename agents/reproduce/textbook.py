"""Reproductions of chapter 2 of Sutton and Barto, "Reinforcement Learning", second edition."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from agents.engine.api import compare
from agents.engine.environment import make
from agents.policies.epsilon_greedy import EpsilonGreedy
from agents.policies.gradient_bandit import GradientBandit
from agents.policies.index_policy import IndexPolicy
from agents.policies.thompson import Thompson
from agents.policies.ucb1 import UCB1
from agents.reproduce.common import LEGEND, NOT_PUBLISHED, Effort, Output
from agents.results import plots
from agents.results.comparison import comparison_figure
from agents.results.result import Result, recorded_mean
from agents.results.statistics import Curve, Estimate, divided, share_curve, t_curve
from agents.results.table import Table, caption_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TESTBED = "GaussianBandit-v0"
STEPS = 1000
RUNS = 2000
REWARD = "average reward"
OPTIMAL = "optimal action"
_EARLY = 40  # steps

Curves = Mapping[str, Curve]
# What the book's text states. Its other values are only drawn, in figures 2.2 and 2.4.
_PUBLISHED_OPTIMAL = {"greedy": "about one third", "ε = 0.1": "never above 91%"}
_PUBLISHED_REWARD = {"greedy": "about 1"}
_ALPHA = "\N{GREEK SMALL LETTER ALPHA}"
_AXIS = {2.0**power: str(Fraction(2) ** power) for power in range(-7, 3)}
# How to make each policy of figure 2.6, and its least and largest parameter.
_FAMILIES: dict[str, tuple[Callable[[float], IndexPolicy], float, float]] = {
    "ε-greedy: ε": (lambda x: EpsilonGreedy(epsilon=x), 1 / 128, 1 / 4),
    "gradient: step size": (lambda x: GradientBandit(step_size=x), 1 / 32, 4),
    "UCB: c": (lambda x: UCB1(c=x), 1 / 16, 4),
    "optimistic: Q1": (lambda x: EpsilonGreedy(epsilon=0, initial=x, step_size=0.1), 1 / 4, 4),
}


def _learning_figure(title: str, *panels: tuple[str, Curves]) -> Figure:
    """Draw each panel's curves against the step. A panel measures `REWARD` or `OPTIMAL`."""
    figure, frames = plots.new_figure(1, len(panels), width=4.4 if len(panels) > 1 else 6.4)
    for axes, (measure, curves) in zip(frames, panels, strict=True):
        for position, (name, curve) in enumerate(curves.items()):
            plots.band(axes, curve, name, position)
            if len(curve.pulls) == STEPS:  # dashes would blur a line that jumps at every step
                axes.lines[-1].set(linestyle="-", linewidth=0.8)
        axes.set(xlabel="step", ylabel=measure)
        if measure == OPTIMAL:
            axes.set_ylim(0, 1)
            axes.yaxis.set_major_formatter("{x:.0%}")
    figure.suptitle(f"{title}, with 95% bands", fontsize="medium")
    add_legend = plots.legend_below if len(panels) > 1 else plots.side_legend
    add_legend(figure, frames[-1])
    return figure


def _with_close_up(title: str, measure: str, curves: Curves) -> Figure:
    """Draw curves that hold every step, beside their first steps."""
    early = {name: Curve._make(part[:_EARLY] for part in each) for name, each in curves.items()}
    figure = _learning_figure(title, (measure, curves), (measure, early))
    whole, close_up = figure.axes
    whole.set_title("the whole run", fontsize="medium")
    close_up.set_title(f"its first {_EARLY} steps", fontsize="medium")
    close_up.set(xticks=[1, 11, 21, 31], ylim=whole.get_ylim())
    return figure


def _at_step(curve: Curve, step: int, spec: str) -> str:
    """Return a curve's mean ± half its band, each formatted by `spec`."""
    at = curve.pulls.tolist().index(step)
    mean, margin = format(curve.mean[at], spec), (curve.high[at] - curve.low[at]) / 2
    return mean if np.isnan(margin) else f"{mean} ± {margin:{spec}}"


def _final_share(result: Result) -> str:
    return _at_step(result.optimal_curve, result.problem.horizon, ".1%")


def _at_steps(
    measure: str, curves: Curves, steps: tuple[int, ...], spec: str
) -> tuple[list[str], list[list[str]]]:
    """Return the header and the rows of a table of each curve's values at these steps."""
    rows = [[name, *(_at_step(curves[name], step, spec) for step in steps)] for name in curves]
    return [measure, *(f"step {step}" for step in steps)], rows


def testbed(effort: Effort) -> Output:
    agents = {
        "greedy": EpsilonGreedy(epsilon=0),
        "ε = 0.01": EpsilonGreedy(epsilon=0.01),
        "ε = 0.1": EpsilonGreedy(epsilon=0.1),
        "UCB, c = 2": UCB1(c=2),
        "Thompson": Thompson(),
    }
    comparison = compare(agents, TESTBED, **effort.options(10_000))
    rows = [
        [name, str(each.estimate), _final_share(each), _PUBLISHED_OPTIMAL.get(name, NOT_PUBLISHED)]
        for name, each in comparison.items()
    ]
    figure = comparison_figure(comparison, "The ten-armed testbed", on_screen=False)
    header = ["policy", "regret", "optimal at step 1000", "published"]
    return Output([Table(caption_of(comparison), header, rows, [LEGEND])], figure)


def exercise_2_5(effort: Effort) -> Output:
    env = make("DriftingBandit-v0", means=[0] * 10, drift=0.01, horizon=10_000)
    agents = {"sample averages": EpsilonGreedy(), "step size 0.1": EpsilonGreedy(step_size=0.1)}
    comparison = compare(agents, env, **effort.options(2000))
    rows = [[name, str(each.estimate), _final_share(each)] for name, each in comparison.items()]
    note = "± is a 95% interval. It is an exercise, so the book prints no values."
    title = "Ten arms that start equal and drift by 0.01 a step, with ε = 0.1"
    table = Table(title, ["estimates", "regret", "optimal at step 10,000"], rows, [note])
    return Output([table], comparison_figure(comparison, title, on_screen=False))


def figure_2_2(effort: Effort) -> Output:
    agents = {
        f"ε = {each}" if each else "greedy": EpsilonGreedy(epsilon=each) for each in (0.1, 0.01, 0)
    }
    comparison = compare(agents, TESTBED, **effort.options(RUNS))
    rewards = {name: each.reward_curve for name, each in comparison.items() if each.reward_curve}
    optimal = {name: each.optimal_curve for name, each in comparison.items()}
    rows = [
        [
            name,
            _at_step(rewards[name], STEPS, ".3f"),
            _PUBLISHED_REWARD.get(name, NOT_PUBLISHED),
            _final_share(result),
            _PUBLISHED_OPTIMAL.get(name, NOT_PUBLISHED),
        ]
        for name, result in comparison.items()
    ]
    header = ["policy", "reward at step 1000", "published", "optimal at step 1000", "published"]
    notes = [LEGEND, "A step's reward is the true mean of the arm that was pulled."]
    title = "Figure 2.2: ε-greedy on the ten-armed testbed"
    figure = _learning_figure(title, (REWARD, rewards), (OPTIMAL, optimal))
    return Output([Table(caption_of(comparison), header, rows, notes)], figure)


def _optimal_at_every_step(result: Result) -> Curve:
    """Return the share of optimal actions at every step. A result's own curve skips some spikes."""
    hits = result.records["actions"] == result.records["means"].argmax(axis=1, keepdims=True)
    return share_curve(np.arange(1, STEPS + 1), hits.sum(axis=0), len(hits))


def figure_2_3(effort: Effort) -> Output:
    agents = {
        "optimistic: Q1 = 5, ε = 0": EpsilonGreedy(epsilon=0, initial=5, step_size=0.1),
        "realistic: Q1 = 0, ε = 0.1": EpsilonGreedy(epsilon=0.1, initial=0, step_size=0.1),
    }
    comparison = compare(agents, TESTBED, record=["means", "actions"], **effort.options(RUNS))
    curves = {name: _optimal_at_every_step(result) for name, result in comparison.items()}
    header, rows = _at_steps(OPTIMAL, curves, (10, 11, 12, 100, STEPS), ".1%")
    notes = [
        "± is a 95% interval. Q1 is each arm's first estimate, and the step size is 0.1.",
        "The book prints no values. It says that the optimist starts worse and ends better.",
    ]
    figure = _with_close_up("Figure 2.3: optimistic starting values", OPTIMAL, curves)
    return Output([Table(caption_of(comparison), header, rows, notes)], figure)


def _reward_at_every_step(result: Result) -> Curve:
    paid = result.records["rewards"]
    return t_curve(np.arange(1, STEPS + 1), paid.sum(axis=0), (paid**2).sum(axis=0), len(paid))


def figure_2_4(effort: Effort) -> Output:
    agents = {"UCB, c = 2": UCB1(c=2), "ε-greedy, ε = 0.1": EpsilonGreedy(epsilon=0.1)}
    comparison = compare(agents, TESTBED, record=["rewards"], **effort.options(RUNS))
    curves = {name: _reward_at_every_step(result) for name, result in comparison.items()}
    header, rows = _at_steps(REWARD, curves, (10, 11, 12, 15, STEPS), "z.3f")
    notes = [
        "± is a 95% interval. The book prints no values.",
        "It says that UCB spikes at step 11, and generally leads but for the first ten steps.",
    ]
    figure = _with_close_up("Figure 2.4: UCB on the ten-armed testbed", REWARD, curves)
    return Output([Table(caption_of(comparison), header, rows, notes)], figure)


def figure_2_5(effort: Effort) -> Output:
    agents = {
        f"{_ALPHA} = {step_size}, {words}": GradientBandit(step_size=step_size, baseline=baseline)
        for baseline, words in [(True, "with baseline"), (False, "no baseline")]
        for step_size in (0.1, 0.4)
    }
    env = make(TESTBED, prior={"mean": 4, "std": 1})
    comparison = compare(agents, env, **effort.options(RUNS))
    rows = [[name, _final_share(each), str(each.estimate)] for name, each in comparison.items()]
    notes = [
        f"± is a 95% interval, and {_ALPHA} is the step size. The book prints no values.",
        "The baseline is that of its formula. For its figure, it also counted the current reward.",
    ]
    curves = {name: result.optimal_curve for name, result in comparison.items()}
    title = "Figure 2.5: the gradient bandit on means near +4"
    table = Table(caption_of(comparison), ["policy", "optimal at step 1000", "regret"], rows, notes)
    return Output([table], _learning_figure(title, (OPTIMAL, curves)))


def figure_2_6(effort: Effort) -> Output:
    figure, (axes,) = plots.new_figure(width=6.8)
    averages: dict[str, dict[float, Estimate]] = {}
    for position, (name, (policy, low, high)) in enumerate(_FAMILIES.items()):
        values = [x for x in _AXIS if low <= x <= high]
        agents = {f"{name} = {_AXIS[x]}": policy(x) for x in values}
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
    return Output([table], figure)
