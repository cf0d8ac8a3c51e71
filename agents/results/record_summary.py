"""Records as means over the runs, for a comparison's table and rows."""

from collections.abc import Sequence

from agents.results.records import is_per
from agents.results.result import Result, recorded_mean
from agents.results.table import Table

_SHOWN_ARMS = 10


def record_cells(result: Result) -> dict[str, float]:
    cells: dict[str, float] = {}
    for name, rows in result.records.items():
        if is_per("run", name):
            estimate = recorded_mean(result, name)
            low, high = estimate.interval
            cells |= {name: estimate.mean, f"{name}_low": low, f"{name}_high": high}
        elif is_per("arm", name):
            cells |= {f"{name}_{arm}": mean for arm, mean in enumerate(rows.mean(axis=0).tolist())}
    return cells


def with_records(table: Table, results: Sequence[Result], *, but: str) -> Table:
    for name in results[0].records:
        if is_per("run", name) and name != but:
            cells = [format(recorded_mean(each, name)) for each in results]
            table = table.with_column(name.replace("_", " "), cells)
        elif is_per("arm", name):
            table = table.with_column(f"{name} by arm", [_by_arm(each, name) for each in results])
    return table


def _by_arm(result: Result, name: str) -> str:
    means = result.records[name].mean(axis=0)
    form = ".1f" if name == "pulls" else ".3g"
    shown = [format(mean, form) for mean in means[:_SHOWN_ARMS]]
    return ", ".join(shown + ["..."] * (len(means) > _SHOWN_ARMS))
