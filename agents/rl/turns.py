"""Under a delay, arms that have paid nothing yet take turns, so none is repeated during the wait.

Arrays have a row for each run. `chosen` counts the pulls given to each arm, and `seen` those that
have arrived.
"""

import numpy as np

from bandit_gym.core.types import Floats, Ints


def in_turn(arms: Ints, chosen: Ints, seen: Ints) -> Ints:
    """Replace each arm that is unseen by the least chosen unseen one: itself, or the next after it.

    >>> in_turn(np.array([1, 0]), np.array([[1, 1, 0]] * 2), np.array([[1, 0, 0]] * 2)).tolist()
    [2, 0]
    """
    n_arms, unseen = chosen.shape[1], seen == 0
    waits = unseen[np.arange(len(arms)), arms]
    if not waits.any():
        return arms
    places = chosen * n_arms + (np.arange(n_arms) - arms[:, None]) % n_arms
    return np.where(waits, np.where(unseen, places, np.iinfo(np.int64).max).argmin(axis=1), arms)


def shares_in_turn(shares: Floats, batch: Ints, chosen: Ints, seen: Ints) -> Floats:
    """Keep the unseen arms' joint share, and divide it so as to level what they have been given."""
    unseen = seen == 0
    joint = (shares * unseen).sum(axis=1, keepdims=True)
    given = (chosen * unseen).sum(axis=1, keepdims=True) + joint * batch[:, None]
    level = given / np.maximum(unseen.sum(axis=1, keepdims=True), 1)
    short = np.maximum(level - chosen, 0) * unseen
    whole = np.maximum(short.sum(axis=1, keepdims=True), 1e-300)
    return np.where(unseen, joint * short / whole, shares)
