"""`IndexPolicy`, as it plays in Python. The compiled loop calls the same hooks."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from numpy.random import Generator

from agents.policies import arguments
from agents.policies.arm_state import (
    ArmState,
    Waiting,
    add_batch,
    next_to_open,
    pick_among,
    update_variance,
)
from agents.policies.base import (
    BUILT_IN,
    STEPPING,
    Caveat,
    UnsuitableError,
    checked_step,
    is_ours,
    warn_caller,
)
from bandit_gym import Problem
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats

_HOOKS = ("prepare", "start_run", "time_term_at", "index", "choose", "learn", "largest_index")
_RESERVED = {*_HOOKS, *STEPPING, "problem", "arms", "time_term", "indices", "recommend"}
_LEAST_VARIANCE = 1e-12  # of the largest: policies divide by an arm's, which may be 0


@dataclass_transform(kw_only_default=True, eq_default=False)
class IndexPolicy(check.Strict):
    """A policy that gives each arm an index. It plays in the compiled loop, with no registration.

    Annotated attributes are its keyword arguments, as in a dataclass. Each arm is played once, in
    order; then the largest index plays, and ties break at random. Only `index` is needed:

    >>> from agents import evaluate
    >>> class Bonus(IndexPolicy):
    ...     c: float = 1.0
    ...     def index(self, arm, t, rng):
    ...         return arm.mean + self.c / arm.pulls
    >>> evaluate(Bonus(c=2), "BernoulliBandit-v0", runs=100).compiled
    True

    Attributes:
        problem: The `Problem` that is being played.
        arms: Each arm's `ArmState`.
        time_term: What `time_term_at` gave for this step.
        opening_rounds: How often each arm is played, in order, before any index is used.
        reward_range: The rewards per pull that `update` accepts.
    """

    problem: Problem
    arms: list[ArmState]
    time_term: float
    opening_rounds = 1
    reward_range = (-math.inf, math.inf)

    _caveat: str | None = None  # a built-in policy's `prepare` may leave a warning here
    _warned: str | None = None
    _was_tuned = False
    _rng: Generator | None = None
    _variances: Sequence[float] = ()  # each arm's `known_variance`
    _work = 1  # the time that one arm takes in one step, over that of a plain index

    def __init_subclass__(cls, *, name: str | None = None) -> None:
        arguments.declare_arguments(cls, IndexPolicy, _RESERVED)
        if name is not None and is_ours(cls):
            BUILT_IN[name] = cls

    def __init__(self) -> None:
        self.__post_init__()

    def __post_init__(self) -> None:
        """Check the arguments."""
        arguments.settle_numbers(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({arguments.changed_arguments(self)})"

    def prepare(self) -> None:
        """Set constants from `self.problem`, or refuse it. Any Python will do here."""

    def assume_variance(
        self, variance: float | None = None, *, factor: float | None = None
    ) -> None:
        """Make sure, in `prepare`, that each arm has a `known_variance`, or refuse the problem.

        Args:
            variance: One variance for all arms, in place of what the problem tells.
            factor: A number that multiplies each arm's variance.
        """
        told = _told_variances(self.problem)
        if variance is not None:
            told = (check.positive("variance", variance),) * len(told)
        if not max(told) > 0:
            raise unsuitable(self, "it needs a positive variance and none is known; give variance=")
        scale = 1.0 if factor is None else check.positive("factor", factor)
        least = _LEAST_VARIANCE * max(told)
        self._variances = [scale * max(each, least) for each in told]

    def start_run(self) -> None:
        """Set the memory that a run starts with, on `self` and on each of `self.arms`.

        Any Python will do here. The other hooks may change only what this one sets.
        """

    def time_term_at(self, t: float) -> float:
        """Return a part of the index that depends on t alone, to be tabulated as `time_term`."""
        return 0.0

    def index(self, arm: ArmState, t: float, rng: Generator) -> float:
        """Return the arm's index. t is the pulls completed plus one."""
        raise NotImplementedError

    def choose(self, t: float, rng: Generator) -> int:
        """Return the number of the arm to play, once every arm has its index."""
        return self.largest_index(rng)

    def learn(self, arm: ArmState, reward: float, pulls: float) -> None:
        """Update the memory. The arm's counts and mean already include this batch."""

    def largest_index(self, rng: Generator) -> int:
        """Return the number of the arm with the largest index. Ties break at random."""
        top = -math.inf
        for arm in self.arms:
            top = arm.index if arm.index > top else top
        return pick_among(self.arms, top, rng)

    @property
    def indices(self) -> Floats:
        """The per-arm values behind the last `act`.

        While the arms are being tried in order, those still due are inf and the others NaN.
        """
        self._started()
        if self._opening and self._last_opened >= 0:
            steps = np.array([arm.steps for arm in self.arms])
            np.subtract.at(steps, self._paid_since_act, 1)
            return np.where(steps < self.opening_rounds, math.inf, math.nan)
        return np.array([arm.index for arm in self.arms])

    def reset(self, problem: Problem, rng: Generator) -> None:
        prepare(self, problem)
        if (caveat := take_caveat(self)) and caveat.warning:
            warn_caller(caveat.warning)
        start_memory(self)
        self._rng = rng
        self._pulls = self._pulls_chosen = 0
        self._opening = True
        self._last_opened = -1
        self._paid_since_act: list[int] = []  # while the arms are being tried in order
        self._latest_choice: Any = None  # until its reward comes, or it joins those that wait
        self._waiting_choices = Waiting()

    def act(self, observation: Floats) -> int:
        rng, arms, kind, rounds = self._started(), self.arms, type(self), self.opening_rounds
        if self._latest_choice is not None:
            self._waiting_choices.add(self._latest_choice, arms)
            self._latest_choice = None
        if self._opening and (due := next_to_open(arms, rounds, self._last_opened)) >= 0:
            self._latest_choice = self._last_opened = due
            self._paid_since_act.clear()
            return due
        self._opening, t = False, self._pulls + 1.0
        self.time_term = float(kind.time_term_at(self, t))
        self._score(t, rng)
        self._latest_choice = chosen = kind.choose(self, t, rng)
        return chosen

    def update(self, arm: int, reward: float, pulls: int) -> None:
        self._started()
        arm, reward, pulls = checked_step(arm, reward, pulls, len(self.arms))
        low, high = self.reward_range
        if not low * pulls <= reward <= high * pulls:
            allowed = f"from {low:g} to {high:g} per pull for {type(self).__name__} on this problem"
            raise ValueError(check.wrong("reward", reward, allowed))
        batch = self.arms[arm], reward, float(pulls)
        if self._opening and self._last_opened >= 0:
            self._paid_since_act.append(arm)
        add_batch(*batch)
        update_variance(*batch)
        if waiting := self._waiting_choices:
            if self._latest_choice is not None:
                waiting.add(self._latest_choice, self.arms)
            with waiting.answered(batch[0], self.arms):
                type(self).learn(self, *batch)
        else:
            if batch[0].awaited:  # its part of a split
                batch[0].awaited -= 1
            type(self).learn(self, *batch)
        self._latest_choice = None
        self._pulls += pulls

    def _set_arm_constants(self) -> None:
        """Give the arms a built-in policy's constants. A subclass's `start_run` leaves them set."""

    def _score(self, t: float, rng: Generator) -> None:
        kind = type(self)
        for arm in self.arms:
            arm.index = index = float(kind.index(self, arm, t, rng))
            if index != index:
                raise ValueError(f"{kind.__name__}.index gave NaN for arm {arm.number} at t={t:g}")

    def _started(self) -> Generator:
        if self._rng is None:
            raise RuntimeError(f"call reset(problem, rng) before {type(self).__name__} plays")
        return self._rng


