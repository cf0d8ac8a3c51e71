"""`Tuned`."""

import inspect
import math
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from agents.policies.ada_ucb import AdaUCB
from agents.policies.base import is_ours
from agents.policies.batch_ucb import BatchUCB
from agents.policies.grids import Grid
from agents.policies.moss import MOSS
from agents.policies.ucb1 import UCB1
from agents.policies.ucb1_lt import UCB1LT
from bandit_gym.core import checks as check

UCB_KINDS = (UCB1, BatchUCB, UCB1LT, MOSS, AdaUCB)
MAX_CANDIDATES = 10_000
MAX_TUNING_RUNS = 10**7


class Tuned(check.Strict):
    """An agent that tunes itself on the environment that it is compared on, as `tune` would.

    Args:
        kind: A class of agent that takes keyword arguments. Without one it is tuned UCB: the best
            of UCB1, batch UCB, UCB1-LT, MOSS and AdaUCB, each with its exploration constant tuned.
        grid: The values to try, by argument. Every combination is a candidate. By default, those
            of `kind.default_grid`, which every built-in policy with a constant has.
        args: Arguments that stay fixed.
        runs: The most runs that a finalist gets. By default, they suit the problem and the agent.

    >>> from agents import UCB1, evaluate
    >>> result = evaluate(Tuned(UCB1, grid={"c": [0.01, 0.3, 3]}), "BernoulliBandit-v0")
    >>> result.preparation.values
    {'c': 0.3}
    """

    def __init__(
        self,
        kind: type[Any] | None = None,
        *,
        grid: Mapping[str, Sequence[Any]] | None = None,
        args: Mapping[str, Any] | None = None,
        runs: int | None = None,
    ) -> None:
        if kind is None:
            check.absent("to tuned UCB, which tunes five policies", grid=grid, args=args or None)
        elif not isinstance(kind, type):
            raise TypeError(
                "tuning needs the agent's class, as in UCB1 and not UCB1(), with any fixed "
                f"arguments in args; got {reprlib.repr(kind)}"
            )
        self.kind = kind
        self.grid = None if grid is None else checked_grid(grid)
        self.args = dict(_by_name("args", {} if args is None else args))
        self.runs = (
            None if runs is None else check.integer("runs", runs, low=2, high=MAX_TUNING_RUNS)
        )
        if kind is not None:
            check.keywords(kind.__name__, kind, {**self.args, **(self.grid or {})})
            if grid is None and not hasattr(kind, "default_grid"):
                raise _needs_a_grid(kind)
        if twice := self.args.keys() & (self.grid or {}).keys():
            raise ValueError(f"{min(twice)} is in both args and grid")

    def __repr__(self) -> str:
        given = {"grid": self.grid, "args": self.args, "runs": self.runs}
        parts = [f"{name}={reprlib.repr(value)}" for name, value in given.items() if value]
        return f"Tuned({', '.join([self.kind.__name__, *parts] if self.kind else parts)})"

    def reset(self, *_: Any) -> NoReturn:
        raise TypeError(
            f"{self!r} tunes itself in evaluate, compare and the like. To step it yourself, "
            "play tune(agent, env).best"
        )


def kinds_of(tuned: Tuned) -> Sequence[type[Any]]:
    return UCB_KINDS if tuned.kind is None else [tuned.kind]


def checked_grid(grid: Any) -> Grid:
    checked = {}
    for name, given in _by_name("grid", grid).items():
        values = check.items(f"the grid of {name}", given, low=1, high=MAX_CANDIDATES)
        checked[name] = [each.tolist() if hasattr(each, "tolist") else each for each in values]
        if len(set(map(repr, checked[name]))) < len(values):
            raise ValueError(f"the grid of {name} repeats a value")
    if not checked:
        raise ValueError("the grid is empty; give the values to try, as in {'c': [0.5, 1, 2]}")
    if (count := math.prod(map(len, checked.values()))) > MAX_CANDIDATES:
        raise ValueError(
            f"the grid makes {count:,} candidates, past the limit of {MAX_CANDIDATES:,}"
        )
    return checked


def _by_name(name: str, value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise TypeError(check.wrong(name, value, "a dict by the names of arguments"))
    return value


def _needs_a_grid(kind: type[Any]) -> ValueError:
    if is_ours(kind) or not (names := list(inspect.signature(kind).parameters)):
        return ValueError(f"{kind.__name__} has no constant to tune")
    return ValueError(
        f"{kind.__name__} has no default grid. Give the values to try for any of "
        f"{', '.join(names)}: grid={{{names[0]!r}: [0.5, 1, 2]}} in Python, or "
        f"AGENT:{names[0]}=[0.5,1,2] as text"
    )
