"""The commands for coursework: `check`, `new-assignment` and `grade`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from agents.cli import options
from agents.grading import api
from agents.grading.submissions.sites import SITES

_OUT = Path("grades")


def check(
    agent: Annotated[
        str,
        Argument(
            metavar="FILE", help="A .py file, my_agent.py:MyAgent, a notebook, archive or folder."
        ),
    ],
    assignment: Annotated[
        Path | None, Option(metavar="FILE", help="Try this assignment's public problems.")
    ] = None,
    seed: Annotated[
        int | None, Option(help="With --assignment, a seed of your own; 0 by default.")
    ] = None,
    env: Annotated[
        str | None, Option(metavar="ID", help="Check on this environment, not on Bernoulli arms.")
    ] = None,
    env_arg: options.EnvArguments = None,
    cpu_seconds: Annotated[
        float | None, Option(help=f"The limit on processor time; {api.CPU_SECONDS} by default.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, for another autograder.")] = False,
) -> None:
    """Find an agent's mistakes, or try it on an assignment.

    It says in plain words what is wrong. The exit status is 1 if anything is.
    """
    if env_arg and env is None:
        raise ValueError("--env-arg needs --env")
    made = options.make_env(env, env_arg) if env else None
    findings = api.check(agent, env=made, assignment=assignment, seed=seed, cpu_seconds=cpu_seconds)
    print(findings.to_json() if as_json else findings)
    if not findings.ok:
        raise Exit(1)


def grade(
    assignment: Annotated[Path, Argument(help="A TOML assignment file.")],
    submissions: Annotated[
        Path, Argument(help="The course site's zip, or a folder with each student's work.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results.")] = _OUT,
    site: Annotated[
        str | None, Option(metavar="NAME", help=f"Where the work comes from: {', '.join(SITES)}.")
    ] = None,
    roster: Annotated[
        Path | None,
        Option(metavar="FILE", help="Canvas's or Moodle's class list, to write a file for it."),
    ] = None,
    workers: options.Workers = -1,
) -> None:
    """Grade a class, with a gradebook and feedback pages.

    Submissions run as you: this is no sandbox.
    """
    from agents.grading.grading import grade_class

    api.require_posix()
    print(grade_class(assignment, submissions, out, workers, site=site, roster_file=roster))


def new_assignment(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Write a starter assignment, with a student's template."""
    from agents.grading.assignment import ASSIGNMENT, HANDOUT, SUBMISSIONS, write_starter

    write_starter(folder)
    grading = shlex.join(
        ["bandit-gym", "grade", str(folder / ASSIGNMENT), str(folder / SUBMISSIONS)]
    )
    print(f"Keep {folder / ASSIGNMENT} to yourself: it holds the seed and a hidden problem.")
    print(f"Give students {folder / HANDOUT}: the public problems, and agent.py to start from.")
    print(f"Put their work in {folder / SUBMISSIONS}, and then run\n\n    {grading}")
