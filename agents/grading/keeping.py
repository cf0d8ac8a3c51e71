"""Keeps what each submission did as soon as it ends, so that the next `grade` goes on from there.

A file holds its format, a checksum and JSON. The checksum also covers all that decided the play, so
a stale file and a damaged one fail alike. Points are not kept: each `grade` works them out anew.
"""

import hashlib
import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np

from agents.engine.environment import core
from agents.files.writing import atomic
from agents.grading.assignment import Assignment
from agents.grading.contents import contents
from agents.grading.exercises import Exercise
from agents.grading.faults import Fault, FaultError, Kind
from agents.grading.marking import Attempt, Mark, judge
from agents.grading.playing import Play
from agents.grading.submissions import Submission
from agents.results.result import Result
from agents.results.statistics import Curve
from agents.specs.arguments import code_files, data_files
from bandit_gym.core.user_modules import sources_of

KEPT = ".bandit-gym-kept"
_FORMAT, _SUFFIX = "format 1", ".grade"


class KeptMarks:
    def __init__(self, out: Path, course: str, exercises: Sequence[Exercise]) -> None:
        """`course` is the key of all that the submissions share."""
        self._folder, self._course, self._exercises = out / KEPT, course, exercises
        self._keys: dict[Submission, str | None] = {}

    def find(self, submission: Submission) -> Mark | None:
        key = self._keys[submission] = self._key(submission)
        with suppress(OSError):
            return decoded(self._path(submission).read_bytes(), key, submission, self._exercises)
        return None

    def keep(self, mark: Mark) -> None:
        """A submission that has changed since `find` may have played in either form."""
        if (key := self._key(mark.submission)) and key == self._keys[mark.submission]:
            with atomic(self._path(mark.submission)) as file:
                file.write(encoded(mark, key))

    def keep_only(self, marks: Iterable[Mark]) -> None:
        wanted = {self._path(each.submission) for each in marks}
        for path in set(self._folder.glob(f"*{_SUFFIX}")) - wanted:
            path.unlink(missing_ok=True)

    def _path(self, submission: Submission) -> Path:
        return (self._folder / submission.page).with_suffix(_SUFFIX)

    def _key(self, submission: Submission) -> str | None:
        with suppress(FaultError, OSError):  # then it can't be played either
            files = [(name.as_posix(), each) for name, each in contents(submission.uploads).items()]
            return _key_of(self._course, [each.shown for each in submission.uploads], files)
        return None


def course_key(assignment: Assignment, exercises: Sequence[Exercise]) -> str:
    """A submission may import any package, and a prior may read any file: its means show that."""
    parts: list[Any] = [
        sys.version,
        sorted({f"{each.name} {each.version}" for each in distributions()}),
        assignment.model_dump(include={"version", "seed", "forbid_built_ins", "limits"}),
    ]
    for entry, env, runs, *_ in exercises:
        folder, (*rules, adapter) = entry.place[0].parent, entry.agent
        files = [*code_files(entry.args, folder), *filter(None, [adapter])]
        code = [sorted(sources_of(file.resolve()).values()) for file in files]
        data = [file.read_bytes() for file in data_files(entry.args, folder)]
        means = core(env).setting.draw(np.random.default_rng(0), 20).means
        parts.append([entry.id, entry.args, runs, rules, code, data, means.tobytes()])
    return _key_of(*parts)


def _key_of(*parts: Any) -> str:
    def as_text(part: Any) -> str:
        return hashlib.sha256(part).hexdigest() if isinstance(part, bytes) else repr(part)

    return as_text(json.dumps(parts, default=as_text).encode())


def encoded(mark: Mark, key: str) -> bytes:
    attempts = [
        play._asdict() | {"result": play.result and _numbers(play.result), "file": file}
        for _, play, file in mark.attempts
    ]
    kept = {"counted": mark.counted, "attempts": attempts, "advice": mark.advice}
    body = json.dumps(kept).encode()
    return _heading(key, body) + b"\n" + body


def decoded(
    content: bytes, key: str | None, submission: Submission, exercises: Sequence[Exercise]
) -> Mark | None:
    heading, _, body = content.partition(b"\n")
    if heading != _heading(key, body):
        return None
    kept = json.loads(body)
    attempts = [_attempt(*pair) for pair in zip(exercises, kept["attempts"], strict=True)]
    advice = [_fault(*each) for each in kept["advice"]]
    return Mark(submission, attempts, advice, tuple(kept.get("counted", ())))


def _heading(key: str | None, body: bytes) -> bytes:
    return f"{_FORMAT} {_key_of(key, body)}".encode()


def _numbers(result: Result) -> dict[str, Any]:
    curves = (result.regret_curve, result.optimal_curve)
    return {
        "regrets": result.regrets.tolist(),
        "curves": [[each.tolist() for each in curve] for curve in curves],
    }


def _attempt(exercise: Exercise, kept: dict[str, Any]) -> Attempt:
    """The keys that say what played may be absent."""
    file, told = kept.get("file", ""), (kept.get("agent", ""), tuple(kept.get("built_ins", ())))
    if (numbers := kept["result"]) is None:
        return judge(exercise, Play(None, _fault(*kept["fault"]), kept["output"]), file)
    regret, optimal = (Curve(*map(np.array, each)) for each in numbers["curves"])
    problem, regrets = core(exercise.env).problem, np.array(numbers["regrets"])
    result = Result(problem, regrets, regret, optimal, compiled=False)
    return judge(exercise, Play(result, None, kept["output"], *told), file)


def _fault(kind: str, message: str, lines: list[str]) -> Fault:
    return Fault(Kind(kind), message, tuple(lines))
