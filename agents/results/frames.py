"""Results as tidy data frames, with a row for each run or for each point of the curves."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from bandit_gym.core import checks as check
from bandit_gym.core.user_code import name_of

if TYPE_CHECKING:
    from agents.results.result import Result

Labels = Mapping[str, Any]
Entry = tuple[str, "Result", Labels]  # an agent's name, its result, and where it played


def frame_of(rows: Any, entries: Iterable[Entry], *, per_run: bool, curves: bool) -> Any:
    """Serve every `to_frame`. `rows` is called for the summary, if neither flag is set."""
    import pandas as pd

    if check.flag("curves", curves) and per_run:
        raise ValueError("the curves are means over the runs, so give per_run or curves, not both")
    if not (per_run or curves):
        return pd.DataFrame(rows())
    frames = [
        curves_frame(result, {"agent": name, **place})
        if curves
        else runs_frame(result, {"agent": name, "replicate": 0, **place})
        for name, result, place in entries
    ]
    return pd.concat(frames, ignore_index=True)


def runs_frame(result: Result, labels: Labels) -> Any:
    import pandas as pd

    regrets, records, runs = result.regrets, result.records, np.arange(len(result.regrets))
    if result.seed_regrets is not None:
        seeds, regrets = len(result.seed_regrets), result.seed_regrets.ravel()
        records = {name: np.concatenate(each) for name, each in (result.seed_records or {}).items()}
        labels, runs = (
            {**labels, "replicate": np.arange(seeds).repeat(len(runs))},
            np.tile(runs, seeds),
        )
    parts = [pd.DataFrame({"run": runs, "regret": regrets, **labels})]
    parts += [
        pd.DataFrame(rows.reshape(len(rows), -1), columns=_columns(name, rows.shape[1:]))
        for name, rows in records.items()
    ]
    return pd.concat(parts, axis=1)


def _columns(name: str, shape: tuple[int, ...]) -> list[str]:
    """A record takes a column for each of a run's values.

    >>> _columns("reward", ()), _columns("pulls", (2,)), _columns("actions", (1, 2))
    (['reward'], ['pulls_0', 'pulls_1'], ['actions_0_0', 'actions_0_1'])
    """
    return ["_".join([name, *map(str, place)]) for place in np.ndindex(shape)]


def curves_frame(result: Result, labels: Labels) -> Any:
    import pandas as pd

    columns: dict[str, Any] = {"pulls": result.regret_curve.pulls}
    for name in ("regret", "optimal", "reward"):
        _, *values = getattr(result, f"{name}_curve") or [np.nan] * 4
        columns |= zip((name, f"{name}_low", f"{name}_high"), values, strict=True)
    return pd.DataFrame(columns | dict(labels))


def as_cell(value: Any) -> Any:
    """Return an environment's argument in a form that fills one cell."""
    return str(value) if isinstance(value, list | tuple | dict) else name_of(value) or value
