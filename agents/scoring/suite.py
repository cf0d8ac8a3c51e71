"""Reads the suite's problems, and tuned UCB's constants for each."""

import json
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from agents.engine.environment import Env, make
from agents.policies.base import BUILT_IN
from bandit_gym.problems.told import ToldArgument

VERSION = 1
PROBLEMS = Path(__file__).with_name(f"suite-{VERSION}.toml")
CONSTANTS = Path(__file__).with_name(f"tuned-ucb-{VERSION}.json")


class SuiteProblem(NamedTuple):
    name: str
    group: str
    id: str
    args: dict[str, Any]
    runs: int

    def make(self, told: ToldArgument | None = None) -> Env:
        return make(self.id, **self.args, **({} if told is None else {"told": told}))


@cache
def suite() -> tuple[SuiteProblem, ...]:
    return tuple(SuiteProblem(**each) for each in tomllib.loads(PROBLEMS.read_text())["problems"])


def tuned_ucbs() -> dict[str, Any]:
    """Return tuned UCB for each problem, by the problem's name. None of them reads a prior."""
    chosen = json.loads(CONSTANTS.read_text())["problems"]
    return {name: BUILT_IN[each["use"]](**each["args"]) for name, each in chosen.items()}
