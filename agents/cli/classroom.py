"""`bandit-gym check`, `grade` and `new-assignment`."""

import shlex
import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from agents.cli import options
from agents.engine.environment import describe, resolve
from agents.grading.faults import Fault, Kind, Limits, printable
from bandit_gym.core import checks

_OUT = Path("grades")
_CPU_SECONDS = 10


def check(
    agent: Annotated[
        str,
        Argument(
            metavar="FILE", help="A .py file, my_agent.py:MyAgent, a notebook, zip or folder."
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
        float | None, Option(help=f"The limit on processor time; {_CPU_SECONDS} by default.")
    ] = None,
) -> None:
    """Find an agent's mistakes, or try it on an assignment.

    It says in plain words what is wrong. The exit status is 1 if anything is.
    """
    from agents.grading.checking import check_first_suitable, default_environments
    from agents.grading.process import require_posix

    require_posix()
    file, name = _agent_and_class(agent)
    if assignment is not None:
        if env or env_arg or cpu_seconds is not None:
            raise ValueError("an assignment sets its own problems and limits; give only --seed")
        _try_assignment(file, name, assignment, seed or 0)
        return
    if seed is not None:
        raise ValueError("--seed needs --assignment")
    if env_arg and env is None:
        raise ValueError("--env-arg needs --env")
    seconds = _CPU_SECONDS if cpu_seconds is None else cpu_seconds
    limits = Limits.of(checks.number("--cpu-seconds", seconds, above=0, high=10**6))
    envs = [resolve(options.make_env(env, env_arg))] if env else default_environments()
    played, faults = check_first_suitable(file, name, envs, limits)
    count = f"{len(faults) or 'no'} problem{'s' * (len(faults) != 1)}"
    print(f"{printable(agent)}: {count} found on {describe(played)}.")
    _show(faults)
    if faults:
        raise Exit(1)


def _agent_and_class(text: str) -> tuple[Path, str | None]:
    from agents.grading.archives import is_zip
    from agents.grading.contents import is_code

    start, _, name = text.rpartition(":")
    file, name = (Path(start), name) if is_code(Path(start)) else (Path(text), "")
    if not file.exists():
        raise ValueError(f"there is no agent file {file}")
    if not (is_code(file) or is_zip(file) or file.is_dir()):
        raise ValueError(f"{file} is not a .py file, a notebook, a zip or a folder")
    return file, name or None


def _try_assignment(file: Path, name: str | None, assignment: Path, seed: int) -> None:
    from agents.grading.trying import try_out

    seed = checks.integer("--seed", seed, low=0, high=checks.MAX_SEED)
    table, mark = try_out(file, name, assignment, seed)
    print(table)
    _show([*mark.faults, *mark.advice])
    if mark.faults or any(each.kind is not Kind.BUILT_IN for each in mark.advice):
        raise Exit(1)


def _show(faults: list[Fault]) -> None:
    for fault in faults:
        print(f"\n{fault.kind.capitalize()}")
        print(textwrap.indent("\n".join(textwrap.wrap(fault.message, 90)), "  "))
        for line in fault.lines:
            print(f"    {line}")


def grade(
    assignment: Annotated[Path, Argument(help="A TOML assignment file.")],
    submissions: Annotated[
        Path, Argument(help="The course site's zip, or a folder with each student's work.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results.")] = _OUT,
    workers: options.Workers = -1,
) -> None:
    """Grade a class, with a gradebook and feedback pages.

    Submissions run as you: this is no sandbox.
    """
    from agents.grading.gradebook import PAGES
    from agents.grading.grading import GRADEBOOK, grade_class
    from agents.grading.process import require_posix

    require_posix()
    print(grade_class(assignment, submissions, out, workers))
    print(f"\nSaved {out / GRADEBOOK}, and a page for each submission in {out / PAGES}")


def new_assignment(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Write a starter assignment, with a student's template."""
    from agents.grading.starter import ASSIGNMENT, HANDOUT, SUBMISSIONS, write_starter

    write_starter(folder)
    grading = shlex.join(
        ["bandit-gym", "grade", str(folder / ASSIGNMENT), str(folder / SUBMISSIONS)]
    )
    print(f"Keep {folder / ASSIGNMENT} to yourself: it holds the seed and a hidden problem.")
    print(f"Give students {folder / HANDOUT}: the public problems, and agent.py to start from.")
    print(f"Put their work in {folder / SUBMISSIONS}, and then run\n\n    {grading}")
