"""A reproduction of Duan et al., "RL²", table 1: mean total reward on Bernoulli arms."""

import math
import warnings

from agents.engine.api import compare
from agents.engine.environment import make
from agents.optimal.gittins import Gittins
from agents.policies.random_play import Random
from agents.policies.thompson import Thompson
from agents.reproduce.common import Effort, Output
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
