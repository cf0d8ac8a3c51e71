"""`bandit-gym check` and `bandit-gym grade`."""

import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from agents.cli import options
from agents.engine.environment import describe, resolve
from bandit_gym.core import checks
from bandit_gym.core.user_code import split_file

_OUT = Path("grades")


def check(
    agent: Annotated[str, Argument(metavar="FILE", help="my_agent.py, or my_agent.py:MyAgent.")],
    env: Annotated[
        str | None, Option(metavar="ID", help="Check on this environment, not on Bernoulli arms.")
    ] = None,
    env_arg: options.EnvArguments = None,
    cpu_seconds: Annotated[float, Option(help="The limit on processor time.")] = 10,
) -> None:
    """Say in plain words what is wrong with an agent. The exit status is 1 if anything is."""
    from agents.classroom.checking import check_first_suitable, default_environments
    from agents.classroom.faults import Limits, printable
    from agents.classroom.process import require_posix

    require_posix()
    file, name = split_file(agent) if ".py:" in agent else (agent, None)
    if not Path(file).is_file():
        raise ValueError(f"there is no agent file {file}")
    if Path(file).suffix.lower() != ".py":
        raise ValueError(f"{file} is not a .py file; save the agent's class in one")
    if env_arg and env is None:
        raise ValueError("--env-arg needs --env")
    limits = Limits.of(checks.number("--cpu-seconds", cpu_seconds, above=0, high=10**6))
    envs = [resolve(options.make_env(env, env_arg))] if env else default_environments()
    played, faults = check_first_suitable(Path(file), name, envs, limits)

    count = f"{len(faults) or 'no'} problem{'s' * (len(faults) != 1)}"
    print(f"{printable(agent)}: {count} found on {describe(played)}.")
    for fault in faults:
        print(f"\n{fault.kind.capitalize()}")
        print(textwrap.indent("\n".join(textwrap.wrap(fault.message, 90)), "  "))
        for line in fault.lines:
            print(f"    {line}")
    if faults:
        raise Exit(1)


def grade(
    assignment: Annotated[Path, Argument(help="A TOML assignment file.")],
    submissions: Annotated[Path, Argument(help="A folder with a .py file or a folder each.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results.")] = _OUT,
    workers: options.Workers = -1,
) -> None:
    """Score a folder of agents; write a gradebook and feedback pages. This is no sandbox."""
    from agents.classroom.gradebook import PAGES
    from agents.classroom.grading import GRADEBOOK, grade_folder
    from agents.classroom.process import require_posix

    require_posix()
    print(grade_folder(assignment, submissions, out, workers))
    print(f"\nSaved {out / GRADEBOOK}, and a page for each submission in {out / PAGES}")