SomePolicy = TypeVar("SomePolicy", bound=IndexPolicy)


def prepared(policy: SomePolicy, problem: Problem) -> SomePolicy:
    """Return a copy with its constants for `problem`, or raise the reason why it can't play."""
    own = copy.copy(policy)
    prepare(own, problem)
    return own


def take_caveat(policy: IndexPolicy) -> Caveat | None:
    """Return what a prepared policy would warn of. From then on, it leaves that unsaid."""
    if (note := policy._caveat) is None:
        return None
    if policy._was_tuned:
        return Caveat(f"tuned below its theorem's constants on purpose: {note}")
    known, policy._warned = note == policy._warned, note
    return Caveat(note, None if known else f"{policy!r}: {note}")


def mark_as_tuned(policy: IndexPolicy) -> None:
    """Make what the policy would warn of a mere note: tuning chose it on purpose."""
    policy._was_tuned = True


def start_memory(policy: IndexPolicy) -> None:
    """Give a prepared policy its arms and its memory."""
    policy.arms = [ArmState(number) for number in range(policy.problem.n_arms)]
    for arm, variance in zip(policy.arms, policy._variances, strict=False):
        arm.known_variance = variance
    policy._set_arm_constants()
    policy.time_term = 0.0
    _set_up(policy, type(policy).start_run)


