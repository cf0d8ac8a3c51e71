"""Liu and Zhao's remark that UCB1-LT can have a better constant than DSEE."""

import math

from agents.engine.api import compare
from agents.engine.environment import make
from agents.policies.dsee import DSEE
from agents.policies.ucb1_lt import UCB1LT
from agents.reproduce.common import Effort, Reproduction
from agents.results import plots
from agents.results.result import ranked
from agents.results.statistics import divided, within_noise
from agents.results.table import Table

_HORIZON = 100_000
CASES = {  # Laplace arms' gaps to the best arm
    "one close arm, three far": [0.5, 2, 2, 2],
    "equal small gaps": [0.5, 0.5],
    "equal large gaps": [2.5, 2.5],
}


def reproduce(effort: Effort) -> Reproduction:
    figure, panels = plots.new_figure(1, 3, width=3.6)
    rows = []
    for axes, (name, gaps) in zip(panels, CASES.items(), strict=True):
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
    return Reproduction([Table(f"Regret / log T at T = {_HORIZON:,}", header, rows, notes)], figure)
