"""What the rows show, whichever agent is asked. From here on, a larger mean is better."""

from dataclasses import dataclass, replace

import numpy as np

from agents.advice.fitting import Fit, fit_of, grid_of
from agents.advice.noise import Noise, noise_of
from agents.advice.verdict import Verdict, verdict_of
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.data import Rewards


@dataclass(frozen=True)
class Evidence:
    """`refuted` is how many times more than a given variance the rows vary, if it was set aside."""

    family: str
    fit: Fit
    noise: Noise
    verdict: Verdict
    refuted: float | None


def weigh(
    seen: Rewards, family: str, variance: float | None, confidence: float, entrants: int
) -> Evidence:
    fit = fit_of(seen)
    noise = noise_of(fit, family, variance)
    if refuted := noise.excess if variance else None:
        noise = noise_of(fit, family, None)
    return Evidence(family, fit, noise, verdict_of(fit, noise, 1 - confidence, entrants), refuted)


def levelled(evidence: Evidence) -> Rewards:
    """Return the rows less their periods' levels, for an agent that knows nothing of periods."""
    fit, seen = evidence.fit, evidence.fit.seen
    if seen.periods is None:
        return seen
    rewards = seen.rewards - seen.pulls * fit.levels[seen.periods]
    if evidence.family == "bernoulli":  # its agents need whole successes, and no more than pulls
        cells = seen.periods * len(seen.names) + seen.arms
        rewards = _with_totals(seen.rewards, seen.pulls, cells, grid_of(seen, rewards).ravel())
        totals = np.nan_to_num(fit.means) * fit.pulls.sum(0)
        rewards = _with_totals(rewards, seen.pulls, seen.arms, totals)
    return replace(seen, rewards=rewards)


def _with_totals(hits: Floats, pulls: Ints, groups: Ints, totals: Floats) -> Floats:
    """Turn evenly spaced successes into failures, or the reverse, to give each group its total."""
    now, sizes = (np.bincount(groups, each, len(totals)) for each in (hits, pulls))
    change = totals.round().clip(0, sizes) - now
    order = groups.argsort(kind="stable")
    groups = groups[order]
    room = np.where(change[groups] > 0, (pulls - hits)[order], hits[order])
    whole = np.bincount(groups, room, len(totals))
    ends = room.cumsum() - (whole.cumsum() - whole)[groups]
    rate = (abs(change) / whole.clip(1))[groups]
    turned = np.minimum(np.floor(ends * rate + 0.5) - np.floor((ends - room) * rate + 0.5), room)
    changed = hits.copy()
    changed[order] += np.sign(change[groups]) * turned
    return changed
