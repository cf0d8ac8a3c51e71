"""The exploration bonus that the generalist learnt, beside batch UCB's and the Gittins index's."""

import numpy as np

from agents.optimal.gittins_tables import gaussian_indices
from agents.policies.batch_ucb import BatchUCB
from agents.reproduce.common import Effort, Output
from agents.results import plots
from agents.results.table import Table
from agents.rl.inference import Strider
from agents.rl.loading import GENERALIST, Pretrained
from agents.rl.trained import checkpoint_of
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats, Ints

HORIZON = 1000
PULLS = 5  # the arm's pulls, while the pulls left vary
LEFT = 500  # the pulls left, while the arm's pulls vary
_LAGS = np.linspace(0, 6, 601)  # in the arm's standard errors
_SHOWN = (1, 2, 5, 20, 100, 200, 500, 900)


def bonuses(pulls: Ints, left: Ints, horizon: int = HORIZON) -> dict[str, Floats]:
    """Return how many of its standard errors an arm may trail by, and still be played.

    There are two Gaussian arms and no prior, and the leader has had all the other pulls.
    """
    leader = horizon - left - pulls
    gittins, errors = gaussian_indices(horizon, 1.0), np.sqrt(pulls / leader)
    return {
        "generalist": np.array(
            [_learnt(*each, horizon) for each in zip(pulls, leader, strict=True)]
        ),
        "Gittins": gittins[pulls - 1, left] - gittins[leader - 1, left] * errors,
        "batch UCB": BatchUCB().a * (2 + 1) * (1 - errors),  # its random term has a mean of 1
    }


def _learnt(pulls: int, leader: int, horizon: int) -> float:
    problem = Problem(2, horizon, (1,) * horizon, family="gaussian", variance=1.0)
    strider = Strider(checkpoint_of(Pretrained(GENERALIST), problem), problem)
    totals = np.stack([-_LAGS * np.sqrt(pulls), 0 * _LAGS], axis=1)
    counts, steps = np.tile([pulls, leader], (len(_LAGS), 1)), np.full(len(_LAGS), pulls + leader)
    played = strider.scores(counts, totals, steps).argmax(axis=1) == 0
    return float(_LAGS[played].max(initial=0))


def learnt_bonus(effort: Effort) -> Output:
    figure, panels = plots.new_figure(1, 2, width=4.4)
    tables = []
    for axes, label, most in zip(
        panels, ("the arm's pulls", "pulls left"), (200, 900), strict=True
    ):
        x = np.union1d(np.geomspace(1, most, 40).astype(int), [n for n in _SHOWN if n <= most])
        by_pulls = axes is panels[0]
        found = bonuses(x, 0 * x + LEFT) if by_pulls else bonuses(0 * x + PULLS, x)
        title = (
            f"{LEFT} of {HORIZON:,} pulls left" if by_pulls else f"The arm has had {PULLS} pulls"
        )
        for position, (name, values) in enumerate(found.items()):
            axes.plot(x, values, label=name, **plots.style(position))
        axes.set(xscale="log", xlabel=label, title=title, ylim=(0, 3.5))
        plots.plain_ticks(axes.xaxis, 1, most)
        rows = [
            [str(x[at]), *(f"{values[at]:z.2f}" for values in found.values())]
            for at in np.flatnonzero(np.isin(x, _SHOWN))
        ]
        tables.append(Table(f"The bonus in standard errors. {title}", [label, *found], rows))
    panels[0].set_ylabel("bonus, in the arm's standard errors")
    plots.side_legend(figure, panels[0])
    return Output(tables, figure)
