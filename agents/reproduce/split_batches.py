"""Reproductions with split batches: the cost of few batches, BaSE's grids, and RHO."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.engine.api import compare, evaluate, sweep
from agents.engine.environment import make
from agents.optimal.minimax import minimax_risk
from agents.policies.batch_ucb import BatchUCB
from agents.policies.equal_split import EqualSplit
from agents.policies.rho import RHO
from agents.policies.split_thompson import SplitThompson
from agents.policies.successive_elimination import BaSE
from agents.reproduce.common import GAPS, Effort, Output
from agents.results import plots
from agents.results.result import recorded_mean
from agents.results.statistics import Estimate
from agents.results.table import Table
from bandit_gym.core.problem import GRIDS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BATCHES = (2, 3, 4, 5, 10, 20, 50)
_HORIZON = 30_000  # which each of those divides
_LIMIT = 0.637  # Kolnogorov's minimax risk for many batches, quoted second-hand
_MOST_ON_A_MINIMAX_GRID = 10  # its batches shrink so fast that twenty would leave one empty
_POLICIES: dict[str, tuple[type[Any], dict[str, Any]]] = {
    "batch UCB, one arm a batch": (BatchUCB, {}),
    "split Thompson": (SplitThompson, {"split": True}),
    "BaSE": (BaSE, {"split": True}),
    "BaSE, minimax grid": (BaSE, {"split": True, "grid": "minimax"}),
}
RHO_PROBLEM = {"n_arms": 10, "prior": {"alpha": 100, "beta": 100}, "horizon": 1000, "batches": 10}
_RHO_PUBLISHED = {"equal split": 0.02315, "split Thompson": 0.01835, "RHO": 0.01663}
_RHO_STDERR = 0.0002  # our estimate for each of those


def _worst_case(agent: Any, options: dict[str, Any], **steps: Any) -> Estimate:
    env = make("CloseGaussianBandit-v0", horizon=_HORIZON, **steps)
    return sweep({"": agent}, env, "gap", GAPS[1:], **options).worst[""].regret


def best_first_share() -> tuple[float, float]:
    """Return the share to split equally before committing, and its worst scaled regret."""
    from scipy.optimize import minimize_scalar
    from scipy.special import ndtr

    gaps = np.linspace(0, GAPS[-1], 10_001)

    def worst(share: float) -> float:
        return float((gaps * (share / 2 + (1 - share) * ndtr(-gaps * share**0.5 / 2))).max())

    best = minimize_scalar(worst, bounds=(0, 1))
    return float(best.x), float(best.fun)


def _regret_by_batches(axes: Axes, options: dict[str, Any]) -> Table:
    cells = {count: [str(count), f"{minimax_risk(count):.3f}"] for count in BATCHES}
    for position, (name, (kind, steps)) in enumerate(_POLICIES.items()):
        most = _MOST_ON_A_MINIMAX_GRID if "grid" in steps else BATCHES[-1]
        counts = [count for count in BATCHES if count <= most]
        worst = {count: _worst_case(kind(), options, batches=count, **steps) for count in counts}
        plots.draw_estimates(axes, counts, list(worst.values()), name, position)
        for count, row in cells.items():
            row.append(format(worst.get(count, "")))
    floors = [minimax_risk(count) for count in BATCHES]
    axes.plot(BATCHES, floors, "k.", label="floor for one arm a batch")
    plots.reference(axes, _LIMIT, f"floor for any policy, {_LIMIT}")
    axes.set(title="Two close arms", xlabel="batches", ylabel="worst scaled regret, d up to 10")
    axes.set(xscale="log", yscale="log")
    plots.plain_ticks(axes.xaxis, BATCHES[0], BATCHES[-1])
    plots.plain_ticks(axes.yaxis, *axes.get_ylim())
    notes = [
        "± is a 95% interval. No policy is tuned, and batches are equal unless a grid is named.",
        f"A split can pass under the floor for one arm a batch, but not under its limit, {_LIMIT}.",
    ]
    title = "The price of few batches: worst scaled regret on two close arms, over gaps up to 10"
    return Table(title, ["batches", "floor, one arm a batch", *_POLICIES], [*cells.values()], notes)


def _two_batches(options: dict[str, Any]) -> Table:
    share, exact = best_first_share()
    first = round(share * _HORIZON)
    simulated = _worst_case(BaSE(), options, batch_size=[first, _HORIZON - first], split=True)
    return Table(
        "Two batches at their best: split the first equally, and give the second to its leader",
        ["share in the first", "worst scaled regret, exact", "simulated"],
        [[f"{share:.4f}", f"{exact:.4f}", format(simulated)]],
    )


def _grids(axes: Axes, options: dict[str, Any]) -> Table:
    counts, arms = range(2, 8), {"means": [0.6, 0.5, 0.5], "horizon": 50_000, "split": True}
    rows = [[str(count)] for count in counts]
    for position, grid in enumerate(GRIDS):
        envs = (make("GaussianBandit-v0", batches=count, grid=grid, **arms) for count in counts)
        regrets = [evaluate(BaSE(), env, **options).estimate for env in envs]
        plots.draw_estimates(axes, counts, regrets, f"{grid} grid", position)
        for row, regret in zip(rows, regrets, strict=True):
            row.append(format(regret))
    axes.set(title="BaSE on means 0.6, 0.5 and 0.5", xlabel="batches", ylabel="regret")
    plots.scale_regret_axis(axes, None)
    note = "Gao, Han, Ren and Zhou's problem. They publish plots, from code with other constants."
    title = "BaSE's regret on its three grids: means 0.6, 0.5 and 0.5, and 50,000 pulls"
    return Table(title, ["batches", *GRIDS], rows, [note])


def few_batches(effort: Effort) -> Output:
    figure, (left, right) = plots.new_figure(1, 2)
    options, cheap = effort.options(10_000), effort.options(100_000)
    tables = [_regret_by_batches(left, options), _two_batches(cheap), _grids(right, cheap)]
    left.legend(frameon=False, fontsize="small")
    right.legend(frameon=False, fontsize="small")
    return Output(tables, figure)


def rho_comparison(effort: Effort) -> Output:
    agents = dict(zip(_RHO_PUBLISHED, [EqualSplit(), SplitThompson(), RHO()], strict=True))
    env = make("BernoulliBandit-v0", split=True, **RHO_PROBLEM)
    comparison = compare(agents, env, record=["simple_regret"], **effort.options(50_000))
    ours = {name: recorded_mean(result, "simple_regret") for name, result in comparison.items()}
    rows = []
    for name, value in _RHO_PUBLISHED.items():
        apart = abs(ours[name].mean - value) / math.hypot(ours[name].stderr, _RHO_STDERR)
        regret = comparison[name].estimate
        rows.append([name, format(ours[name]), str(value), f"{apart:.1f}", format(regret)])
    figure, (axes,) = plots.new_figure()
    means = [each.mean for each in ours.values()]
    errors = [each.interval[1] - each.mean for each in ours.values()]
    axes.bar(list(ours), means, 0.55, yerr=errors, color=plots.colour(5), label="ours")
    axes.plot(list(_RHO_PUBLISHED.values()), "D", color=plots.colour(1), label="published")
    axes.set(title="Ten Bernoulli arms, 10 batches of 100", ylabel="simple regret")
    axes.legend(frameon=False)
    notes = [
        "± is a 95% interval. The published values are from the first author's results file.",
        "Its batch size is inferred, and its Thompson draws an arm for each pull.",
    ]
    header = ["policy", "simple regret", "published", "s.e. apart", "regret"]
    title = "Ten Bernoulli arms from Beta(100, 100), in 10 batches of 100"
    return Output([Table(title, header, rows, notes)], figure)
