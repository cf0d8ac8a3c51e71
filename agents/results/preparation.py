"""Describes the tuning, training or other fitting that came before an agent's runs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from agents.results.records import REGRET, in_words
from agents.results.statistics import for_print


class Preparation(NamedTuple):
    """How an agent was fitted to a problem, and at what cost; for several seeds, that of each.

    Attributes:
        method: `"tuned"`, `"trained"` or, for any other `fit_to`, `"fitted"`.
        outcome: The chosen agent, as in a call; or the RL algorithm.
        values: The chosen arguments by name; none after training.
        env: The environment that it was fitted to.
        steps: The environment steps that it took, or `None` if its `fit_to` did not report them.
        cpu_seconds: The time that it took, over all workers.
        objective: What tuning minimised: `"regret"` or `"simple_regret"`. It is `None` for the
            other methods, and in the stores of release 0.2.0, which always tuned for regret.
    """

    method: str
    outcome: str
    values: Mapping[str, Any]
    env: str
    steps: int | None
    cpu_seconds: float
    objective: str | None = None

    def __format__(self, spec: str) -> str:
        return format(f"{self.outcome}, {method_of(self)} on {self.env} {cost_of([self])}", spec)

    def __str__(self) -> str:
        return for_print(format(self))


def method_of(preparation: Preparation) -> str:
    """Return the method in words, with what a tuning was for."""
    if preparation.method != "tuned":
        return preparation.method
    return f"tuned for {in_words(preparation.objective or REGRET)}"


def cost_of(preparations: Sequence[Preparation]) -> str:
    """Return the total cost in words, as the end of a sentence."""
    seconds = sum(each.cpu_seconds for each in preparations)
    time = f"{seconds:,.{int(seconds < 10)}f} CPU-seconds"
    if (steps := _total_steps(preparations)) is None:
        return f"in {time}"
    count = f"{steps / 1e6:,.{int(steps < 10**7)}f} million" if steps >= 10**6 else f"{steps:,}"
    return f"in {count} steps and {time}"


def _total_steps(preparations: Sequence[Preparation]) -> int | None:
    known = [each.steps for each in preparations if each.steps is not None]
    return sum(known) if len(known) == len(preparations) else None


def from_recipe(recipe: Mapping[str, Any]) -> Preparation | None:
    """Return the training that a recipe records, if any. Its cost counts that of its start."""
    if not (recipe.keys() >= {"algo", "env", "cpu_seconds"} and recipe.get("curve")):
        return None
    steps, seconds = recipe["curve"][-1]["steps"], recipe["cpu_seconds"]
    if (start := from_recipe(recipe.get("start", {}))) is not None:
        steps, seconds = steps + start.steps, seconds + start.cpu_seconds
    return Preparation("trained", recipe["algo"], {}, recipe["env"], steps, seconds)


def mean_preparation(seeds: Sequence[Preparation | None]) -> Preparation | None:
    """Return the training seeds' mean cost, if every one's is known."""
    known = [each for each in seeds if each is not None]
    if len(known) < len(seeds):
        return None
    steps = _total_steps(known)
    return known[0]._replace(
        outcome=" or ".join(dict.fromkeys(each.outcome for each in known)),
        env=" or ".join(dict.fromkeys(each.env for each in known)),
        steps=steps and steps // len(known),
        cpu_seconds=sum(each.cpu_seconds for each in known) / len(known),
    )
