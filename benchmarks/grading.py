"""The speed of grading: 200 runs of 1,000 steps for each submission."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from agents.grading.grading import grade_class
from benchmarks.timing import Row, seconds

SUBMISSION = Path(__file__).parent.parent / "examples/assignment/submissions/ucb.py"
ASSIGNMENT = """
version = 2
seed = 1
[[problems]]
id = "GaussianBandit-v0"
thresholds = [{ baseline = "thompson", points = 1 }]
"""


def grading(submissions, workers):
    with TemporaryDirectory() as temporary:
        assignment, work, out = (Path(temporary, name) for name in ("a.toml", "class", "grades"))
        assignment.write_text(ASSIGNMENT)
        work.mkdir()
        for number in range(submissions):
            shutil.copy(SUBMISSION, work / f"{number}.py")
        return seconds(lambda: grade_class(assignment, work, out, workers))


def rows():
    grading(1, 1)
    yield Row("seconds to grade 30 submissions on two workers", grading(30, 2), at_most=300)
