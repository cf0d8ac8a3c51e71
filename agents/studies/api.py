"""The public function that runs a study. It imports the rest late, as pydantic is slow to load."""

from agents.files.writing import PathLike
from agents.studies.results import Study


def run_study(
    path: PathLike,
    out: PathLike,
    *,
    workers: int = 1,
    scheduler: str | None = None,
    trust_pickle: bool = False,
    progress: bool = False,
) -> Study:
    """Run an experiment file, computing only what the folder `out` does not hold yet.

    Args:
        path: A TOML experiment file. All of it is checked before any work starts.
        out: A new or empty folder, or one that this study has used.
        workers: Local workers, or -1 for all cores.
        scheduler: The address of a Dask scheduler, to play the runs in place of local workers.
        trust_pickle: Whether to load Stable-Baselines3 zips, which can run any code.
        progress: Whether to show a progress bar on a terminal.
    """
    from agents.studies.runner import StudyRun

    return StudyRun(path, out, trust_pickle).run(workers, scheduler, progress)
