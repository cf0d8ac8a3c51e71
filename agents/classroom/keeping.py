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

from agents.classroom.assignment import Assignment
from agents.classroom.exercises import Exercise
from agents.classroom.faults import Fault, FaultError, Kind
from agents.classroom.marking import Attempt, Mark, judge
from agents.classroom.submissions import Submission, contents
from agents.engine.environment import core
from agents.files.writing import atomic
from agents.results.estimate import Curve
from agents.results.result import Result
from agents.specs.environments import code_files, data_files
from bandit_gym.core.imports import sources_of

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
            files = contents(submission.path).items()
            return _key_of(self._course, [(name.as_posix(), each) for name, each in files])
        return None


def course_key(assignment: Assignment, folder: Path, exercises: Sequence[Exercise]) -> str:
    """A submission may import any package, and a prior may read any file: its means show that."""
    parts: list[Any] = [
        sys.version,
        sorted({f"{each.name} {each.version}" for each in distributions()}),
        assignment.model_dump(exclude={"title", "problems"}),
    ]
    for entry, env, runs, _ in exercises:
        code = [sources_of(file.resolve()).values() for file in code_files(entry.args, folder)]
        data = [file.read_bytes() for file in data_files(entry.args, folder)]
        means = core(env).setting.draw(np.random.default_rng(0), 20).means
        parts.append([entry.id, entry.args, runs, [*map(sorted, code)], data, means.tobytes()])
    return _key_of(*parts)


def _key_of(*parts: Any) -> str:
    def as_text(part: Any) -> str:
        return hashlib.sha256(part).hexdigest() if isinstance(part, bytes) else repr(part)

    return as_text(json.dumps(parts, default=as_text).encode())


def encoded(mark: Mark, key: str) -> bytes:
    attempts = [
        {
            "result": each.result and _numbers(each.result),
            "fault": each.fault,
            "output": each.output,
        }
        for each in mark.attempts
    ]
    body = json.dumps({"attempts": attempts, "advice": mark.advice}).encode()
    return _heading(key, body) + b"\n" + body


def decoded(
    content: bytes, key: str | None, submission: Submission, exercises: Sequence[Exercise]
) -> Mark | None:
    heading, _, body = content.partition(b"\n")
    if heading != _heading(key, body):
        return None
    kept = json.loads(body)
    attempts = [_attempt(*pair) for pair in zip(exercises, kept["attempts"], strict=True)]
    return Mark(submission, attempts, [_fault(*each) for each in kept["advice"]])


def _heading(key: str | None, body: bytes) -> bytes:
    return f"{_FORMAT} {_key_of(key, body)}".encode()


def _numbers(result: Result) -> dict[str, Any]:
    curves = (result.regret_curve, result.optimal_curve)
    return {
        "regrets": result.regrets.tolist(),
        "curves": [[each.tolist() for each in curve] for curve in curves],
    }


def _attempt(exercise: Exercise, kept: dict[str, Any]) -> Attempt:
    if (numbers := kept["result"]) is None:
        return judge(exercise, None, _fault(*kept["fault"]), kept["output"])
    regret, optimal = (Curve(*map(np.array, each)) for each in numbers["curves"])
    problem, regrets = core(exercise.env).problem, np.array(numbers["regrets"])
    result = Result(problem, regrets, regret, optimal, compiled=False)
    return judge(exercise, result, None, kept["output"])


def _fault(kind: str, message: str, lines: list[str]) -> Fault:
    return Fault(Kind(kind), message, tuple(lines))
