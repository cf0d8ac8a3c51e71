"""The commands `train`, `run` and `report`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from agents.arguments import parse_arguments
from agents.cli import options
from agents.files.writing import check_writable
from agents.results import plots
from agents.results.records import MEASURES
from agents.training.api import Training
from agents.training.config import ALGORITHMS
from agents.training.mixture import is_mixture
from agents.training.recipe import curve_table, plot_curve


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
        str, Option(help=f"One of: {', '.join(MEASURES)}. The second needs -e split=true.")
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
        keep=lambda best: options.save(target, best.save),
        callback=callback,
        tensorboard_log=tensorboard_log,
    )
    options.save(target, agent.save)
    print(f"{curve_table(agent.recipe)}\nSaved {target}")
    if not agent.recipe["finished"]:
        raise Exit(130)
    options.save(picture, lambda path: plot_curve(agent.recipe, path))
    print(f"Saved {picture}")


def _problems(texts: list[str], shared: list[str]) -> tuple[Any, str]:
    """Return what to train on, and a name for its file. Each id gets the `shared` arguments."""
    if any(map(is_mixture, texts)):
        if len(texts) > 1 or shared:
            source = next(filter(is_mixture, texts))
            raise ValueError(f"{source} draws its own problems; give no other ENV, and no -e")
        return texts[0], texts[0].rpartition(":")[2]
    parts = [text.removeprefix("bandit_gym:").partition(":") for text in texts]
    envs = [options.make_env(name, [own] * bool(own) + shared) for name, _, own in parts]
    return (envs, "mixture") if len(envs) > 1 else (envs[0], parts[0][0])


def run(
    study: Annotated[Path, Argument(help="A TOML experiment file.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results.")],
    workers: options.Workers = -1,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Play the runs on this Dask scheduler.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the cells and the work to do, and stop.")
    ] = False,
    trust_pickle: options.TrustPickle = False,
) -> None:
    """Run the study that an experiment file describes.

    Run it again to go on after a stop, or to add to it.
    """
    from agents.studies.runner import StudyRun

    work = StudyRun(study, out, trust_pickle)
    if dry_run:
        print(work.preview())
        return
    print(work.run(workers, scheduler, progress=True))
    print(f"\nPlayed {work.played:,} new runs. The results are in {out}")


def report(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder of a finished study.")],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to write; DIR/report by default.")
    ] = None,
    figure: options.Figure = None,
) -> None:
    """Write a study's page, tables and figures.

    The page is HTML, the tables are CSV, Markdown and LaTeX, and the figures are PDF.
    """
    from agents.reports import write_report

    print(f"Saved {write_report(folder, out=out, figure=options.figure_options(figure))}")
