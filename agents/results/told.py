"""Puts into words what agents were told of a problem, and which of them used a prior."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from bandit_gym import Problem


class Played(Protocol):
    """The part of a `Result` that these words need."""

    @property
    def problem(self) -> Problem: ...
    @property
    def true_problem(self) -> Problem: ...
    @property
    def used_prior(self) -> bool | None: ...


def _prior(problem: Problem) -> str | None:
    if (prior := problem.prior) is None:
        return None
    if "std" in prior:
        return f"a normal prior (mean {prior['mean']:g}, std {prior['std']:g})"
    if "alpha" in prior:
        return f"a Beta({prior['alpha']:g}, {prior['beta']:g}) prior"
    return f"a uniform prior ({prior['low']:g} to {prior['high']:g})"


def _variance(problem: Problem) -> str | None:
    if problem.variance is None:
        return None
    if problem.variances is None:
        return f"variance at most {problem.variance:g}"
    if (least := min(problem.variances)) < problem.variance:
        return f"each arm's variance ({least:g} to {problem.variance:g})"
    return f"variance {problem.variance:g}"


_WORDS: dict[str, Callable[[Problem], str | None]] = {
    "prior": _prior,
    "variance": _variance,
    "zeta": lambda problem: None if problem.zeta is None else f"zeta {problem.zeta:g}",
    "u0": lambda problem: None if problem.u0 is None else f"u0 {problem.u0:g}",
    "drift": lambda problem: f"drift {problem.drift:g}" if problem.drift else None,
}


def told_in_words(results: Sequence[Played], over: str = "point") -> str:
    """Return what one agent was told, on one problem or on several. `over` names those."""
    names = ["prior", "variance"]
    for name in ("zeta", "u0"):
        if any(_is_replaced(name, each) for each in results):
            names.append(name)
    if "zeta" not in names and any(map(_zeta_outlasts_variance, results)):
        names.append("zeta")
    if any(each.problem.drift for each in results):
        names.append("drift")
    return "; ".join(_over_problems(name, results, over) for name in names)


def _is_replaced(name: str, result: Played) -> bool:
    fields = ("variance", "variances") if name == "variance" else (name,)
    return any(getattr(result.problem, f) != getattr(result.true_problem, f) for f in fields)


def _zeta_outlasts_variance(result: Played) -> bool:
    """Return whether zeta, which bounds the variance, is told though the variance was replaced."""
    return result.problem.zeta is not None and _is_replaced("variance", result)


def _on_one_problem(name: str, result: Played) -> str:
    told = _WORDS[name](result.problem) or f"no {name}"
    if not _is_replaced(name, result):
        return told
    return f"{told}, in place of {_WORDS[name](result.true_problem) or 'none'}"


def _over_problems(name: str, results: Sequence[Played], over: str) -> str:
    if len(texts := {_on_one_problem(name, each) for each in results}) == 1:
        return texts.pop()
    counts = Counter(_how_told(name, each) for each in results)
    if len(counts) == 1:
        return f"{next(iter(counts))} at each {over}"
    return ", ".join(f"{how} at {n:,} {over}{'s' * (n > 1)}" for how, n in counts.items())


def _how_told(name: str, result: Played) -> str:
    if _WORDS[name](result.problem) is None:
        return f"no {name}"
    return f"a misstated {name}" if _is_replaced(name, result) else f"the true {name}"


def told_notes(results: Mapping[str, Sequence[Played]], *, over: str = "point") -> list[str]:
    """Return the sentences for under a table, from each agent's results on the same problems."""
    problems = max(results.values(), key=len)
    notes = [f"Told: {told_in_words(problems, over)}."]
    if any(each.used_prior is None for own in results.values() for each in own):
        return notes
    if any(each.problem.prior is not None for each in problems):
        users = _users(results, over, was_told=True)
        notes.append(f"Used the prior: {users}." if users else "No agent used the prior.")
    if users := _users(results, over, was_told=False):
        notes.append(f"Assumed a prior where none was told: {users}.")
    return [" ".join(notes)]


def _users(results: Mapping[str, Sequence[Played]], over: str, *, was_told: bool) -> str:
    """Return the agents that used a prior, on the problems that told one or on the others."""
    names = []
    for name, own in results.items():
        used = [each.used_prior for each in own if (each.problem.prior is not None) == was_told]
        if any(used):
            share = f" (at {used.count(True):,} of {len(used):,} {over}s)"
            names.append(name if all(used) else name + share)
    return ", ".join(names)
