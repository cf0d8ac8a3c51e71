"""`write_report`."""

from pathlib import Path

from agents.files.writing import OutputFolder, PathLike
from agents.reports.contents import assemble
from agents.reports.latex import latex
from agents.reports.markdown import markdown
from agents.reports.page import page
from agents.reports.sheets import sheets
from agents.results.figure_options import FigureOptions, look_of
from agents.studies.results import load_study

PAGE, MARKER = "index.html", ".bandit-gym-report"


def write_report(
    folder: PathLike, out: PathLike | None = None, *, figure: FigureOptions | None = None
) -> Path:
    """Write a finished study's HTML page and its exports, and return the page's path.

    Args:
        folder: The folder of a finished study.
        out: A new or empty folder, or an earlier report's. By default, `folder/report`.
        figure: The options of every figure: `agents`, `size`, `title`, `log_x` and `log_y`.
    """
    look, study = look_of(figure or {}), load_study(folder)
    target = Path(folder, "report") if out is None else Path(out)
    output = OutputFolder(target, MARKER)
    output.check([PAGE])
    files, notes = sheets(study)
    report = assemble(study, notes, look)
    files["report.md"] = markdown(report).encode()
    files["tables.tex"] = latex(report).encode("ascii")
    files[PAGE] = page(report, exports=list(files)).encode()
    files |= {picture.file: picture.pdf for part in report.parts() for picture in part.pictures}
    output.replace(files)
    return target / PAGE
