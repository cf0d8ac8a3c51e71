"""The options that several commands share, and the printing and saving of their results."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import gettempdir
from typing import Annotated, Any
from uuid import uuid4

from typer import Argument, Option

from agents.arguments import parse_arguments
from agents.engine.environment import Env
from agents.results import plots
from agents.results.figure_options import checked_options
from agents.results.records import KINDS, is_per, record_names
from agents.results.table import rows_of, to_csv, to_json
from agents.scoring.suite import make_by_name

EnvId = Annotated[
    str,
    Argument(
        metavar="ENV",
        help="An environment id, or a problem of the suite such as doses; see `bandit-gym list`.",
    ),
]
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
        help=f"{AGENT_FORMS} tuned:NAME tunes it first, and tuned-ucb is the best of the UCB "
        "policies, tuned. trained:ppo trains on the problem first, as does a class with fit_to. "
        "A quoted pattern such as 'ppo-*.npz' is several seeds. "
        "MODEL.zip:deterministic=false makes a model sample its actions, and "
        "MODEL.zip:vec_normalize=FILE gives its statistics. Repeatable.",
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
Figure = Annotated[
    list[str] | None,
    Option(
        metavar="KEY=VALUE",
        help="How to draw: agents=a,b; size=3.4,2.5 in inches; title=TEXT or false; log_x or "
        "log_y=true or false. Repeatable.",
    ),
]
Record = Annotated[
    list[str] | None,
    Option(metavar="NAME", help=f"Also measure any of: {', '.join(KINDS)}. Repeatable."),
]
RankBy = Annotated[
    str,
    Option(
        metavar="MEASURE",
        help="regret, or simple_regret: the gap of the arm that an agent recommends at the end.",
    ),
]
PerRun = Annotated[
    bool, Option("--per-run", help="Print each run's regret and records, as CSV or in the JSON.")
]
Curves = Annotated[
    bool, Option("--curves", help="Print the regret, optimal and reward curves, likewise.")
]


def make_env(name: str, arguments: list[str] | None) -> Env:
    return make_by_name(name, **parse_arguments(arguments or []))


def figure_options(texts: list[str] | None) -> Any:
    """Return the checked `figure=` keywords that the --figure flags give."""
    given = parse_arguments(texts or [])
    if isinstance(names := given.get("agents"), str):
        given["agents"] = [name.strip() for name in names.strip("[]").split(",")]
    checked_options(given)
    return given


@dataclass
class ResultOutput:
    """The flags that say where a result goes. Making it checks them, before the work starts."""

    agents: list[str]
    json: bool
    csv: bool
    plot: Path | None
    figure_flags: list[str] | None
    record_flags: list[str] | None = None
    per_run: bool = False
    curves: bool = False

    def __post_init__(self) -> None:
        if self.json and self.csv:
            raise ValueError("give --json or --csv, not both")
        if self.per_run and self.curves:
            raise ValueError("give --per-run or --curves, not both")
        if self.plot is not None:
            plots.check_target(self.plot)
        elif self.figure_flags:
            raise ValueError("--figure says how to draw; add --plot FILE to say where")
        self.figure = figure_options(self.figure_flags)
        checked_options(self.figure).pick(self.agents)
        names = [name.strip() for each in self.record_flags or () for name in each.split(",")]
        self.record = record_names(names)
        for name in self.record:
            if is_per("step", name) and not self.per_run:
                raise ValueError(
                    f"--record {name} has a value for each step of each run; add --per-run"
                )

    def show(self, result: Any, settings: dict[str, Any], before: Sequence[object] = ()) -> None:
        """Print and draw. If one fails, as into a closed pipe, the other is still done.

        The JSON includes `settings`, and plain text starts with the tables in `before`.
        """
        try:
            detail = None
            if self.per_run or self.curves:
                frame = result.to_frame(per_run=self.per_run, curves=self.curves)
                detail = frame.to_dict("records")
            if self.json:
                more = {"runs" if self.per_run else "curves": detail} if detail else {}
                print(to_json({**settings, "results": rows_of(result), **more}))
            elif self.csv or detail:
                print(to_csv(detail or rows_of(result)), end="")
            else:
                print(*before, result, sep="\n\n")
        finally:
            if self.plot is not None:
                save(self.plot, lambda path: result.plot(path, **self.figure))


def save(target: Path, write: Callable[[Path], object]) -> None:
    """Write `target`. If that fails, save a copy in the temporary folder for the error to name."""
    try:
        write(target)
    except (OSError, ValueError) as error:
        spare = Path(gettempdir(), f"bandit-gym-{uuid4().hex[:12]}", target.name)
        with suppress(OSError, ValueError):
            write(spare)
            error.add_note(f"(Saved {spare} in place of {target}.)")
        raise
