"""Replays the rewards so far to an agent, and asks it for the next arm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from agents.policies.base import Agent, UnsuitableError, code_of, is_stock
from agents.policies.batch_ucb import BatchUCB
from agents.policies.one_of_many import for_one_run
from agents.results.estimate import share_curve, t_quantile
from agents.rl.networks import NETWORKS
from agents.rl.trained import TrainedAgent, brain_of
from bandit_gym import Problem
from bandit_gym.core import checks as check
from bandit_gym.core.problem import schedule
from bandit_gym.core.tally import Tally
from bandit_gym.core.types import Floats, Ints
from bandit_gym.data import Rewards, arm_name

FAMILIES = ("bernoulli", "gaussian")


@dataclass(frozen=True)
class Advice:
    """The next arm, and each arm's figures. What is unknown is NaN or None."""

    arm: int
    by_agent: bool  # if not, the agent lacked a variance and this is the least tried arm
    names: tuple[str, ...]
    pulls: Ints
    means: Floats
    intervals: Floats
    indices: Floats | None
    family: str
    variance: float | None
    variance_source: str | None  # "given", "pooled" or "bound"


class _NoHorizonError(Exception):
    pass


class _OpenEnded(Problem):
    """A problem with no horizon. An agent that looks for one is stopped, and never misled."""

    def __init__(self, **known: Any) -> None:
        vars(self).update(known)

    def __getattribute__(self, name: str) -> Any:
        if name in ("horizon", "batch_sizes"):
            raise _NoHorizonError
        return super().__getattribute__(name)

    def __repr__(self) -> str:
        return f"Problem(n_arms={self.n_arms}, with no horizon)"


def advise(
    seen: Rewards,
    agent: Any,
    *,
    untried: Sequence[str] = (),
    variance: float | None = None,
    family: str | None = None,
    horizon: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
) -> Advice:
    if not isinstance(agent := for_one_run(agent), Agent):
        raise TypeError("--agent must be one agent, with the methods reset, act and update")
    seen = replace(seen, names=_names(seen, untried))
    family, sizes = _family(seen, family), _sizes(seen, horizon, batch_size)
    pulls, means, squares, degrees = _summarise(seen, family)
    source: str | None = "given"
    if (variance := _known_variance(agent, variance)) is None:
        variance, source = _pooled(squares, degrees, family)
    intervals = _intervals(pulls, means, squares, degrees, family)
    if variance and source == "given":
        margin = t_quantile(math.inf) * np.sqrt(variance / np.maximum(pulls, 1))
        intervals = np.column_stack([means - margin, means + margin])
    # With the seed alone, every batch of a campaign would get the same random draws.
    seed = check.integer("--seed", seed, low=0, high=2**128)
    rng = np.random.default_rng([seed, int(pulls.sum())])
    try:
        arm, indices = _ask(agent, seen, _problem(seen, sizes, family, variance), rng)
        by_agent = True
    except UnsuitableError:
        if variance:
            raise
        _ask(agent, seen, _problem(seen, sizes, family, 1.0), rng)  # raises for any other cause
        arm, indices, by_agent = int(pulls.argmin()), None, False
    return Advice(
        arm, by_agent, seen.names, pulls, means, intervals, indices, family, variance, source
    )


def _names(seen: Rewards, untried: Sequence[str]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys([*seen.names, *map(arm_name, untried)]))
    if "" in names:
        raise ValueError("--arm needs a name")
    if len(names) < 2:
        found = f"only the arm {names[0]!r}" if names else "no rows"
        raise ValueError(f"the data has {found}; name each arm not yet tried with --arm")
    check.integer("the number of arms", len(names), low=2, high=check.MAX_ARMS)
    return names


def _family(seen: Rewards, given: str | None) -> str:
    if given is None:
        return "bernoulli" if seen.binary else "gaussian"
    if check.choice("--family", given, FAMILIES) == "bernoulli":
        counts = seen.rewards == seen.rewards.round().clip(0, seen.pulls)
        if not counts.all():
            at = counts.argmin()
            raise ValueError(
                f"--family bernoulli needs counts of successes, but {seen.names[seen.arms[at]]!r} "
                f"has a reward of {seen.rewards[at]:g} from {seen.pulls[at]:,} pulls"
            )
    return given


def _sizes(seen: Rewards, horizon: int | None, batch_size: int | None) -> tuple[int, ...] | None:
    """Return the batches so far, and then those to come."""
    past = seen.pulls.tolist()
    done = check.integer("the pulls so far", sum(past), low=0, high=check.MAX_HORIZON - 1)
    if horizon is None:
        if batch_size is not None:
            raise ValueError("--batch-size divides the pulls left, so it needs --horizon")
        return None
    name = f"--horizon, which counts the {done:,} pulls so far,"
    left = check.integer(name, horizon, low=done + 1, high=check.MAX_HORIZON) - done
    if batch_size is None:
        batch_size = past[-1] if past else 1
    return (*past, *schedule(left, batch_size))


