"""The price of few batches on two close arms, and BaSE on the three grids of Gao et al."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from agents.engine.api import evaluate, sweep
from agents.engine.environment import make
from agents.optimal.minimax import minimax_risk
from agents.policies.batch_ucb import BatchUCB
from agents.policies.split_thompson import SplitThompson
from agents.policies.successive_elimination import BaSE
from agents.reproduce.common import GAPS, Effort, Reproduction
from agents.results import plots
from agents.results.statistics import Estimate
from agents.results.table import Table
from bandit_gym.core.problem import GRIDS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BATCHES = (2, 3, 4, 5, 10, 20, 50)
_HORIZON = 30_000  # which each of those divides
_LIMIT = 0.637  # Kolnogorov's minimax risk for many batches, quoted second-hand
_MOST_ON_A_MINIMAX_GRID = 10  # its batches shrink so fast that twenty would leave one empty
_PLAYERS: dict[str, tuple[type[Any], dict[str, Any]]] = {
    "batch UCB, one arm a batch": (BatchUCB, {}),
    "split Thompson": (SplitThompson, {"split": True}),
    "BaSE": (BaSE, {"split": True}),
    "BaSE, minimax grid": (BaSE, {"split": True, "grid": "minimax"}),
}


def worst_case(agent: Any, options: dict[str, Any], **steps: Any) -> Estimate:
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


def _price(axes: Axes, options: dict[str, Any]) -> Table:
    cells = {count: [str(count), f"{minimax_risk(count):.3f}"] for count in BATCHES}
    for position, (name, (kind, steps)) in enumerate(_PLAYERS.items()):
        most = _MOST_ON_A_MINIMAX_GRID if "grid" in steps else BATCHES[-1]
        counts = [count for count in BATCHES if count <= most]
        worst = {count: worst_case(kind(), options, batches=count, **steps) for count in counts}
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
    return Table(title, ["batches", "floor, one arm a batch", *_PLAYERS], [*cells.values()], notes)


def _two_batches(options: dict[str, Any]) -> Table:
    share, exact = best_first_share()
    first = round(share * _HORIZON)
    simulated = worst_case(BaSE(), options, batch_size=[first, _HORIZON - first], split=True)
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


def reproduce(effort: Effort) -> Reproduction:
    figure, (left, right) = plots.new_figure(1, 2)
    options, cheap = effort.options(10_000), effort.options(100_000)
    tables = [_price(left, options), _two_batches(cheap), _grids(right, cheap)]
    left.legend(frameon=False, fontsize="small")
    right.legend(frameon=False, fontsize="small")
    return Reproduction(tables, figure)
