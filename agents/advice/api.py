"""`advise`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agents.advice import remarks
from agents.advice.asking import Question
from agents.advice.beliefs import beliefs_of
from agents.advice.cautions import cautions_about
from agents.advice.choosing import batches_to_come, choose, chooser_of, stand_in
from agents.advice.entrants import still_playing, with_family, with_untried
from agents.advice.evidence import levelled, weigh
from agents.advice.fitting import fit_of
from agents.advice.noise import intervals_of, noise_of
from agents.advice.records import arm_records
from agents.advice.result import Advice
from agents.advice.shares import checked_share, usual_floors, with_floors
from agents.files.writing import PathLike
from agents.results import plots
from bandit_gym.core import checks as check
from bandit_gym.data import Reading, read


def advise(
    data: Any,
    *,
    agent: Any = None,
    split: int | None = None,
    min_share: float | None = None,
    confidence: float = 0.95,
    minimize: bool = False,
    arm: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    variance: float | None = None,
    family: str | None = None,
    horizon: int | None = None,
    batch_size: int | None = None,
    arm_column: str | None = None,
    reward_column: str | None = None,
    pulls_column: str | None = None,
    period_column: str | None = None,
    arm_columns: str | Sequence[str] | None = None,
    reward_is: str | None = None,
    success: str | None = None,
    sheet: str | None = None,
    skip_incomplete: bool = False,
    skip_rows: int = 0,
    decimal: str | None = None,
    encoding: str = "utf-8",
    seed: int = 0,
    plot: PathLike | None = None,
) -> Advice:
    """Read an experiment's rewards so far. Give the next batch, and say whether it can stop.

    Args:
        data: The path of a CSV file or a workbook, a list of them, or a data frame.
        agent: An agent, or one as text. By default batch UCB, or split Thompson with `split`.
        split: The pulls of the next batch, to be divided among the arms.
        min_share: The least share of them for each arm. Without it, split Thompson keeps a tenth
            of an equal share for each arm that is not yet ruled out.
        confidence: That of the verdict, which holds however often one looks.
        minimize: Whether lower rewards are better.
        arm, exclude: The names of arms not yet tried, and of arms that have been withdrawn.
        variance: The known variance of one pull.
        family: `"bernoulli"` or `"gaussian"`; the former by default if each row is one 0 or 1.
        horizon, batch_size: The pulls in all, and in each batch to come, for agents that plan.
        arm_column, reward_column, pulls_column: The headers, if they are not those words.
        period_column: The header of the periods within which the arms are compared.
        arm_columns: The arms' headers, where each has a column of its own.
        reward_is: `"single"`, or a batch's `"sum"` or `"mean"`.
        success: The outcome that counts as 1, where there are two.
        sheet, skip_incomplete, skip_rows, decimal, encoding: How to read the files.
        seed: It is mixed with the number of pulls so far.
        plot: A file to draw the advice in.
    """
    given = locals()
    reading = Reading(**{name: given[name] for name in Reading.__dataclass_fields__})
    if split is not None:
        split = check.integer("--split", split, low=1, high=check.MAX_HORIZON)
    confidence = check.number("--confidence", confidence, low=0.5, high=0.999999)
    minimize = check.flag("minimize", minimize)
    variance = None if variance is None else check.positive("--variance", variance)
    seed = check.integer("--seed", seed, low=0, high=2**128)
    if plot is not None:
        plots.check_target(plot)
    chooser = chooser_of(agent, split)

    seen = with_untried(read(data, reading), arm)
    coming, done = batches_to_come(seen, horizon, batch_size, split), int(seen.pulls.sum())
    playing, stays = still_playing(seen, exclude)
    playing, family = with_family(playing, family, reading)
    min_share = checked_share(min_share, split, len(playing.names))
    upward = playing.reversed(family == "bernoulli") if minimize else playing
    evidence = weigh(upward, family, variance, confidence, len(seen.names))
    chances, losses = beliefs_of(evidence.fit, evidence.noise)
    cautions = cautions_about(playing, reading, evidence, minimize)
    # The table is in the user's own terms, under the variance that the agent is to use.
    fit = fit_of(playing) if minimize else evidence.fit
    noise = noise_of(fit, family, chooser.variance(variance))

    # With the seed alone, every batch of a campaign would get the same random draws.
    rng = np.random.default_rng([seed, done])
    rows = levelled(evidence)
    question = Question(rows, family, noise.variance, split or 1, coming, chooser.splits)
    chosen = choose(chooser, question, chances, done, rng)
    answer = chosen or stand_in(evidence.fit.means, split, rng)
    usual = min_share is None and chooser.agent is None
    floors = usual_floors(evidence.verdict) if usual else min_share or 0.0
    pulls = with_floors(answer.pulls, floors, rng)

    verdict, withheld = evidence.verdict, any(each.withholds for each in cautions)
    low, high = intervals_of(fit, noise).T
    columns = {"mean": fit.means, "low": low, "high": high, "index": answer.indices}
    columns |= {"next_pulls": None if split is None else pulls, "chance_best": chances}
    columns |= {"expected_loss": losses, "behind_low": verdict.low, "behind_high": verdict.high}
    advice = Advice(
        next_arm=playing.names[np.lexsort((-evidence.fit.means, -pulls))[0]],
        agent=chooser.name,
        chosen_by_agent=chosen is not None,
        winner=None if withheld or verdict.winner is None else playing.names[verdict.winner],
        leader=None if verdict.leader is None else playing.names[verdict.leader],
        withheld=withheld,
        confidence=confidence,
        minimize=minimize,
        split=split,
        min_share=min_share,
        seed=seed,
        family=family,
        variance=noise.variance,
        variance_source=noise.source,
        rows=len(seen.arms),
        skipped_rows=seen.skipped,
        periods=None if fit.inverse is None else len(fit.levels),
        arms=arm_records(seen, stays, columns),
        notes=[],
        warnings=[f"Warning: {caution.text}" for caution in cautions],
    )
    notes = remarks.on_the_data(advice, seen, playing, evidence, reading)
    notes += remarks.on_the_agent(advice, chooser, answer, open_ended=horizon is None)
    notes += remarks.on_what_is_next(advice, chooser, len(playing.names))
    advice = replace(advice, notes=[*notes, *advice.warnings])
    if plot is not None:
        advice.plot(plot)
    return advice
