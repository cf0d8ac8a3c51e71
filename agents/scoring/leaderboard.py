"""Writes the leaderboard: every built-in agent on the suite and on each default environment."""

import math
import operator
from collections.abc import Iterable
from functools import partial
from typing import Any
from urllib.parse import quote

from agents.engine.api import compare, sweep
from agents.engine.environment import Env, core, describe, make
from agents.engine.tuning.search import Search
from agents.engine.tuning.tuned import Tuned
from agents.engine.workers import check_workers, in_parallel
from agents.policies.base import BUILT_IN, UnsuitableError
from agents.policies.batch_ucb import BatchUCB
from agents.policies.index_policy import indices_per_arm, prepared
from agents.policies.ucb1_lt import UCB1LT
from agents.progress import progress_bar
from agents.reproduce.common import GAPS, PEAK_GAP, Effort
from agents.results.score import Ratio
from agents.results.scorecard import Scorecard, problem_table
from agents.results.table import Table, table_of
from agents.rl.online import Online
from agents.rl.trained import TrainedAgent, fitted
from agents.scoring.api import benchmark
from agents.scoring.suite import VERSION
from agents.specs import TUNED, TUNED_UCB, only_splits
from bandit_gym import Problem
from bandit_gym.envs import DEFAULT_IDS
from bandit_gym.problems.told import ToldArgument

_STEPS = 10**7  # for each agent in each table
_MOST_RUNS = 50_000
_TESTBED, _TESTBED_RUNS = "GaussianBandit-v0", 20_000
_WORST_CASE_RUNS = 15_000
_EQUAL_RUNS = 3000  # on each problem of the suite
_SLOW = 100  # plain indices for each arm, from which a policy plays on the scorecard alone
_NETWORK, _INDEX = "generalist", "posterior-ucb"
_BY_PROBLEM = (_NETWORK, _INDEX, "ppo", "gittins", "batch-ucb", "thompson")
_INTRODUCTION = """\
# Leaderboard

`make leaderboard` writes this page. The first table sets RL against UCB with equal information,
on more runs than the scorecard that follows, so quote its scores. The scorecard has every built-in
agent but `online`, which would take hours, and those that only split batches. Scores are against
the suite's frozen tuned UCB, which is not told the prior.

Each later table holds the agents that suit one problem, but not `ids`, which is slow, and `ppo`
only where it plays its own weights. There `tuned-ucb` is tuned anew, and may choose posterior UCB,
which uses the prior. An untuned agent has its default constants, which were often chosen for a
proof. The networks' figures move within their noise from one kind of processor to another.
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
    pairs = [partial(_network_and_index, told) for told in (None, {"prior": None})]
    sections = [*pairs, _scorecard, _worst_cases, *(partial(_ranking, env) for env in envs)]
    # Each section has a process of its own, so that compiling is shared out too.
    alone = effort._replace(workers=1, progress=False)
    done = []
    calls = [(each, alone) for each in sections]
    with progress_bar("Playing", len(sections), shown=effort.progress) as advance:
        for section in in_parallel(operator.call, calls, check_workers(effort.workers)):
            done.append(section)
            advance(1)
    told, hidden, card, *tables = done
    first = _equal_information(told, hidden, effort)
    parts = [_INTRODUCTION, first.markdown(), _with_constants(table_of(card))]
    if picture is not None:
        parts.append(f"![Each agent's ratio on each problem]({quote(picture)})\n")
    parts.append(problem_table(card, [name for name in _BY_PROBLEM if name in card]).markdown())
    return "\n".join([*parts, *map(_with_constants, tables)]), card


def _network_and_index(told: ToldArgument | None, effort: Effort) -> Scorecard:
    agents = {name: BUILT_IN[name]() for name in (_NETWORK, _INDEX)}
    return benchmark(agents, told=told, **effort.options(_EQUAL_RUNS))


def _equal_information(told: Scorecard, hidden: Scorecard, effort: Effort) -> Table:
    """Return the scores of the generalist and of posterior UCB, with the prior and without it."""
    rows = [
        [label, str(card[_NETWORK]), str(card[_INDEX]), _closely(card.ratio(_NETWORK, _INDEX))]
        for label, card in {"told": told, "hidden": hidden}.items()
    ]
    problems = [each.result.problem for each in told.reference.values()]
    with_prior = sum(problem.prior is not None for problem in problems)
    runs = effort.runs or _EQUAL_RUNS
    title = (
        f"Equal information on suite {VERSION}: {len(problems)} problems, {runs:,} runs each, "
        f"seed {effort.seed}"
    )
    notes = [
        "A score is the geometric mean of regret over that of tuned UCB, which is not told the "
        "prior. Lower is better. Neither agent is tuned to a problem.",
        "The last column is paired by instance, and 1 is a tie. Brackets hold 95% intervals.",
        f"Hiding changes only the {with_prior} problems that have a prior.",
        f"For the first row, run: bandit-gym benchmark -a {_NETWORK} -a {_INDEX} --runs {runs} "
        f"--seed {effort.seed}. For the second, add --told prior=none.",
    ]
    return Table(
        title, ["the prior is", _NETWORK, _INDEX, f"{_NETWORK} over {_INDEX}"], rows, notes
    )


def _closely(ratio: Ratio) -> str:
    """Return a ratio near 1 with three decimals."""
    return str(ratio) if math.isnan(ratio.low) else "{:.3f} ({:.3f} to {:.3f})".format(*ratio)


def _scorecard(effort: Effort) -> Scorecard:
    agents = {
        name: kind()
        for name, kind in sorted(BUILT_IN.items())
        if kind is not Online and not only_splits(kind)
    }
    return benchmark(agents, runs=effort.runs, seed=effort.seed)


def _fast_agents(env: Env) -> dict[str, Any]:
    return {
        name: agent
        for name, agent in suitable(core(env).problem).items()
        if not isinstance(agent, Online) and indices_per_arm(agent) < _SLOW
    }


def _ranking(env: Env, effort: Effort) -> Table:
    agents = _fast_agents(env)
    return table_of(compare(agents | _tuned(agents, effort), env, **effort.options(_runs(env))))


def _runs(env: Env) -> int:
    if describe(env) == _TESTBED:
        return _TESTBED_RUNS
    return min(_MOST_RUNS, _STEPS // len(core(env).problem.batch_sizes))


def _tuned(beside: Iterable[str], effort: Effort) -> dict[str, Any]:
    """Return tuned UCB and, where PPO plays, our two papers' policies tuned."""
    kinds = {f"{TUNED}batch-ucb": BatchUCB, f"{TUNED}ucb1-lt": UCB1LT} if "ppo" in beside else {}
    return {
        name: Tuned(kind, runs=effort.runs) for name, kind in {TUNED_UCB: None, **kinds}.items()
    }


def _worst_cases(effort: Effort) -> Table:
    """Return the worst cases over the gap. Agents are tuned once, at the gap where PPO trained."""
    close = make("CloseGaussianBandit-v0", gap=PEAK_GAP)
    agents = _fast_agents(close)
    for name, tuned in _tuned(agents, effort).items():
        agents[name] = Search(tuned, close, effort.seed).run(effort.workers, effort.progress)
    return table_of(sweep(agents, close, "gap", GAPS, **effort.options(_WORST_CASE_RUNS)))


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
