"""Writes the leaderboard: every built-in agent on the suite and on each default environment."""

import operator
from collections.abc import Iterable
from functools import partial
from typing import Any
from urllib.parse import quote

from agents.engine.api import compare, sweep
from agents.engine.environment import Env, core, make
from agents.engine.tuning.search import Search
from agents.engine.tuning.tuned import Tuned
from agents.engine.workers import check_workers, in_parallel
from agents.policies.base import BUILT_IN, UnsuitableError
from agents.policies.batch_ucb import BatchUCB
from agents.policies.index_policy import prepared
from agents.policies.ucb1_lt import UCB1LT
from agents.progress import progress_bar
from agents.reproduce.common import GAPS, PEAK_GAP, Effort
from agents.results.scorecard import Scorecard, problem_table
from agents.results.table import Table, table_of
from agents.rl.online import Online
from agents.rl.trained import TrainedAgent, fitted
from agents.scoring.api import benchmark
from agents.specs import TUNED, TUNED_UCB, only_splits
from bandit_gym import Problem
from bandit_gym.envs import DEFAULT_IDS

_STEPS = 10**7  # for each agent in each table
_BY_PROBLEM = ("generalist", "ppo", "gittins", "batch-ucb", "thompson")
_INTRODUCTION = """\
# Leaderboard

`make leaderboard` writes this page. It starts with the scorecard of every built-in agent but
`online`, which would take hours, and those that only split batches. Each later table holds those
that suit one problem, beside tuned UCB, and `ppo` only where it plays its own weights. An untuned
agent has its default constants, which were often chosen for a proof. The networks' figures move
within their noise from one kind of processor to another.
"""


def suits(agent: Any, problem: Problem) -> bool:
    """Return whether a built-in agent plays the problem; for `ppo`, with its own weights."""
    if only_splits(type(agent)) and not problem.split:
        return False
    try:
        if isinstance(agent, TrainedAgent):
            return fitted(agent, problem)[1] is None
        if not isinstance(agent, Online):
            prepared(agent, problem)
    except UnsuitableError:
        return False
    return True


def suitable(problem: Problem) -> dict[str, Any]:
    """Return each built-in agent that suits the problem with its default arguments, by name."""
    agents = {name: kind() for name, kind in sorted(BUILT_IN.items())}
    return {name: agent for name, agent in agents.items() if suits(agent, problem)}


def leaderboard_page(effort: Effort, picture: str | None) -> tuple[str, Scorecard]:
    """Return the page and its scorecard. `picture` is the link to the scorecard's figure."""
    envs = [make("BernoulliBandit-v0", n_arms=2), *map(make, DEFAULT_IDS)]
    sections = [_scorecard, _worst_cases, *(partial(_ranking, env) for env in envs)]
    # Each section has a process of its own, so that compiling is shared out too.
    alone = effort._replace(workers=1, progress=False)
    done = []
    calls = [(each, alone) for each in sections]
    with progress_bar("Playing", len(sections), shown=effort.progress) as advance:
        for section in in_parallel(operator.call, calls, check_workers(effort.workers)):
            done.append(section)
            advance(1)
    card, *tables = done
    parts = [_INTRODUCTION, _with_constants(table_of(card))]
    if picture is not None:
        parts.append(f"![Each agent's ratio on each problem]({quote(picture)})\n")
    parts.append(problem_table(card, [name for name in _BY_PROBLEM if name in card]).markdown())
    return "\n".join([*parts, *map(_with_constants, tables)]), card


def _without_online(agents: dict[str, Any]) -> dict[str, Any]:
    return {name: agent for name, agent in agents.items() if not isinstance(agent, Online)}


def _scorecard(effort: Effort) -> Scorecard:
    kinds = {name: kind for name, kind in sorted(BUILT_IN.items()) if not only_splits(kind)}
    agents = _without_online({name: kind() for name, kind in kinds.items()})
    return benchmark(agents, runs=effort.runs, seed=effort.seed)


def _ranking(env: Env, effort: Effort) -> Table:
    agents = _without_online(suitable(core(env).problem))
    return table_of(compare(agents | _tuned(agents, effort), env, **effort.options(_runs(env))))


def _runs(env: Env) -> int:
    return min(100_000, 2 * _STEPS // len(core(env).problem.batch_sizes))


def _tuned(beside: Iterable[str], effort: Effort) -> dict[str, Any]:
    """Return tuned UCB and, where PPO plays, our two papers' policies tuned."""
    kinds = {f"{TUNED}batch-ucb": BatchUCB, f"{TUNED}ucb1-lt": UCB1LT} if "ppo" in beside else {}
    return {
        name: Tuned(kind, runs=effort.runs) for name, kind in {TUNED_UCB: None, **kinds}.items()
    }


def _worst_cases(effort: Effort) -> Table:
    """Return the worst cases over the gap. Agents are tuned once, at the gap where PPO trained."""
    close = make("CloseGaussianBandit-v0", gap=PEAK_GAP)
    agents = _without_online(suitable(core(close).problem))
    for name, tuned in _tuned(agents, effort).items():
        agents[name] = Search(tuned, close, effort.seed).run(effort.workers, effort.progress)
    return table_of(sweep(agents, close, "gap", GAPS, **effort.options(30_000)))


def _with_constants(table: Table) -> str:
    """Return the table as Markdown, with a column for where each agent's constants came from."""
    names = (row[table.header.index("agent")] for row in table.rows)
    return table.with_column("constants", list(map(_constants, names))).markdown()


def _constants(name: str) -> str:
    if name not in BUILT_IN:
        return "tuned"
    if issubclass(BUILT_IN[name], TrainedAgent):
        return "trained"
    return "untuned" if hasattr(BUILT_IN[name], "default_grid") else "none"
