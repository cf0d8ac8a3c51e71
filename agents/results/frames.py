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
    """A record for each arm or step takes a column for each: `pulls_0`, `pulls_1` and so on."""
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
        pd.DataFrame(rows).add_prefix(f"{name}_") if rows.ndim > 1 else pd.DataFrame({name: rows})
        for name, rows in records.items()
    ]
    return pd.concat(parts, axis=1)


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
