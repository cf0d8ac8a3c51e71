"""Every suitable agent on every default environment, as a Markdown page."""

from agents.engine.api import compare
from agents.engine.environment import Env, core, make
from agents.engine.sweeping import sweep
from agents.reproduce.common import GAPS, Effort
from agents.results.table import table_of
from agents.scoring.suitability import suitable
from bandit_gym.envs import DEFAULT_IDS

_STEPS = 10**7  # for each agent in each table
_INTRODUCTION = """\
# Leaderboard

`make leaderboard` writes this page. It holds every built-in agent that suits each problem, with
default arguments; `ppo` only where it was trained. Several policies have constants that were chosen
for a proof, and would do better tuned.
"""


def _runs(env: Env) -> int:
    return min(100_000, 2 * _STEPS // len(core(env).problem.batch_sizes))


def leaderboard_page(effort: Effort) -> str:
    close, parts = make("CloseGaussianBandit-v0"), [_INTRODUCTION]
    over_gap = sweep(suitable(core(close).problem), close, "gap", GAPS, **effort.options(30_000))
    parts.append(table_of(over_gap).markdown())
    for env in (make("BernoulliBandit-v0", n_arms=2), *map(make, DEFAULT_IDS)):
        comparison = compare(suitable(core(env).problem), env, **effort.options(_runs(env)))
        parts.append(table_of(comparison).markdown())
    return "\n".join(parts)
