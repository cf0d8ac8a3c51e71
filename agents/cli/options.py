"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from agents.engine.environment import Env, make
from agents.results import plots
from agents.results.table import rows_of, to_csv, to_json
from agents.specs.values import parse_arguments

EnvId = Annotated[str, Argument(metavar="ENV", help="An environment id; see `bandit-gym list`.")]
EnvArguments = Annotated[
    list[str] | None,
    Option("--env-arg", "-e", metavar="KEY=VALUE", help="An environment argument. Repeatable."),
]
AGENT_FORMS = "NAME, NAME:key=value,key=value, my_file.py:MyAgent or a saved agent's file."
Agents = Annotated[
    list[str],
    Option(
        "--agent",
        "-a",
        metavar="AGENT",
        help=f"{AGENT_FORMS} A quoted pattern such as 'ppo-*.npz' is several seeds. Repeatable.",
    ),
]
TrustPickle = Annotated[
    bool,
    Option("--trust-pickle", help="Load Stable-Baselines3 zips. Loading one can run any code."),
]
Runs = Annotated[int, Option(help="Runs for each agent.")]
Seed = Annotated[int, Option(help="The same seed gives the same numbers.")]
Workers = Annotated[int, Option(help="Parallel workers, or -1 for all cores.")]
Json = Annotated[bool, Option("--json", help="Print JSON in place of the table.")]
Csv = Annotated[bool, Option("--csv", help="Print CSV in place of the table.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Save a plot: .png, .pdf or .svg.")]


def make_env(name: str, arguments: list[str] | None) -> Env:
    return make(name, **parse_arguments(arguments or []))


class Output:
    """Where a result goes. It is checked before the work starts."""

    def __init__(self, json: bool, csv: bool, plot: Path | None) -> None:
        if json and csv:
            raise ValueError("give --json or --csv, not both")
        if plot is not None:
            plots.check_target(plot)
        self.json, self.csv, self.plot = json, csv, plot

    def show(self, result: Any, text: str, settings: dict[str, Any]) -> None:
        if self.json:
            print(to_json({**settings, "results": rows_of(result)}))
        else:
            print(to_csv(rows_of(result)) if self.csv else f"{text}\n", end="")
        if self.plot is not None:
            result.plot(self.plot)
