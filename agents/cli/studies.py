"""`bandit-gym run` and `bandit-gym report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from agents.cli import options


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
