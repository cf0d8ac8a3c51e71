"""Reproductions with the shipped networks: Duan et al.'s "RL²", and the generalist's bonus."""

import math
import warnings

import numpy as np

from agents.engine.api import compare
from agents.engine.environment import make
from agents.optimal.gittins import Gittins, gaussian_indices
from agents.policies.batch_ucb import BatchUCB
from agents.policies.random_play import Random
from agents.policies.thompson import Thompson
from agents.reproduce.common import Effort, Output
from agents.results import plots
from agents.results.statistics import Estimate, estimate_of
from agents.results.table import Table
from agents.rl.inference import Strider
from agents.rl.loading import GENERALIST, Pretrained
from agents.rl.trained import checkpoint_of
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats, Ints

# Table 1 of "RL²": mean total reward on Bernoulli arms.
COLUMNS = ("Random", "Thompson", "UCB1", "Gittins", "RL²")
PUBLISHED = {  # by (pulls, arms)
    (10, 5): (5.0, 5.7, 6.7, 6.6, 6.7),
    (10, 10): (5.0, 5.5, 6.7, 6.6, 6.7),
    (10, 50): (5.1, 5.2, 6.6, 6.5, 6.8),
    (100, 5): (49.9, 74.7, 78.0, 78.3, 78.7),
    (100, 10): (49.9, 76.7, 82.4, 82.8, 83.5),
    (100, 50): (49.8, 64.5, 84.3, 85.2, 84.9),
    (500, 5): (249.8, 402.0, 405.8, 405.8, 401.6),
    (500, 10): (249.0, 429.5, 437.1, 437.8, 432.5),
    (500, 50): (249.6, 427.2, 457.6, 463.7, 438.9),
}
STDERR = {10: 0.07, 100: 0.45, 500: 2.2}  # our estimate for the paper's 1,000 instances, by pulls

# The exploration bonus.
HORIZON = 1000
PULLS = 5  # the arm's pulls, while the pulls left vary
LEFT = 500  # the pulls left, while the arm's pulls vary
_LAGS = np.linspace(0, 6, 601)  # in the arm's standard errors
_SHOWN = (1, 2, 5, 20, 100, 200, 500, 900)


def rewards(
    agents: dict[str, object], pulls: int, n_arms: int, effort: Effort
) -> dict[str, Estimate]:
    """Return mean total rewards, as the best arm's expected total less the regret."""
    env = make("BernoulliBandit-v0", n_arms=n_arms, horizon=pulls)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*outside its training range")  # the table says so
        comparison = compare(agents, env, **effort.options(2000))
    best_total = pulls * n_arms / (n_arms + 1)
    return {name: estimate_of(best_total - each.regrets) for name, each in comparison.items()}


def rl2_table(effort: Effort) -> Output:
    agents = {"Random": Random(), "Thompson": Thompson(), "Gittins": Gittins(), "PPO": Pretrained()}
    ours = {case: rewards(dict(agents), *case, effort) for case in PUBLISHED}
    checks, leaders = [], []
    for case, published in PUBLISHED.items():
        label, found = [str(size) for size in case], ours[case]
        row = list(label)
        for name, value in zip(COLUMNS[:2], published, strict=False):
            apart = abs(found[name].mean - value) / math.hypot(found[name].stderr, STDERR[case[0]])
            row += [str(found[name]), str(value), f"{apart:.1f}"]
        checks.append(row)
        leaders.append([*label, *map(str, [found["Gittins"], found["PPO"], *published[2:]])])
    figure, panels = plots.new_figure(1, len(STDERR), width=3.6)
    for axes, pulls in zip(panels, STDERR, strict=True):
        cases = [case for case in PUBLISHED if case[0] == pulls]
        x = [str(n_arms) for _, n_arms in cases]
        for position, name in enumerate(("Thompson", "Gittins", "PPO")):
            plots.draw_estimates(
                axes, x, [ours[case][name] for case in cases], f"our {name}", position
            )
        for position, name in enumerate(("Thompson", "Gittins", "RL²")):
            y = [PUBLISHED[case][COLUMNS.index(name)] for case in cases]
            axes.plot(
                x, y, "osD"[position], color=plots.COLOURS[position], label=f"published {name}"
            )
        axes.set(title=f"{pulls} pulls", xlabel="arms", ylabel="mean total reward")
    plots.side_legend(figure, panels[0])
    notes = [
        "± is a 95% interval. The paper tuned its UCB1 and Gittins for each row.",
        "Our PPO has its own weights for 100 pulls and 5 arms; the generalist plays the rest.",
    ]
    sizes, against = ["pulls", "arms"], ["published", "s.e. apart"]
    first = [*sizes, "Random", *against, "Thompson", *against]
    second = [*sizes, "our Gittins", "our PPO", *(f"published {name}" for name in COLUMNS[2:])]
    tables = [
        Table("Policies with nothing to tune", first, checks),
        Table("The leaders", second, leaders, notes),
    ]
    return Output(tables, figure)


def bonuses(pulls: Ints, left: Ints, horizon: int = HORIZON) -> dict[str, Floats]:
    """Return how many of its standard errors an arm may trail by, and still be played.

    There are two Gaussian arms and no prior, and the leader has had all the other pulls.
    """
    leader = horizon - left - pulls
    gittins, errors = gaussian_indices(horizon, 1.0), np.sqrt(pulls / leader)
    learnt = [_learnt(*each, horizon) for each in zip(pulls, leader, strict=True)]
    return {
        "generalist": np.array(learnt),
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
    for axes, by_pulls, most in zip(panels, (True, False), (200, 900), strict=True):
        x = np.union1d(np.geomspace(1, most, 40).astype(int), [n for n in _SHOWN if n <= most])
        if by_pulls:
            label, title = "the arm's pulls", f"{LEFT} of {HORIZON:,} pulls left"
            found = bonuses(x, np.full_like(x, LEFT))
        else:
            label, title = "pulls left", f"The arm has had {PULLS} pulls"
            found = bonuses(np.full_like(x, PULLS), x)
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
