"""Reproductions of Liu and Zhao: their bounds on regret and on tails, and UCB1-LT beside DSEE."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.engine.api import compare, evaluate
from agents.engine.environment import core, make
from agents.policies.dsee import DSEE
from agents.policies.ucb1_lt import UCB1LT
from agents.reproduce.common import Effort, Output
from agents.results import plots
from agents.results.result import ranked
from agents.results.statistics import divided, share_curve, within_noise
from agents.results.table import Table
from bandit_gym.bounds import tail_bound, ucb1_lt_regret

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Each family's means, and constants (zeta, u0) that hold for all of its arms.
_FAMILIES: dict[str, tuple[list[float], float, float]] = {
    "exponential": ([1, 0.7, 0.4], 2.0, 0.25),
    "laplace": ([0, 0.5, 1], 8.3, 0.5),
    "poisson": ([1, 2, 3], 14.0, 0.5),
}
_HORIZON = 100_000
_PULLS = 20  # in each sample mean of the lemma
_SAMPLES = 10**6
_DSEE_GAPS = {  # Laplace arms' gaps to the best arm
    "one close arm, three far": [0.5, 2, 2, 2],
    "equal small gaps": [0.5, 0.5],
    "equal large gaps": [2.5, 2.5],
}


def _regret(axes: Axes, family: str, options: dict[str, Any]) -> list[str]:
    means, zeta, u0 = _FAMILIES[family]
    env = make("LightTailedBandit-v0", family=family, means=means, horizon=_HORIZON)
    result = evaluate(UCB1LT(zeta=zeta, u0=u0), env, **options)
    curve = result.regret_curve
    bound = [ucb1_lt_regret(means, int(pulls), zeta, u0) for pulls in curve.pulls]
    plots.band(axes, curve, "UCB1-LT", 0)
    axes.plot(curve.pulls, bound, label="Liu–Zhao bound", **plots.style(1))
    axes.set(title=f"{family}, means {means}", xscale="log", xlabel="pulls T", ylabel="mean regret")
    ratio = max(np.fmax(curve.high, curve.mean) / bound)  # no band while all runs agree
    return [family, f"{zeta:g}, {u0:g}", str(result.estimate), f"{bound[-1]:.0f}", f"{ratio:.2f}"]


def _tails(axes: Axes, family: str, seed: int) -> list[list[str]]:
    means, zeta, u0 = _FAMILIES[family]
    arms = core(make("LightTailedBandit-v0", family=family, means=means)).setting.arms
    arm = max(arms, key=lambda each: each.mean)
    sums = arm.sample(np.random.default_rng(seed), pulls=_PULLS, size=_SAMPLES)
    errors = sums / _PULLS - arm.mean
    epsilons = errors.std() * np.linspace(0.2, 4, 20)
    bound = np.array([tail_bound(epsilon, _PULLS, zeta, u0) for epsilon in epsilons])
    rows = []
    for position, side, sign in ((0, "above", 1), (2, "below", -1)):
        hits = np.array([(sign * errors >= epsilon).sum() for epsilon in epsilons], dtype=float)
        _, share, low, high = share_curve(np.arange(20), hits, _SAMPLES)
        seen = hits > 0
        curve = (epsilons[seen], share[seen], low[seen], high[seen])
        plots.band(axes, curve, f"measured, {side}", position)
        measured = f"{share[9]:.4f} ± {(high[9] - low[9]) / 2:.4f}"
        figures = [f"{epsilons[9]:.2f}", measured, f"{bound[9]:.4f}", f"{max(high / bound):.2f}"]
        rows.append([family, side, *figures])
    axes.plot(epsilons, bound, label="tail bound", **plots.style(1))
    axes.set(title=f"{family}, mean of {_PULLS} pulls", yscale="log")
    axes.set(xlabel="deviation ε", ylabel="chance of a deviation of ε or more")
    return rows


def ucb1_lt_paper(effort: Effort) -> Output:
    figure, panels = plots.new_figure(2, 3, width=4.2)
    regrets, tails = [], []
    for column, family in enumerate(_FAMILIES):
        regrets.append(_regret(panels[column], family, effort.options(1000)))
        tails += _tails(panels[3 + column], family, effort.seed)
    for axes in panels:
        axes.legend(frameon=False)
    notes = [
        "± is a 95% interval. The largest ratio is of its top to the bound, over the whole curve.",
        "The paper proves these bounds and prints no simulated values.",
    ]
    first = ["arms", "zeta, u0", "regret", "Liu–Zhao bound", "largest ratio"]
    second = ["arm", "side", "ε", "frequency", "tail bound", "largest ratio"]
    title = f"Tail bound (Lemma 1): {_SAMPLES:,} means of {_PULLS} pulls of the best arm"
    tables = [
        Table(f"Regret bound (Theorem 1): UCB1-LT after {_HORIZON:,} pulls", first, regrets),
        Table(title, second, tails, notes),
    ]
    return Output(tables, figure)


def dsee_comparison(effort: Effort) -> Output:
    figure, panels = plots.new_figure(1, 3, width=3.6)
    rows = []
    for axes, (name, gaps) in zip(panels, _DSEE_GAPS.items(), strict=True):
        means = [0, *(-gap for gap in gaps)]
        env = make("LightTailedBandit-v0", family="laplace", means=means, horizon=_HORIZON)
        agents = {"UCB1-LT": UCB1LT(), "DSEE": DSEE(gap=min(gaps))}
        comparison = compare(agents, env, **effort.options(200))
        for position, (agent, result) in enumerate(comparison.items()):
            plots.band(axes, result.regret_curve, agent, position)
        axes.set(title=name, xscale="log", xlabel="pulls T", ylabel="mean regret")
        constants = [
            str(divided(each.estimate, math.log(_HORIZON))) for each in comparison.values()
        ]
        tied = within_noise(comparison.difference(*agents))
        rows.append([name, str(gaps), *constants, "neither" if tied else ranked(comparison)[0]])
    plots.side_legend(figure, panels[0])
    notes = [
        "± is a 95% interval. Both use the least constants that their theorems allow, and DSEE is",
        "told the smallest gap. It explores all arms as the closest needs, so far arms cost it.",
        "Past a gap of zeta u0, UCB1-LT's second index costs it more. The paper prints no figures.",
    ]
    header = ["Laplace arms", "gaps", "UCB1-LT", "DSEE", "better"]
    return Output([Table(f"Regret / log T at T = {_HORIZON:,}", header, rows, notes)], figure)
