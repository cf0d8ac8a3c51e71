"""Kolnogorov's minimax risk for two Gaussian arms, beside PPO and UCB."""

from agents.engine.api import sweep
from agents.engine.environment import make
from agents.engine.tuning.search import Search
from agents.engine.tuning.tuned import Tuned
from agents.optimal.minimax import Minimax, minimax_risk
from agents.policies.batch_ucb import BatchUCB
from agents.reproduce.common import GAPS, NOT_PUBLISHED, PEAK_GAP, Effort, Reproduction
from agents.results.sweep import sweep_figure
from agents.results.table import Table, table_of
from agents.rl.loading import Pretrained


def reproduce(effort: Effort) -> Reproduction:
    peak = make("CloseGaussianBandit-v0", gap=PEAK_GAP)
    agents = {
        "batch UCB": BatchUCB(),
        "PPO": Pretrained("ppo"),
        "minimax policy": Minimax(),
        "tuned UCB": Search(Tuned(), peak, effort.seed).run(effort.workers, effort.progress),
    }
    result = sweep(agents, "CloseGaussianBandit-v0", "gap", GAPS, **effort.options(50_000))
    published = {50: "0.65", 100: NOT_PUBLISHED, 200: NOT_PUBLISHED}
    rows = [[str(k), f"{minimax_risk(k):.3f}", value] for k, value in published.items()]
    note = "The published limit for many batches is 0.637. Both figures are quoted second-hand."
    risks = Table(
        "The minimax risk, by backward induction", ["batches", "ours", "published"], rows, [note]
    )
    return Reproduction([risks, table_of(result)], sweep_figure(result, on_screen=False))
