"""Warnings that columns may have been meant another way. They change nothing that is read."""

import re
from typing import NamedTuple

import numpy as np

from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.data.numbers import counts_in
from bandit_gym.data.reading import Reading, option
from bandit_gym.data.rewards import Rewards

_PULLS = re.compile(
    r"\b(n|count|size|pulls|trials|sent|sends|delivered|emails|recipients|shown|impressions|views"
    r"|exposures|exposed|visits|visitors|sessions|users|customers|patients|participants|samples)\b"
)
_MEANS = re.compile(r"\b(mean|avg|average|rate|ratio|share|per|percent|pct|ctr|cvr|arpu)\b")
_PERIODS = re.compile(
    r"\b(period|date|time|hour|day|week|wk|month|quarter|year|batch|round|wave|cohort|phase|stage)\b"
)
_LABELS = re.compile(r"\b(id|no|number|index|row|age|zip|code)\b")
_FIRST_ROWS = 1000  # most columns are ruled out by these


class ColumnWarning(NamedTuple):
    """A warning's text, with each row's reward and pulls under the other reading."""

    text: str
    rewards: Floats
    pulls: Floats | Ints


def column_warnings_about(history: Rewards, reading: Reading) -> list[ColumnWarning]:
    """Return a warning if a spare column looks like the pulls, or the rewards look like means."""
    if reading.reward_is is not None or not len(history.arms):
        return []
    if not history.batched:
        return [] if history.binary or reading.pulls_column else _unnamed_pulls(history)
    if not _look_like_means(history, reading.header("reward")):
        return []
    text = (
        "The rewards look like means per pull, but were read as each batch's sum. Give "
        f"{option('reward_is', 'mean')}, or {option('reward_is', 'sum')} if they are sums."
    )
    return [ColumnWarning(text, history.rewards * history.pulls, history.pulls)]


def names_a_period(header: str) -> bool:
    return bool(_PERIODS.search(_words(header)))


def _words(header: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_\d]+", " ", header).casefold()


def _unnamed_pulls(history: Rewards) -> list[ColumnWarning]:
    """Return a warning if a spare column is named like pulls, or could be the trials."""
    for header in sorted(history.spare, key=lambda each: not _PULLS.search(_words(each))):
        named = bool(_PULLS.search(_words(header)))
        cells = history.spare[header]
        if not named and (names_a_period(header) or _LABELS.search(_words(header))):
            continue
        for rows in (slice(_FIRST_ROWS), slice(None)):
            pulls = counts_in(cells[rows])
            if pulls is None or pulls.max() < 2 or not pulls.all():
                break
            if not named and not _could_hold(pulls, history.rewards[rows]):
                break
        else:
            text = (
                f"The column {header!r} looks like the pulls, but each row was read as one pull. "
                f"Give {option('pulls_column', header)}, or {option('reward_is', 'single')} if "
                "each row is one."
            )
            assert pulls is not None
            are_rates = (history.rewards % 1).any() and abs(history.rewards).max() <= 1
            rewards = history.rewards * pulls if are_rates else history.rewards
            return [ColumnWarning(text, rewards, pulls)]
    return []


def _could_hold(pulls: Floats, rewards: Floats) -> bool:
    """Return whether the rewards could count successes among `pulls`. Serial numbers cannot."""
    if (rewards != rewards.round().clip(0, pulls)).any() or (np.diff(pulls) > 0).all():
        return False
    if len(pulls) < 10 or not np.ptp(pulls):
        return True
    return bool(np.ptp(rewards) and np.corrcoef(pulls, rewards)[0, 1] > 0.5)


def _look_like_means(history: Rewards, header: str) -> bool:
    rewards, pulls = history.rewards, history.pulls
    if _MEANS.search(_words(header)):
        return True
    if not (rewards % 1).any() or rewards.min() < 0:
        return False
    if (rewards.max() <= 1 and np.median(pulls) >= 10) or (rewards < pulls / 100).all():
        return True
    # A sum grows with its pulls, and a mean does not.
    sizes, paid = np.log(pulls[rewards > 0]), np.log(rewards[rewards > 0])
    return len(paid) > 2 and bool(np.ptp(sizes) > 0.4 and 4 * paid.var() < (paid - sizes).var())
