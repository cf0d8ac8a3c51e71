"""The commands that play agents and print their regret."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents.cli import options
from agents.cli.saving import save
from agents.engine import api
from agents.engine import api as sweeping
from agents.engine.environment import make
from agents.reproduce import REPRODUCTIONS
from agents.reproduce.common import Effort
from agents.results import plots
from agents.results.sweep import grid_table
from agents.specs.agents import agents_from
from agents.specs.arguments import parse_arguments, parse_grid
from bandit_gym.core import checks as check


def compare(
    env: options.EnvId,
    agent: options.Agents,
    env_arg: options.EnvArguments = None,
    runs: options.Runs = 1000,
    seed: options.Seed = 0,
    workers: options.Workers = 1,
    json: options.Json = False,
    csv: options.Csv = False,
    plot: options.Plot = None,
    trust_pickle: options.TrustPickle = False,
    record: options.Record = None,
    rank_by: options.RankBy = "regret",
    per_run: options.PerRun = False,
    curves: options.Curves = False,
    figure: options.Figure = None,
) -> None:
    """Rank agents by their regret on the same bandits.

    With --rank-by, they are ranked by simple regret.
    """
    output = options.Output(json, csv, plot, record, per_run, curves, figure, agent)
    made = options.make_env(env, env_arg)
    result = api.compare(
        agents_from(agent, trust_pickle),
        made,
        runs=runs,
        seed=seed,
        workers=workers,
        progress=True,
        record=output.record,
        rank_by=rank_by,
    )
    settings = {"env": env, "env_args": parse_arguments(env_arg or []), "seed": seed}
    output.show(result, str(result), settings)


def sweep(
    env: options.EnvId,
    agent: options.Agents,
    over: Annotated[
        str,
        Option(metavar="KEY=VALUES", help="The grid: gap=1,2,4 or, with both ends, gap=0:10:0.5."),
    ],
    env_arg: options.EnvArguments = None,
    runs: options.Runs = 1000,
    seed: options.Seed = 0,
    workers: options.Workers = 1,
    json: options.Json = False,
    csv: options.Csv = False,
    plot: options.Plot = None,
    trust_pickle: options.TrustPickle = False,
    record: options.Record = None,
    rank_by: options.RankBy = "regret",
    per_run: options.PerRun = False,
    curves: options.Curves = False,
    figure: options.Figure = None,
) -> None:
    """Compare agents over a grid, and find their worst cases.

    The grid is of one of the environment's arguments.
    """
    output = options.Output(json, csv, plot, record, per_run, curves, figure, agent)
    argument, values = parse_grid(over)
    fixed = parse_arguments(env_arg or [])
    if argument in fixed:
        raise ValueError(f"{argument} is given both by --over and by --env-arg")
    made, players = make(env, **fixed, **{argument: values[0]}), agents_from(agent, trust_pickle)
    result = sweeping.sweep(
        players,
        made,
        argument,
        values,
        runs=runs,
        seed=seed,
        workers=workers,
        progress=True,
        record=output.record,
        rank_by=rank_by,
    )
    settings = {"env": env, "env_args": fixed, "seed": seed, "argument": argument}
    tables = [*(result.comparisons if output.record else ()), grid_table(result), result]
    output.show(result, "\n\n".join(map(str, tables)), settings)


def reproduce(
    name: Annotated[str, Argument(help=f"One of: {', '.join(REPRODUCTIONS)}.")],
    runs: Annotated[int | None, Option(help="Runs for each point, in place of its own.")] = None,
    seed: options.Seed = 0,
    workers: options.Workers = -1,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Where to draw; NAME.png by default.")
    ] = None,
) -> None:
    """Draw a figure from the textbook or from a paper.

    It is simulated afresh, and our values are printed beside the published ones.
    """
    module = REPRODUCTIONS[check.choice("reproduction", name, REPRODUCTIONS)]
    target = plot or Path(f"{name}.png")
    plots.check_target(target)
    tables, figure = module.reproduce(Effort(runs, seed, workers, progress=True))
    try:
        print(*tables, sep="\n\n")
    finally:
        save(target, lambda path: plots.save(figure, path))
    print(f"\nSaved {target}")
