"""The checks of the arguments of `advise` and `plan`, with the arms and the family they give."""

from dataclasses import replace
from typing import Any

import numpy as np

from agents.advice.verdict import Rule
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Flags
from bandit_gym.core.problem import schedule
from bandit_gym.data import Reading, Rewards, arm_name
from bandit_gym.data.history import as_successes
from bandit_gym.data.reading import option
from bandit_gym.data.rewards import similar_name_notes

FAMILIES = ("bernoulli", "gaussian")


def checked_rule(confidence: float, tolerance: float | None, minimize: bool) -> Rule:
    """Return the rule of the verdict, for two arms."""
    alpha = 1 - check.number("--confidence", confidence, low=0.5, high=0.999999)
    gap = 0.0 if tolerance is None else check.number("--tolerance", tolerance, low=0)
    return Rule(2, alpha, gap, -1 if check.flag("minimize", minimize) else 1)


def with_untried(history: Rewards, untried: Any) -> Rewards:
    """Return the history with the names of the arms that have no rows yet."""
    names = tuple(dict.fromkeys([*history.names, *_names("arm", untried, history.names)]))
    if len(names) < 2:
        found = f"only the arm {names[0]!r}" if names else "no rows"
        raise ValueError(f"the data has {found}; name each arm not yet tried with --arm")
    check.integer("the number of arms", len(names), low=2, high=check.MAX_ARMS)
    told = similar_name_notes(history.names)
    notes = (*(note for note in history.notes if note not in told), *similar_name_notes(names))
    return replace(history, names=names, notes=notes)


def without_excluded(history: Rewards, excluded: Any) -> tuple[Rewards, Flags]:
    """Return the history without the withdrawn arms, and a mask of the arms that are kept."""
    given = _names("exclude", excluded, history.names)
    withdrawn = {check.choice("arm to exclude", name, history.names) for name in given}
    kept = np.array([name not in withdrawn for name in history.names])
    if kept.sum() < 2:
        raise ValueError(f"{option('exclude')} leaves fewer than two arms to choose from")
    rest = history.only(kept[history.arms])
    names = tuple(name for name in history.names if name not in withdrawn)
    return replace(rest, names=names, arms=kept.cumsum()[rest.arms] - 1), kept


def with_family(history: Rewards, given: str | None, reading: Reading) -> tuple[Rewards, str]:
    """Return the history and its reward family. Bernoulli rates become whole successes."""
    if given is None:
        return history, "bernoulli" if history.binary else "gaussian"
    successes = check.choice("--family", given, FAMILIES) == "bernoulli"
    return as_successes(history, reading) if successes else history, given


def checked_control(given: Any, names: tuple[str, ...], kept: tuple[str, ...]) -> str | None:
    if given is None:
        return None
    name = check.choice("--control", _names("control", [given], names)[0], names)
    if name not in kept:
        raise ValueError(f"the control {name!r} is withdrawn, so its rewards are not used")
    return name


def _names(flag: str, given: Any, known: tuple[str, ...]) -> list[str]:
    """Return the arms' names as the data writes them, where 1 may have become 1.0."""
    if given is None:
        return []
    several = check.is_list(given) or isinstance(given, set | frozenset)
    names = [*map(arm_name, given if several else [given])]
    if "" in names:
        raise ValueError(f"--{flag} needs a name")
    written = {name.removesuffix(".0"): name for name in known} | {name: name for name in known}
    names = [written.get(name) or written.get(name.removesuffix(".0"), name) for name in names]
    return sorted(names) if isinstance(given, set | frozenset) else names


def checked_min_share(given: float | None, split: int | None, n_arms: int) -> float | None:
    if given is None:
        return None
    if split is None:
        raise ValueError("--min-share is a share of the next batch, so it needs --split")
    return check.number(f"--min-share, with {n_arms:,} arms,", given, low=0, high=1 / n_arms)


def remaining_batches(
    history: Rewards, horizon: int | None, batch_size: int | None, split: int | None
) -> tuple[int, ...] | None:
    """Return the sizes of the batches that are left, or None if there is no horizon."""
    done = sum(history.pulls.tolist())
    check.integer("the pulls so far", done, low=0, high=check.MAX_HORIZON - 1)
    check.integer("--split", split or 1, low=1, high=check.MAX_HORIZON - done)
    if horizon is None:
        if batch_size is not None:
            raise ValueError("--batch-size divides the pulls left, so it needs --horizon")
        return None
    next_ones = "" if split is None else f" and the next {split:,}"
    name = f"--horizon, which counts the {done:,} pulls so far{next_ones},"
    left = check.integer(name, horizon, low=done + (split or 1), high=check.MAX_HORIZON) - done
    if batch_size is None:
        batch_size = split or (int(history.pulls[-1]) if done else 1)
    if split is None:
        return schedule(left, batch_size)
    return (split, *(schedule(left - split, batch_size) if left > split else ()))