def overrides(policy: IndexPolicy, method: str) -> bool:
    return getattr(type(policy), method) is not getattr(IndexPolicy, method)


def plays_by_itself(policy: IndexPolicy, methods: Sequence[str] = ("act", "allocate")) -> bool:
    """Return whether the user has replaced any of these methods, which would call the hooks."""
    found = (getattr(type(policy), name, None) for name in methods)
    own = any(callable(each) and not is_ours(each) for each in found)
    return own or bool(vars(policy).keys() & methods)


def prepare(policy: IndexPolicy, problem: Problem) -> None:
    """Give the policy its constants for `problem`, or raise the reason why it can't play."""
    if not (overrides(policy, "index") or plays_by_itself(policy)):
        raise TypeError(f"{type(policy).__name__} needs a method index(self, arm, t, rng)")
    policy.problem = problem
    policy._variances = _told_variances(problem)
    _set_up(policy, type(policy).prepare)
    check.integer("opening_rounds", policy.opening_rounds, low=0, high=check.MAX_STEPS)


def _set_up(policy: IndexPolicy, hook: Callable[[Any], None]) -> None:
    """Call a hook, and refuse a change to an argument: it would carry over to the next problem."""
    names = [field.name for field in arguments.argument_fields(policy)]
    before = [getattr(policy, name, None) for name in names]
    hook(policy)
    for name, value in zip(names, before, strict=True):
        if getattr(policy, name, None) is not value:
            setattr(policy, name, value)
            raise ValueError(
                f"{type(policy).__name__}.{hook.__name__} changes the argument {name}; "
                "keep the new value under another name"
            )


def unsuitable(policy: IndexPolicy, reason: str) -> UnsuitableError:
    return UnsuitableError(f"{type(policy).__name__} does not suit this problem: {reason}")


def _told_variances(problem: Problem) -> Sequence[float]:
    common = math.nan if problem.variance is None else problem.variance
    return problem.variances or (common,) * problem.n_arms


def indices_per_arm(agent: object) -> int:
    """Return the agent's work on one arm in one step, in plain indices."""
    return agent._work if isinstance(agent, IndexPolicy) else 1


def require_steps(policy: IndexPolicy, most: int) -> None:
    if (steps := len(policy.problem.batch_sizes)) > most:
        raise unsuitable(policy, f"its tables are limited to {most:,} steps, not {steps:,}")


def require_family(policy: IndexPolicy, family: str) -> None:
    if policy.problem.family != family:
        found = policy.problem.family or "of an unknown family"
        raise unsuitable(policy, f"it needs {family} arms, and these are {found}")
