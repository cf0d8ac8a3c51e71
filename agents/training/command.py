"""The command line that repeats a training."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from agents.engine.environment import Env
from agents.results.table import plain
from agents.training.mixture import Mixture
from bandit_gym.core.user_code import name_of


def command_for(
    problems: Env | Mixture,
    algo: str,
    objective: str,
    seed: int,
    changes: Mapping[str, Any],
    start: str | None,
) -> str:
    """What can't be written as text, such as a function, stands as its name."""
    arguments: list[str] = []
    if not isinstance(problems, Mixture):
        name, arguments = _written(problems)
        names = [name]
    elif problems.listed:
        names = [
            f"{name}:{','.join(own)}".rstrip(":") for name, own in map(_written, problems.listed)
        ]
        changes = {"features": "general", **changes} if len(names) == 1 else changes
    else:
        names = [problems.source]
    words = ["bandit-gym", "train", *names, "--algo", algo, "--seed", str(seed)]
    words += ["--objective", objective] * (objective != "regret")
    for flag, texts in (("-e", arguments), ("--set", _pairs(changes))):
        words += [word for text in texts for word in (flag, text)]
    return shlex.join(words + ([] if start is None else ["--start", start]))


def _written(env: Env) -> tuple[str, list[str]]:
    spec = env.unwrapped.spec
    return (spec.id, _pairs(spec.kwargs)) if spec else ("?", [])


def _pairs(values: Mapping[str, Any]) -> list[str]:
    return [f"{name}={_text(value)}" for name, value in values.items()]


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else name_of(value)
    return text or json.dumps(plain(value), default=lambda each: name_of(each) or repr(each))
