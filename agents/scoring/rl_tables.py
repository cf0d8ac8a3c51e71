"""The leaderboard's first tables: RL against the best classical policies, where there is room."""

import math
from pathlib import Path
from typing import Any

from agents.policies.base import BUILT_IN
from agents.reproduce.common import Effort
from agents.results.preparation import cost_of
from agents.results.result import Result
from agents.results.score import CLASSICAL, Ratio
from agents.results.scorecard import Scorecard
from agents.results.table import Table
from agents.rl.loading import load
from agents.scoring.api import ByProblem, benchmark
from agents.scoring.suite import suite

GROUPS = ("linked", "drift", "batches")
_HARD = "hint"  # its ratio can be so far from 1 that it would hide the others'
_GENERALIST, _PPO = "generalist", "PPO"


def trained_networks(folder: Path) -> ByProblem:
    """Return the training seeds on each problem of `GROUPS`, from files named PROBLEM-SEED.npz."""
    found = ByProblem()
    for name in (each.name for each in suite().values() if each.group in GROUPS):
        paths = sorted(folder.glob(f"{name}-[0-9]*.npz"))
        if not paths:
            raise ValueError(f"{folder} has no network for {name}, such as {name}-0.npz")
        found[name] = [load(path) for path in paths]
    return found


def rl_tables(networks: ByProblem, effort: Effort) -> str:
    """Return the table by group and the table by problem, as Markdown."""
    card = benchmark(
        {_GENERALIST: BUILT_IN[_GENERALIST](), _PPO: networks},
        problems=list(networks),
        runs=effort.runs,
        seed=effort.seed,
        keep=False,
    )
    return "\n".join(table.markdown() for table in (_by_group(card, effort), _by_problem(card)))


def closely(ratio: Ratio) -> str:
    """Return a ratio near 1 with three decimals."""
    return str(ratio) if math.isnan(ratio.low) else "{:.3f} ({:.3f} to {:.3f})".format(*ratio)


def verdict(ratio: Ratio) -> str:
    """Return what the first agent of a ratio does against the second."""
    if math.isnan(ratio.low):
        return "-"
    return "wins" if ratio.high < 1 else "loses" if ratio.low > 1 else "ties"


def _by_group(card: Scorecard, effort: Effort) -> Table:
    problems = list(card.reference)
    others = [name for name in problems if name != _HARD]
    parts: dict[str, Any] = {each.group: each.group for each in card.reference.values()}
    parts |= {f"all {len(problems)}": problems, f"the {len(others)} without {_HARD}": others}
    rows = [
        [
            label,
            *(str(card.ratio(name, problems=part)) for name in (_GENERALIST, _PPO, CLASSICAL)),
            closely(card.ratio(_PPO, CLASSICAL, problems=part)),
        ]
        for label, part in parts.items()
    ]
    header = [
        "problems",
        "the generalist",
        "PPO trained on each",
        CLASSICAL,
        f"PPO over {CLASSICAL}",
    ]
    notes = [
        "The first three figures in a row are regrets over that of tuned UCB, as geometric means "
        "over the problems. Lower is better, and 1 is a tie.",
        "The generalist is one network, which plays every problem as it is. PPO was trained on "
        "each problem's simulator. The best classical policy was chosen, tuned and, if it learns "
        "how the arms are linked, fitted on the same simulator.",
        "Every ratio is paired by instance, on runs that no training or tuning saw. Brackets hold "
        "95% intervals, which include the spread between PPO's training seeds.",
    ]
    title = f"RL against classical policies on suite {card.version}, by group: seed {effort.seed}"
    return Table(title, header, rows, notes)


def _by_problem(card: Scorecard) -> Table:
    rows = []
    for name, reference in card.reference.items():
        own, best = card[_PPO].results[name], card.best_classical[name]
        ratio = card.ratio(_PPO, CLASSICAL, problems=name)
        results = (reference.result, card[_GENERALIST].results[name], own, best)
        rows.append(
            [
                name,
                f"{len(own.regrets):,}",
                *(format(each.estimate) for each in results),
                best.preparation.outcome if best.preparation else "-",
                closely(ratio),
                verdict(ratio),
                _training(own),
            ]
        )
    header = ["problem", "runs", "tuned UCB", "the generalist", _PPO, CLASSICAL, "which is"]
    header += [f"PPO over {CLASSICAL}", "verdict", "PPO's training"]
    notes = [
        "The figures with ± are mean regrets, with 95% intervals.",
        "PPO wins or loses where the whole interval of its ratio lies under or over 1, and "
        "otherwise ties. That interval is paired by instance, and includes the spread between "
        "training seeds.",
    ]
    return Table("RL against classical policies, by problem", header, rows, notes)


def _training(result: Result) -> str:
    if result.preparation is None:
        return "-"
    cost = cost_of([result.preparation]).removeprefix("in ")
    return cost if result.seed_means is None else f"{len(result.seed_means)} seeds, each {cost}"