def _summarise(seen: Rewards, family: str) -> tuple[Ints, Floats, Floats, Ints]:
    """Return each arm's pulls, mean, squared errors and degrees of freedom."""
    pulls = _by_arm(seen, seen.pulls).astype(np.int64)
    means = _by_arm(seen, seen.rewards) / np.where(pulls, pulls, math.nan)
    if family == "bernoulli":  # a count of successes tells every pull
        return pulls, means, np.nan_to_num(pulls * means * (1 - means)), (pulls - 1).clip(0)
    errors = seen.rewards / seen.pulls - means[seen.arms]
    errors[abs(errors) <= 1e-12 * abs(means[seen.arms])] = 0  # rounding is no spread
    rows = np.bincount(seen.arms, minlength=len(pulls))
    return pulls, means, _by_arm(seen, seen.pulls * errors**2), (rows - 1).clip(0)


def _by_arm(seen: Rewards, values: Any) -> Floats:
    return np.bincount(seen.arms, values, len(seen.names)).astype(np.float64)


def _known_variance(agent: Any, given: float | None) -> float | None:
    own = getattr(agent, "variance", None) if is_stock(agent) else None
    if given is None:
        return own if isinstance(own, float) else None
    if own not in (None, given):
        raise ValueError(f"--variance {given:g} contradicts the agent's variance={own}")
    return check.positive("--variance", given)


def _pooled(squares: Floats, degrees: Ints, family: str) -> tuple[float | None, str | None]:
    if squares.any():
        return float(squares.sum() / degrees.sum()), "pooled"
    return (0.25, "bound") if family == "bernoulli" else (None, None)


def _intervals(pulls: Ints, means: Floats, squares: Floats, degrees: Ints, family: str) -> Floats:
    intervals = np.full((len(pulls), 2), math.nan)
    for arm in np.flatnonzero(pulls):
        mean, count = means[arm], int(pulls[arm])
        if family == "bernoulli":
            wilson = share_curve(pulls[[arm]], means[[arm]] * count, count)
            intervals[arm] = wilson.low[0], wilson.high[0]
        elif squares[arm]:
            margin = t_quantile(degrees[arm]) * math.sqrt(squares[arm] / degrees[arm] / count)
            intervals[arm] = mean - margin, mean + margin
    return intervals


def _problem(
    seen: Rewards, sizes: tuple[int, ...] | None, family: str, variance: float | None
) -> Problem:
    zeta = 0.25 if family == "bernoulli" else variance
    known: Any = {"family": family, "variance": variance, "zeta": zeta, "u0": zeta and math.inf}
    if sizes is None:
        return _OpenEnded(n_arms=len(seen.names), **known)
    return Problem(len(seen.names), sum(sizes), sizes, **known)


def _ask(agent: Any, seen: Rewards, problem: Problem, rng: Generator) -> tuple[int, Floats | None]:
    observation = _observation(seen, problem)
    try:
        with code_of(agent):
            agent.reset(problem, rng)
            _replay(agent, seen, problem)
            arm, indices = agent.act(observation), getattr(agent, "indices", None)
    except _NoHorizonError:
        raise ValueError(
            f"{type(agent).__name__} plans for a known end; give --horizon, the pulls in all, "
            f"counting the {seen.pulls.sum():,} so far"
        ) from None
    per_arm = isinstance(indices, np.ndarray | list | tuple) and len(indices) == problem.n_arms
    return check.arm_index(arm, problem.n_arms), np.array(indices, float) if per_arm else None


def _replay(agent: Any, seen: Rewards, problem: Problem) -> None:
    rows = [seen.arms, seen.rewards, seen.pulls]
    trained = isinstance(agent, TrainedAgent)
    recurrent = trained and NETWORKS[brain_of(agent, problem).network].remembers
    if (trained and not recurrent) or (type(agent) is BatchUCB and agent.variance != "estimate"):
        # These keep only each arm's totals and the last step, so the other rows can go in as sums.
        head = Rewards(seen.names, seen.arms[:-1], seen.rewards[:-1], seen.pulls[:-1])
        pulls = _by_arm(head, head.pulls).astype(np.int64)
        sums = np.flatnonzero(pulls), _by_arm(head, head.rewards)[pulls > 0], pulls[pulls > 0]
        rows = [np.append(early, late[-1:]) for early, late in zip(sums, rows, strict=True)]
    for arm, reward, count in zip(*(column.tolist() for column in rows), strict=True):
        if recurrent:
            agent.act(None)  # which is when its memory moves on
        agent.update(arm, reward, count)


def _observation(seen: Rewards, problem: Problem) -> Floats:
    """Return what the environment would show. With no horizon, one pull is taken to be left."""
    pulls, totals = _by_arm(seen, seen.pulls), _by_arm(seen, seen.rewards)
    done = int(pulls.sum())
    tally = Tally(problem.n_arms, done + 1 if isinstance(problem, _OpenEnded) else problem.horizon)
    tally.spend(done)
    for arm in range(problem.n_arms):
        tally.add(arm, totals[arm], pulls[arm])
    return tally.observation()
