"""`bandit-gym train`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from agents.cli import options
from agents.cli.saving import save
from agents.files.writing import check_writable
from agents.results import plots
from agents.specs.arguments import parse_arguments
from agents.training.api import Training, curve_table, plot_curve
from agents.training.config import ALGORITHMS, OBJECTIVES
from agents.training.mixture import is_mixture


def train(
    envs: Annotated[
        list[str],
        Argument(
            metavar="ENV...",
            help="An environment id. Or a mixture: several, each written ID or ID:key=value,...; "
            "file.py:function, which draws them; or varied, the generalist's problems.",
        ),
    ],
    algo: Annotated[str, Option(help=f"One of: {', '.join(ALGORITHMS)}.")] = "ppo",
    objective: Annotated[
        str, Option(help=f"One of: {', '.join(OBJECTIVES)}. The second needs -e split=true.")
    ] = "regret",
    env_arg: options.EnvArguments = None,
    seed: options.Seed = 0,
    changes: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="KEY=VALUE", help="Change a setting, as in steps=500000. Repeatable."
        ),
    ] = None,
    start: Annotated[
        str | None, Option(metavar="AGENT", help="Go on from a saved agent, ppo or generalist.")
    ] = None,
    callback: Annotated[
        str | None,
        Option(metavar="FILE.py:NAME", help="A Stable-Baselines3 callback, or a list of them."),
    ] = None,
    tensorboard_log: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write TensorBoard's logs there.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Where to save; ENV-ALGO-SEED.npz by default.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="The learning curve; beside the agent by default.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace a saved agent.")] = False,
) -> None:
    """Train an RL agent and save its best checkpoint.

    Ctrl-C keeps the best so far.
    """
    problems, name = _problems(envs, env_arg or [])
    training = Training(problems, algo, seed, parse_arguments(changes or []), start, objective)
    target = out or Path(f"{name}-{algo}-{seed}.npz")
    picture = plot or target.with_name(f"{target.stem}-curve.png")
    check_writable(target)
    plots.check_target(picture)
    if target.exists() and not force:
        raise ValueError(f"{target} exists; give another --out, or --force to replace it")
    agent = training.run(
        progress=True,
        keep=lambda best: save(target, best.save),
        callback=callback,
        tensorboard_log=tensorboard_log,
    )
    save(target, agent.save)
    print(f"{curve_table(agent.recipe)}\nSaved {target}")
    if not agent.recipe["finished"]:
        raise typer.Exit(130)
    save(picture, lambda path: plot_curve(agent.recipe, path))
    print(f"Saved {picture}")


def _problems(texts: list[str], shared: list[str]) -> tuple[Any, str]:
    """Return what to train on, and its name in a file's. `shared` arguments go to each id."""
    if any(map(is_mixture, texts)):
        if len(texts) > 1 or shared:
            source = next(filter(is_mixture, texts))
            raise ValueError(f"{source} draws its own problems; give no other ENV, and no -e")
        return texts[0], texts[0].rpartition(":")[2]
    parts = [text.removeprefix("bandit_gym:").partition(":") for text in texts]
    envs = [options.make_env(name, [own] * bool(own) + shared) for name, _, own in parts]
    return (envs, "mixture") if len(envs) > 1 else (envs[0], parts[0][0])
