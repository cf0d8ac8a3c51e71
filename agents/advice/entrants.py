"""The arms of an experiment: those with rows, those not yet tried, and those withdrawn."""

from dataclasses import replace
from typing import Any

import numpy as np

from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Flags
from bandit_gym.data import Reading, Rewards, arm_name
from bandit_gym.data.names import twin_notes
from bandit_gym.data.reading import option

FAMILIES = ("bernoulli", "gaussian")


def with_untried(seen: Rewards, untried: Any) -> Rewards:
    names = tuple(dict.fromkeys([*seen.names, *_names("arm", untried)]))
    if len(names) < 2:
        found = f"only the arm {names[0]!r}" if names else "no rows"
        raise ValueError(f"the data has {found}; name each arm not yet tried with --arm")
    check.integer("the number of arms", len(names), low=2, high=check.MAX_ARMS)
    told = twin_notes(seen.names)
    notes = (*(note for note in seen.notes if note not in told), *twin_notes(names))
    return replace(seen, names=names, notes=notes)


def still_playing(seen: Rewards, excluded: Any) -> tuple[Rewards, Flags]:
    """Return the rows without the withdrawn arms, and which arms stay."""
    gone = {
        check.choice("arm to exclude", name, seen.names) for name in _names("exclude", excluded)
    }
    stays = np.array([name not in gone for name in seen.names])
    if stays.sum() < 2:
        raise ValueError(f"{option('exclude')} leaves fewer than two arms to choose from")
    rest = seen.only(stays[seen.arms])
    names = tuple(name for name in seen.names if name not in gone)
    return replace(rest, names=names, arms=stays.cumsum()[rest.arms] - 1), stays


def with_family(seen: Rewards, given: str | None, reading: Reading) -> tuple[Rewards, str]:
    """Return the family too. Rates that were given for Bernoulli arms become whole successes."""
    if given is None:
        return seen, "bernoulli" if seen.binary else "gaussian"
    if check.choice("--family", given, FAMILIES) != "bernoulli":
        return seen, given
    rates = seen.rewards / seen.pulls
    within = (rates >= 0) & (rates <= 1)
    if reading.reward_is == "mean":
        for at in np.flatnonzero(~within)[:1]:
            raise ValueError(
                f"--family bernoulli needs rates from 0 to 1, but {seen.names[seen.arms[at]]!r} "
                f"has {rates[at]:g}"
            )
        return replace(seen, rewards=seen.rewards.round()), given
    for at in np.flatnonzero(~seen.counts)[:1]:
        fix = f"; for rates, give {option('reward_is', 'mean')}" if 0 < seen.rewards[at] < 1 else ""
        if not seen.batched and seen.rewards[at] > 1:
            fix = f"; if a row is a batch, name its pulls with {option('pulls_column')}"
        raise ValueError(
            f"--family bernoulli needs counts of successes, but {seen.names[seen.arms[at]]!r} "
            f"has a reward of {seen.rewards[at]:g} from {seen.pulls[at]:,} pulls{fix}"
        )
    return seen, given


def _names(flag: str, given: Any) -> list[str]:
    if given is None:
        return []
    several = check.is_list(given) or isinstance(given, set | frozenset)
    names = [*map(arm_name, given if several else [given])]
    if "" in names:
        raise ValueError(f"--{flag} needs a name")
    return sorted(names) if isinstance(given, set | frozenset) else names
