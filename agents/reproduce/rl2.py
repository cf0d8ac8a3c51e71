"""Duan et al., "RL²", table 1: mean total reward on Bernoulli arms."""

import math
import warnings

from agents.engine.api import compare
from agents.engine.environment import make
from agents.optimal.gittins import Gittins
from agents.policies.random_play import Random
from agents.policies.thompson import Thompson
from agents.reproduce.common import Effort, Reproduction
from agents.results import plots
from agents.results.statistics import Estimate, estimate_of
from agents.results.table import Table
from agents.rl.loading import Pretrained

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


def best_total(pulls: int, n_arms: int) -> float:
    return pulls * n_arms / (n_arms + 1)


def rewards(
    agents: dict[str, object], pulls: int, n_arms: int, effort: Effort
) -> dict[str, Estimate]:
    """Return mean total rewards, as the best arm's expected total less the regret."""
    env = make("BernoulliBandit-v0", n_arms=n_arms, horizon=pulls)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*outside its training range")  # the table says so
        comparison = compare(agents, env, **effort.options(2000))
    return {
        name: estimate_of(best_total(pulls, n_arms) - each.regrets)
        for name, each in comparison.items()
    }


def errors_apart(ours: Estimate, published: float, pulls: int) -> float:
    return abs(ours.mean - published) / math.hypot(ours.stderr, STDERR[pulls])


def reproduce(effort: Effort) -> Reproduction:
    agents = {"Random": Random(), "Thompson": Thompson(), "Gittins": Gittins(), "PPO": Pretrained()}
    ours = {case: rewards(dict(agents), *case, effort) for case in PUBLISHED}
    checks, leaders = [], []
    for case, published in PUBLISHED.items():
        label, row = [str(size) for size in case], []
        for name, value in zip(COLUMNS[:2], published, strict=False):
            row += [
                str(ours[case][name]),
                str(value),
                f"{errors_apart(ours[case][name], value, case[0]):.1f}",
            ]
        checks.append(label + row)
        leaders.append(
            [*label, str(ours[case]["Gittins"]), str(ours[case]["PPO"]), *map(str, published[2:])]
        )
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
    first = [
        "pulls",
        "arms",
        "Random",
        "published",
        "s.e. apart",
        "Thompson",
        "published",
        "s.e. apart",
    ]
    second = [
        "pulls",
        "arms",
        "our Gittins",
        "our PPO",
        *(f"published {name}" for name in COLUMNS[2:]),
    ]
    tables = [
        Table("Policies with nothing to tune", first, checks),
        Table("The leaders", second, leaders, notes),
    ]
    return Reproduction(tables, figure)
