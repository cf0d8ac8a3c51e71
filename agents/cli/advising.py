"""`bandit-gym advise`."""

import math
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from agents.advice import advising
from agents.advice.advising import Advice
from agents.cli import options
from agents.policies.base import is_stock
from agents.results.table import Table, to_json
from agents.specs.agents import build_agent, is_tuned, split_spec
from bandit_gym.data import Reading, Rewards, read

_SOURCES = {
    "given": "as given",
    "pooled": "pooled over the arms; --variance gives a known one",
    "bound": "the most that 0s and 1s can have, as it cannot be estimated yet",
}


def _text(metavar: str, description: str) -> Any:
    return Option(metavar=metavar, help=description)


def advise(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="CSV files, read as one. With no arm column, one an arm."),
    ],
    agent: Annotated[
        str, Option("--agent", "-a", metavar="AGENT", help=options.AGENT_FORMS)
    ] = "batch-ucb",
    arm: Annotated[list[str] | None, _text("NAME", "An arm not yet tried. Repeatable.")] = None,
    variance: Annotated[
        float | None, Option(help="The known variance of one pull; pooled from the data if not.")
    ] = None,
    family: Annotated[
        str | None, _text("NAME", "bernoulli or gaussian; bernoulli if each row is one 0 or 1.")
    ] = None,
    horizon: Annotated[
        int | None, Option(help="The pulls in all, with those so far, for agents that plan.")
    ] = None,
    batch_size: Annotated[
        int | None, Option(help="The pulls in each batch to come; by default, as in the last row.")
    ] = None,
    arm_column: Annotated[str | None, _text("HEADER", "In place of arm.")] = None,
    reward_column: Annotated[str | None, _text("HEADER", "In place of reward.")] = None,
    pulls_column: Annotated[
        str | None, _text("HEADER", "In place of pulls. Each row's reward is then a batch's sum.")
    ] = None,
    skip_incomplete: Annotated[
        bool, Option("--skip-incomplete", help="Skip rows with a missing value, and say how many.")
    ] = False,
    skip_rows: Annotated[int, Option(help="The lines above the header.")] = 0,
    decimal: Annotated[
        str | None, _text("MARK", "'.' or ',', for numbers that could be read either way.")
    ] = None,
    encoding: Annotated[str, _text("NAME", "The files' encoding, such as cp1252.")] = "utf-8",
    seed: options.Seed = 0,
    json: options.Json = False,
) -> None:
    """Read the rewards so far, and name the arm for the next batch."""
    reading = Reading(
        arm_column=arm_column,
        reward_column=reward_column,
        pulls_column=pulls_column,
        skip_incomplete=skip_incomplete,
        skip_rows=skip_rows,
        decimal=decimal,
        encoding=encoding,
    )
    if is_tuned(split_spec(agent)[0]):
        raise ValueError(
            "advise has no environment to tune on. Run `bandit-gym tune EmpiricalBandit-v0 "
            "-e data=FILE -a NAME`, and give the constant that it chooses, as in --agent ucb1:c=0.5"
        )
    player, seen = build_agent(*split_spec(agent)), read(files, reading)
    advice = advising.advise(
        seen,
        player,
        untried=arm or (),
        variance=variance,
        family=family,
        horizon=horizon,
        batch_size=batch_size,
        seed=seed,
    )
    notes = _notes(advice, seen, agent)
    if horizon is None and not is_stock(player):
        notes.append("With no --horizon, the agent's observation showed one pull left.")
    if not json:
        print(_table(advice, agent, notes))
        return
    content = {
        "next_arm": advice.names[advice.arm],
        "agent": agent,
        "chosen_by_agent": advice.by_agent,
        "seed": seed,
        "family": advice.family,
        "variance": advice.variance,
        "variance_source": advice.variance_source,
        "rows": len(seen.arms),
        "skipped_rows": seen.skipped,
        "arms": _records(advice),
        "notes": notes,
    }
    print(to_json(content))


def _records(advice: Advice) -> list[dict[str, Any]]:
    return [
        {
            "arm": name,
            "pulls": advice.pulls[at],
            "mean": advice.means[at],
            "low": advice.intervals[at, 0],
            "high": advice.intervals[at, 1],
            "index": math.nan if advice.indices is None else advice.indices[at],
        }
        for at, name in enumerate(advice.names)
    ]


def _table(advice: Advice, agent: str, notes: list[str]) -> Table:
    widths = [high - low for low, high in advice.intervals if high > low]
    # All figures get the decimals that show the narrowest interval's width to two figures.
    decimals = max(0, 1 - math.floor(math.log10(min(widths)))) if widths else None

    def figure(value: float) -> str:
        form = ".6g" if decimals is None else f".{decimals + 1}f"
        return "-" if math.isnan(value) else format(value, form)

    rows = [
        [
            each["arm"],
            f"{each['pulls']:,}",
            figure(each["mean"]),
            "-" if math.isnan(each["low"]) else f"{figure(each['low'])} to {figure(each['high'])}",
            figure(each["index"]),
        ]
        for each in _records(advice)
    ]
    why = f"by {agent}" if advice.by_agent else "the least tried"
    title = f"Next batch: {advice.names[advice.arm]} ({why})"
    return Table(title, ["arm", "pulls", "mean", "95% interval", "index"], rows, notes)


def _notes(advice: Advice, seen: Rewards, agent: str) -> list[str]:
    unit = "a batch's sum" if seen.batched else "one pull"
    notes = [f"Rows: {len(seen.arms):,}, each {unit}. Model: {advice.family}.", *seen.notes]
    if seen.named_by_file:
        notes.append("There is no arm column, so each file is an arm; --arm-column names one.")
    if advice.variance_source is not None:
        notes.append(f"Variance: {advice.variance:.4g}, {_SOURCES[advice.variance_source]}.")
    else:
        need = "" if advice.by_agent else f", and {agent} needs it"
        notes.append(
            f"The variance cannot be estimated until an arm has two rows that differ{need}. "
            "Give --variance, or --family bernoulli if the rewards count successes."
        )
    if advice.indices is not None and math.inf in advice.indices:
        notes.append("An index of inf marks an arm that is due to be tried first.")
    return notes
