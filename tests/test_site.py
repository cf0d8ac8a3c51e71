"""The manual's hook turns a notebook into a page."""

import re
import runpy

import nbformat
from helpers import ROOT
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output


def test_a_notebook_becomes_a_page(tmp_path):
    page_of = runpy.run_path(str(ROOT / "docs/_site/notebooks.py"))["page_of"]
    text = "# Title\n\n## Choose $u_0$\n\nIn `$HOME/$USER`, $a < b$ and\n\n$$\\bar x \\le\n1$$"
    outputs = [
        new_output("stream", text="/tmp/1.py:8: UserWarning: 1 < 2\n  warn()\n"),
        new_output("display_data", {"image/png": "AAAA", "text/plain": "a figure"}),
        new_output("display_data", {"text/html": "<table></table>", "text/plain": "a table"}),
    ]
    cells = [new_markdown_cell(text), new_code_cell("cost = '$1 or $2'", outputs=outputs)]
    nbformat.write(new_notebook(cells=cells), tmp_path / "one.ipynb")

    page = page_of(tmp_path / "one.ipynb", run=False)

    assert page.startswith('# Title\n\n<a class="md-button" href="one.ipynb" download>')
    assert re.findall(r'class="(formula.*?)" alt="(.*?)"', page) == [
        ("formula", "a &lt; b"),
        ("formula alone", r"\bar x \le 1"),
    ]
    for part in (
        "RUN_LESSONS=1",
        "## Choose `u_0`",
        "`$HOME/$USER`",
        "python\ncost = '$1 or $2'\n",
        "<pre>UserWarning: 1 &lt; 2\n</pre>",
        'src="data:image/png;base64,AAAA"',
        "<table></table>",
    ):
        assert part in page
