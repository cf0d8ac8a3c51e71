"""The saved agent that a training goes on from."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from agents.rl.brain import Brain
from agents.rl.loading import load
from agents.rl.pretrained import GENERALIST, Pretrained
from agents.rl.trained import TrainedAgent, brain_of
from bandit_gym import Problem
from bandit_gym.core import checks as check

SHIPPED = ("ppo", GENERALIST)


class Start(NamedTuple):
    name: str
    brain: Brain

    def settings(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Return `changes` with the settings that the weights fix."""
        fixed = {
            "features": "+".join(self.brain.features),
            "hidden": len(self.brain.weights["head.weight"]),
        }
        for name, value in fixed.items():
            if changes.get(name, value) != value:
                raise ValueError(
                    f"{name}={changes[name]!r} does not fit {self.name}, which has {value!r}; "
                    "leave it out"
                )
        return {**changes, **fixed}


def start_from(given: Any, problem: Problem | None) -> Start:
    """`problem` is `None` for a mixture."""
    if isinstance(given, TrainedAgent):
        names = {repr(Pretrained(name)): name for name in SHIPPED}
        return Start(names.get(repr(given), repr(given)), brain_of(given, problem))
    if not isinstance(given, str | os.PathLike):
        raise TypeError(check.wrong("start", given, "a trained agent, or a saved one's file"))
    agent = Pretrained(str(given)) if given in SHIPPED else load(given)
    return Start(str(given), brain_of(agent, problem))
