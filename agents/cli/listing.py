"""`bandit-gym list`."""

import inspect
import re
from typing import Any

from agents.engine.environment import core, make
from agents.optimal import cache
from agents.policies.base import BUILT_IN
from agents.reproduce import REPRODUCTIONS
from agents.results.table import Table
from agents.scoring.suitability import suitable
from bandit_gym import Problem
from bandit_gym.envs import DEFAULT_IDS, ENVIRONMENTS

_SHARED = ("n_arms", "horizon", "batch_size", "render_mode")


def _arguments(kind: type[Any]) -> str:
    return ", ".join(name for name in inspect.signature(kind).parameters if name not in _SHARED)


def _environments(problems: dict[str, Problem]) -> Table:
    rows = []
    for name, kind in ENVIRONMENTS.items():
        p = problems.get(name)
        rows.append(
            [name, f"{p.n_arms} {p.family} arms, {p.horizon} pulls" if p else "-", _arguments(kind)]
        )
    return Table(
        "Environments", ["id", "default", "arguments"], rows, [f"All take {', '.join(_SHARED)}."]
    )


def _agents(problems: dict[str, Problem]) -> Table:
    fits = [suitable(problem) for problem in problems.values()]
    rows = [
        [name, *("yes" if name in fit else "-" for fit in fits), _arguments(kind)]
        for name, kind in sorted(BUILT_IN.items())
    ]
    short = [re.match("[A-Z][a-z]+", name)[0] for name in problems]  # type: ignore[index]
    notes = [
        "Yes: it suits that environment with the defaults of both; for ppo, with its own weights.",
        "With a dash, other arguments may make it fit. Try it, and it says what it needs.",
        "tuned:NAME tunes an agent's constant first. tuned-ucb is the best of five UCBs, tuned.",
    ]
    return Table("Agents", ["name", *short, "arguments"], rows, notes)


def _caches() -> Table:
    from agents.engine.compiler import disk  # which loads Numba

    folders = [disk.folder(), cache.folder()]
    rows = [
        [each.holds, f"{each.size() / 1e6:,.1f}", f"{each.limit / 1e6:,.0f}", str(each.path)]
        for each in folders
        if each
    ]
    notes = [
        "Past the limit, the files unused for longest go. Any can be deleted, and is made again.",
        "NUMBA_CACHE_DIR moves the compiled code, and BANDIT_GYM_CACHE the tables.",
    ]
    if None in folders:
        notes.append("No folder for compiled code can be written.")
    return Table("Caches", ["of", "MB", "limit", "folder"], rows, notes)


def list_all() -> None:
    """Show the environments, the agents that suit each, the reproductions and the caches."""
    problems = {name: core(make(name)).problem for name in DEFAULT_IDS}
    papers = [[name, str(module.__doc__)] for name, module in REPRODUCTIONS.items()]
    reproductions = Table("Reproductions", ["name", "of"], papers)
    print(_environments(problems), _agents(problems), reproductions, _caches(), sep="\n\n")
