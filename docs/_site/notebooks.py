"""A notebook as the Markdown of a page. `linked_files.py` puts it on the site.

Outputs are never stored, so they cannot go stale. A page has them only if this build ran the
notebook, which takes minutes for all the lessons.
"""

import base64
import html
import io
import re
import tempfile
from functools import cache

import matplotlib as mpl
import nbformat
from matplotlib.font_manager import FontProperties
from matplotlib.mathtext import math_to_image

DOWNLOAD = '<a class="md-button" href="{name}" download>Download the notebook</a>'
NOT_RUN = (
    "*This page shows the code without its results. To see the tables and pictures, run the "
    "notebook, or build this manual with `RUN_LESSONS=1 make docs`.*"
)
UNSEARCHED = "---\nsearch:\n  exclude: true\n---\n"
CODE_OR_FORMULA = re.compile(r"(`+).+?\1|(?P<mark>\$\$?)(?P<tex>.+?)(?P=mark)", re.DOTALL)
WARNING_PLACE = re.compile(r"^\S+\.py:\d+: (\w*Warning: .*\n)(  .*\n)?", re.MULTILINE)
FONT = FontProperties(size=10, math_fontfamily="cm")
# Matplotlib typesets a part of TeX, and raises on the rest. These stand in for what it lacks.
STAND_INS = {
    r"\s+": " ",
    r"\\big\b": "",
    r"\\([lg]e)\b": r"\\\1q",
    r"\\(bar|sqrt) (\w)": r"\\\1{\2}",
    r"\\frac\b": r"\\dfrac",
    r"\\underbrace\{(.+?)\}_\{(\\text\{.+?\})\}": r"\\underset{\2}{(\1)}",
    r"\\begin\{cases\}(.+?)\\\\(.+?)\\end\{cases\}": r"\\genfrac{\\{}{.}{0}{0}{\1}{\2}",
    "&": r"\\quad",
}


def page_of(path, run):
    """Return the notebook's text and code, and its outputs if it is to be `run`."""
    notebook = nbformat.read(path, as_version=4)
    if run:
        execute(notebook)
    title, _, rest = "\n\n".join(parts_of(notebook)).partition("\n")
    head = [title, DOWNLOAD.format(name=path.name), *([] if run else [NOT_RUN])]
    return UNSEARCHED * (path.parent.name == "solutions") + "\n\n".join([*head, rest])


def execute(notebook):
    from nbclient import NotebookClient

    with tempfile.TemporaryDirectory() as folder:
        where = {"metadata": {"path": folder}}
        NotebookClient(notebook, timeout=600, coalesce_streams=True, resources=where).execute()


def parts_of(notebook):
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            yield CODE_OR_FORMULA.sub(typeset, cell.source)
        elif cell.cell_type == "code":
            yield f"````python\n{cell.source}\n````"
            for output in cell.outputs:
                yield f'<div class="output">{html_of(output)}</div>'


def html_of(output):
    data = output.get("data", {})
    if "image/png" in data:
        source = f"data:image/png;base64,{data['image/png']}"
        return f'<img alt="The plot that the code above draws" src="{source}">'
    if "text/html" in data:  # the theme styles only tables that have no class
        return data["text/html"].replace(' border="1" class="dataframe"', "")
    text = WARNING_PLACE.sub(r"\1", output.get("text") or data["text/plain"])
    return f"<pre>{html.escape(text)}</pre>"


def typeset(match):
    if match["tex"] is None:
        return match[0]
    line = match.string[: match.start()].rpartition("\n")[2]
    if line.startswith("#"):  # the table of contents would drop an image
        return f"`{match['tex']}`"
    return picture_of(match["tex"], match["mark"] == "$$")


@cache
def picture_of(tex, on_its_own_line):
    """Return a formula as an image that scales with the text, and stands on its baseline."""
    simpler, svg = tex, io.BytesIO()
    for pattern, stand_in in STAND_INS.items():
        simpler = re.sub(pattern, stand_in, simpler)
    with mpl.rc_context({"savefig.transparent": True}):
        depth = math_to_image(f"${simpler}$", svg, FONT, format="svg")
    height = float(re.search(rb'height="([\d.]+)pt"', svg.getvalue())[1])
    style = f"height: {height / FONT.get_size():.2f}em; "
    style += f"vertical-align: {-depth / FONT.get_size():.2f}em"
    kind = "formula alone" if on_its_own_line else "formula"
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    words = html.escape(" ".join(tex.split()))
    return f'<img class="{kind}" alt="{words}" style="{style}" src="{source}">'
