"""The agent protocol, and the base class that plays a rule in plain Python."""

import inspect
import math
import warnings
from itertools import takewhile
from traceback import walk_stack
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator

from agents.policies.rule import Plan, record, warm_up
from bandit_gym import Problem
from bandit_gym.core import checks as check
from bandit_gym.core.types import Floats

BUILT_IN: dict[str, type[Any]] = {}  # by command-line name


@runtime_checkable
class Agent(Protocol):
    """Any class with these three methods is an agent; it need inherit nothing."""

    def reset(self, problem: Problem, rng: Generator) -> None:
        """Forget the last run. All of the agent's randomness should come from `rng`."""

    def act(self, observation: Floats) -> int:
        """Return the arm for the next batch."""

    def update(self, arm: int, reward: float, pulls: int) -> None:
        """Learn that `pulls` pulls of `arm` paid `reward` in all."""


class UnsuitableError(ValueError):
    """An agent cannot play this problem."""


class Policy(check.Strict):
    """A built-in agent. A subclass keeps each argument under its own name and gives `_plan`."""

    _name: ClassVar[str]
    _playing: Plan | None = None
    _warned: str | None = None

    def __init_subclass__(cls, *, name: str | None = None) -> None:
        if name is not None:
            cls._name = name
            BUILT_IN[name] = cls

    def __init__(self) -> None:
        pass

    def __repr__(self) -> str:
        defaults = list(inspect.signature(type(self).__init__).parameters.values())[1:]
        changed = [
            f"{each.name}={value!r}"
            for each in defaults
            if (value := getattr(self, each.name, each.default)) != each.default
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    @property
    def indices(self) -> Floats:
        """The per-arm values behind the last `act`.

        While the arms are being tried in order, those still due are inf and the others NaN.
        """
        self._started()
        return self._state.indices.copy()

    def reset(self, problem: Problem, rng: Generator) -> None:
        self._playing = self._plan(problem)
        self._warn(self._playing.warning)
        self._state = self._playing.new_state(problem.n_arms)
        self._rng, self._pulls, self._warming = rng, 0, True

    def act(self, observation: Floats) -> int:
        plan = self._started()
        rule, p, s = plan.rule, plan.constants, self._state
        if self._warming and (due := warm_up(s, plan.rounds)) >= 0:
            s.indices[:] = np.where(s.steps < plan.rounds, math.inf, math.nan)
            return due
        self._warming = False
        now = rule.clock(p, self._pulls + 1.0)
        for arm in range(len(s.indices)):
            s.indices[arm] = rule.score(p, s, arm, now, self._rng)
        return rule.choose(p, s, now, self._rng)

    def update(self, arm: int, reward: float, pulls: int) -> None:
        plan = self._started()
        arm, reward, pulls = checked_step(arm, reward, pulls, len(self._state.indices))
        low, high = plan.support
        if not low * pulls <= reward <= high * pulls:
            allowed = f"from {low:g} to {high:g} per pull for {type(self).__name__} on this problem"
            raise ValueError(check.wrong("reward", reward, allowed))
        record(self._state, arm, reward, pulls)
        plan.rule.learn(plan.constants, self._state, arm, reward, pulls)
        self._pulls += pulls

    def _plan(self, problem: Problem) -> Plan:
        """Fit the rule to `problem`, or raise `_unsuitable`."""
        raise NotImplementedError

    def _check(self, problem: Problem) -> str | None:
        """Raise as `_plan` would, or return its warning. Override this to skip costly tables."""
        return self._plan(problem).warning

    def _warn(self, warning: str | None) -> None:
        if warning not in (None, self._warned):
            warn_caller(f"{self!r}: {warning}")
            self._warned = warning

    def _started(self) -> Plan:
        if self._playing is None:
            raise RuntimeError(f"call reset(problem, rng) before {type(self).__name__} plays")
        return self._playing

    def _unsuitable(self, reason: str) -> UnsuitableError:
        return UnsuitableError(f"{type(self).__name__} does not suit this problem: {reason}")

    def _variance(self, given: float | None, problem: Problem) -> float:
        variance = problem.variance if given is None else given
        if not variance:
            raise self._unsuitable("it needs a positive variance and none is known; give variance=")
        return variance

    def _require_steps(self, problem: Problem, most: int) -> None:
        if (steps := len(problem.batch_sizes)) > most:
            raise self._unsuitable(f"its tables are limited to {most:,} steps, not {steps:,}")

    def _require_family(self, problem: Problem, *families: str) -> None:
        if problem.family not in families:
            found = problem.family or "of an unknown family"
            raise self._unsuitable(f"it needs {' or '.join(families)} arms, and these are {found}")


def warn_caller(message: str) -> None:
    """Warn at the first line outside this package, however deep the call."""
    modules = (
        frame.f_globals.get("__name__", "") for frame, _ in walk_stack(inspect.currentframe())
    )
    depth = sum(1 for _ in takewhile(lambda module: module.startswith("agents."), modules))
    warnings.warn(message, stacklevel=depth + 1)


def is_stock(agent: object) -> bool:
    """Whether the agent is ours with nothing overridden, so that a fast path may replace it."""
    kind = type(agent)
    ours = kind in BUILT_IN.values() or kind.__module__.startswith("agents.rl.")
    return ours and not vars(agent).keys() & {"reset", "act", "update"}


def checked_step(arm: Any, reward: Any, pulls: Any, n_arms: int) -> tuple[int, float, int]:
    """Check the arguments of `update`, quickly where they are plain."""
    if type(reward) is not float or not math.isfinite(reward):
        reward = check.number("reward", reward, low=-1e300, high=1e300)
    if type(pulls) is not int or pulls < 1:
        pulls = check.integer("pulls", pulls, low=1, high=check.MAX_HORIZON)
    return check.arm_index(arm, n_arms), reward, pulls


def optional_positive(name: str, value: Any) -> float | None:
    return None if value is None else check.positive(name, value)
