"""Reproductions on two close arms: Kolnogorov and Garbar's batch UCB, and the minimax risk."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from agents.engine.api import evaluate, sweep
from agents.engine.environment import make
from agents.engine.tuning.search import Search
from agents.engine.tuning.tuned import Tuned
from agents.optimal.minimax import Minimax, minimax_risk
from agents.policies.batch_ucb import BatchUCB
from agents.policies.bather import Bather
from agents.reproduce.common import GAPS, LEGEND, NOT_PUBLISHED, PEAK_GAP, Effort, Output
from agents.results import plots
from agents.results.result import regret_of
from agents.results.statistics import divided
from agents.results.sweep import Sweep, draw_sweep, sweep_figure
from agents.results.table import Table, table_of
from agents.rl.loading import Pretrained

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CLOSE = "CloseGaussianBandit-v0"
_A = {"2/15": 2 / 15, "0.2": 0.2, "0.25": 0.25, "1/3": 1 / 3, "0.4": 0.4, "0.5": 0.5}
_COLUMNS = ["worst scaled regret", "at d", "published"]


def _over_gap(agents: dict[str, Any], batches: int, options: dict[str, Any]) -> Sweep:
    return sweep(agents, make(_CLOSE, horizon=100 * batches), "gap", GAPS, **options)


def _worst(result: Sweep, name: str) -> list[str]:
    return [str(result.worst[name].regret), f"{result.worst[name].value:g}"]


def _figure_one(axes: Axes, options: dict[str, Any]) -> Table:
    rows = []
    for position, batches in enumerate((100, 400, 1500)):
        result = _over_gap({"ucb": BatchUCB()}, batches, options | {"runs": 2 * options["runs"]})
        plots.draw_estimates(axes, GAPS, result.curve("ucb"), f"{batches} batches", position)
        rows.append([str(batches), *_worst(result, "ucb"), "about 0.75, at d near 3.5"])
    plots.reference(axes, 0.75, "published peak, 0.75")
    axes.set(title="Figure 1: batch UCB, a = 1/3", xlabel="gap d", ylabel="scaled regret")
    return Table("Figure 1: two Gaussian arms, a = 1/3", ["batches", *_COLUMNS], rows)


def _choice_of_a(axes: Axes, options: dict[str, Any]) -> Table:
    result = _over_gap({name: BatchUCB(a=a) for name, a in _A.items()}, 400, options)
    worst = [result.worst[name].regret for name in _A]
    plots.draw_estimates(axes, list(_A.values()), worst, "400 batches", 0)
    axes.axvline(1 / 3, color="0.4", linestyle=":", linewidth=1, label="the paper's a, 1/3")
    axes.set(title="The choice of a", xlabel="a", ylabel="worst scaled regret, d from 0 to 10")
    published = {"1/3": "about 0.75, close to the best a"}
    rows = [[name, *_worst(result, name), published.get(name, NOT_PUBLISHED)] for name in _A]
    return Table("The worst case as a varies, 400 batches", ["a", *_COLUMNS], rows)


def _bather(axes: Axes, options: dict[str, Any]) -> Table:
    horizon = 50
    unit = math.sqrt(0.25 / horizon)
    means = [[0.5 + d * unit / 2, 0.5 - d * unit / 2] for d in GAPS]
    agents = {"Bather's rule": Bather(), "without its 4: a = 2/15": BatchUCB(a=2 / 15)}
    env = make("BernoulliBandit-v0", horizon=horizon)
    result = sweep(agents, env, "means", means, **options | {"runs": 5 * options["runs"]})
    rows, scale = [], unit * horizon
    for position, (name, published) in enumerate(zip(agents, ["0.72", NOT_PUBLISHED], strict=True)):
        plots.draw_estimates(
            axes, GAPS, [divided(y, scale) for y in result.curve(name)], name, position
        )
        worst = result.worst[name]
        gap = GAPS[means.index(worst.value)]
        rows.append([name, str(divided(worst.regret, scale)), f"{gap:g}", published])
    plots.reference(axes, 0.72, "published peak, 0.72")
    axes.set(title="Bernoulli arms around 0.5, 50 pulls", xlabel="gap d", ylabel="scaled regret")
    return Table("Bather's rule: Bernoulli arms around 0.5, horizon 50", ["rule", *_COLUMNS], rows)


def _wrong_variance(axes: Axes, options: dict[str, Any]) -> Table:
    agents = {
        "true": BatchUCB(),
        "10% low": BatchUCB(variance=0.9),
        "10% high": BatchUCB(variance=1.1),
        "estimated": BatchUCB(variance="estimate"),
    }
    result = _over_gap(agents, 100, options | {"runs": 3 * options["runs"]})
    draw_sweep(result, axes)
    axes.set(title="A wrong variance, 100 batches", xlabel="gap d", ylabel="scaled regret")
    rows = [[name, *_worst(result, name)] for name in agents]
    note = "The paper says that an error of 5 to 10% changes little, and gives no figure."
    return Table("A wrong variance, 100 batches", ["variance", *_COLUMNS[:2]], rows, [note])


def _invariance(options: dict[str, Any]) -> Table:
    cases = [
        (100, 1, 1.0, 0.0),
        (100, 100, 25.0, -40.0),
        (100, 10**6, 0.01, 7.0),
        (5, 100, 1.0, 0.0),
    ]
    rows = []
    for offset, (batches, size, variance, level) in enumerate(cases):
        env = make(
            _CLOSE, gap=3.5, horizon=batches * size, batch_size=size, variance=variance, level=level
        )
        own = {"seed": options["seed"] + offset, "runs": 10 * options["runs"]}
        scaled = regret_of(evaluate(BatchUCB(), env, **options | own), scaled=True)
        rows.append([str(batches), f"{size:,}", f"{variance:g}", f"{level:g}", str(scaled)])
    return Table(
        "Theorem 2.1: at d = 3.5, scaled regret depends only on the number of batches",
        ["batches", "batch size", "variance", "level", "scaled regret"],
        rows,
        ["Each row has its own seed.", LEGEND],
    )


def batch_ucb_paper(effort: Effort) -> Output:
    options = effort.options(10_000)
    figure, panels = plots.new_figure(2, 2)
    parts = (_figure_one, _choice_of_a, _bather, _wrong_variance)
    tables = [part(axes, options) for part, axes in zip(parts, panels, strict=True)]
    for axes in panels:
        axes.legend(frameon=False)
    return Output([*tables, _invariance(options)], figure)


def minimax_comparison(effort: Effort) -> Output:
    peak = make(_CLOSE, gap=PEAK_GAP)
    agents = {
        "batch UCB": BatchUCB(),
        "PPO": Pretrained("ppo"),
        "minimax policy": Minimax(),
        "tuned UCB": Search(Tuned(), peak, effort.seed).run(effort.workers, effort.progress),
    }
    result = sweep(agents, _CLOSE, "gap", GAPS, **effort.options(50_000))
    published = {50: "0.65", 100: NOT_PUBLISHED, 200: NOT_PUBLISHED}
    rows = [[str(k), f"{minimax_risk(k):.3f}", value] for k, value in published.items()]
    note = "The published limit for many batches is 0.637. Both figures are quoted second-hand."
    risks = Table(
        "The minimax risk, by backward induction", ["batches", "ours", "published"], rows, [note]
    )
    return Output([risks, table_of(result)], sweep_figure(result, on_screen=False))
