"""Reads the suite's problems, and tuned UCB's constants for each."""

import json
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from agents.engine.environment import Env, make
from agents.policies.base import BUILT_IN
from bandit_gym.core import checks as check
from bandit_gym.problems.told import ToldArgument

VERSIONS = (1, 2)


class SuiteProblem(NamedTuple):
    """One problem of a suite. `about` is a sentence on what it tests."""

    name: str
    group: str
    id: str
    args: dict[str, Any]
    runs: int
    about: str = ""

    def make(self, told: ToldArgument | None = None) -> Env:
        """Return a new environment. `told` adds to what the problem itself hides or misstates."""
        if told is None:
            return make(self.id, **self.args)
        return make(self.id, **self.args | {"told": {**self.args.get("told", {}), **told}})


def suite(version: int = 2) -> dict[str, SuiteProblem]:
    """Return the problems of one of our suites, by name."""
    check.integer("version", version, low=VERSIONS[0], high=VERSIONS[-1])
    listed = tomllib.loads(Path(__file__).with_name(f"suite-{version}.toml").read_text("utf-8"))
    return {each["name"]: SuiteProblem(**each) for each in listed["problems"]}


VERSION = 1
CONSTANTS = Path(__file__).with_name(f"tuned-ucb-{VERSION}.json")


def tuned_ucbs() -> dict[str, Any]:
    """Return tuned UCB for each problem, by the problem's name. None of them reads a prior."""
    chosen = json.loads(CONSTANTS.read_text())["problems"]
    return {name: BUILT_IN[each["use"]](**each["args"]) for name, each in chosen.items()}
