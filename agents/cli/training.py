"""`bandit-gym train`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from agents.cli import options
from agents.files.writing import check_writable
from agents.results import plots
from agents.specs.values import parse_arguments
from agents.training.api import Training
from agents.training.learning_curve import curve_table, plot_curve
from agents.training.recipes import ALGORITHMS


def train(
    env: options.EnvId,
    algo: Annotated[str, Option(help=f"One of: {', '.join(ALGORITHMS)}.")] = "ppo",
    env_arg: options.EnvArguments = None,
    seed: options.Seed = 0,
    changes: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="KEY=VALUE", help="Change a setting, as in steps=500000. Repeatable."
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where to save; ENV-ALGO-SEED.npz by default.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="The learning curve; beside the agent by default.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace a saved agent.")] = False,
) -> None:
    """Train an RL agent and save its best checkpoint. Ctrl-C keeps the best so far."""
    training = Training(options.make_env(env, env_arg), algo, seed, parse_arguments(changes or []))
    target = out or Path(f"{env.rpartition(':')[2]}-{algo}-{seed}.npz")
    picture = plot or target.with_name(f"{target.stem}-curve.png")
    check_writable(target)
    plots.check_target(picture)
    if target.exists() and not force:
        raise ValueError(f"{target} exists; give another --out, or --force to replace it")
    agent = training.run(progress=True, keep=lambda best: best.save(target))
    agent.save(target)
    print(f"{curve_table(agent.recipe)}\nSaved {target}")
    if not agent.recipe["finished"]:
        raise typer.Exit(130)
    plot_curve(agent.recipe, picture)
    print(f"Saved {picture}")
