"""The notes under the advice: how the rows were read, and what to do about what is lacking."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from agents.advice.asking import Answer
from agents.advice.choosing import Chooser
from agents.advice.evidence import Evidence
from agents.advice.shares import USUAL_FLOOR
from agents.advice.wording import listed, rivals
from bandit_gym.data import Reading, Rewards

if TYPE_CHECKING:
    from agents.advice.result import Advice

_SOURCES = {
    "given": "as given",
    "pooled": "pooled over the arms; --variance gives a known one",
    "bound": "the most that 0s and 1s can have, as it cannot be estimated yet",
}


def on_the_data(
    advice: Advice, seen: Rewards, playing: Rewards, evidence: Evidence, reading: Reading
) -> list[str]:
    kind = "mean" if reading.reward_is == "mean" else "sum"
    unit = f"a batch's {kind}" if seen.batched else "one pull"
    notes = [f"Rows: {advice.rows:,}, each {unit}. Model: {advice.family}.", *seen.notes]
    if seen.named_by_file:
        notes.append("There is no arm column, so each file is an arm; --arm-column names one.")
    if advice.periods is not None:
        lone = len(playing.arms) - len(evidence.fit.seen.arms)
        notes.append(
            f"Periods: {advice.periods:,}. The means are compared within them, and given at their "
            "average level."
        )
        notes += [f"Rows left out, as their period has one arm: {lone:,}."] * bool(lone)
    if advice.variance_source is not None:
        notes.append(f"Variance: {advice.variance:.4g}, {_SOURCES[advice.variance_source]}.")
        if advice.family == "gaussian" and advice.variance_source == "pooled" and _counts(playing):
            notes.append("If the rewards count successes, --family bernoulli tells more from them.")
        return notes
    until = "the arms' gaps vary" if advice.periods else "an arm has two rows that differ"
    need = "" if advice.chosen_by_agent else f", and {advice.agent} needs it"
    fix = ", or --family bernoulli if the rewards count successes" * _counts(playing)
    return [*notes, f"The variance cannot be estimated until {until}{need}. Give --variance{fix}."]


def on_the_agent(advice: Advice, chooser: Chooser, answer: Answer, open_ended: bool) -> list[str]:
    notes = []
    if advice.split is not None and not chooser.splits and advice.chosen_by_agent:
        notes.append(
            f"{advice.agent} plays one arm a batch, so that arm gets all that --min-share leaves."
        )
    if answer.indices is not None and advice.split is None:
        if math.inf in answer.indices:
            notes.append("An arm is due to be tried first, so there are no indices.")
        elif advice.minimize:
            turned = "failures" if advice.family == "bernoulli" else "negated rewards"
            notes.append(f"The agent was given the {turned}, so a larger index is still better.")
    if open_ended and not chooser.is_ours:
        left = "one pull" if advice.split is None else "only the next batch"
        notes.append(f"With no --horizon, the agent's observation showed {left} left.")
    return notes


def on_what_is_next(advice: Advice, chooser: Chooser, n_arms: int) -> list[str]:
    """Say when following the advice would not bring a verdict any nearer."""
    if advice.winner is not None:
        return []
    if advice.split is None:
        hint = "A period with one arm compares nothing; --split divides the next batch."
        return [hint] * (advice.periods is not None)
    scant = advice.split * USUAL_FLOOR / n_arms
    if chooser.agent is None and advice.min_share is None:
        kept = [
            arm["arm"]
            for arm in rivals(advice)
            if arm["chance_best"] is not None
            and arm["chance_best"] * advice.split + 1 < arm["next_pulls"] < scant + 1
        ]
        reason = "so that a verdict can come; --min-share 0 follows the chances alone."
        return [f"The split keeps some pulls for {listed(kept)}, {reason}"] if kept else []
    starved = [arm["arm"] for arm in rivals(advice) if arm["next_pulls"] < int(scant)]
    if not starved:
        return []
    return [
        f"The verdict waits on {listed(starved)}, and this split gives next to nothing there. "
        "To stop sooner, give a larger --min-share."
    ]


def _counts(seen: Rewards) -> bool:
    return seen.batched and bool(seen.counts.all())
