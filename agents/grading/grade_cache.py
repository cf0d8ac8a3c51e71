"""Keeps each submission's grade as soon as it is known, so that `grade` can go on after a stop.

A file holds its format, a checksum and JSON. The checksum also covers a key of all that decided the
play, so a stale file is refused like a damaged one. The JSON lists the other files that
the submission read, which must be unchanged too. Points are not kept, but worked out each time.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from agents.arguments import code_files, data_files
from agents.engine.copying import Copies, own_env
from agents.engine.environment import core
from agents.files.fingerprint import digest, file_digest, software_digest, source_digest
from agents.files.reads import Reads, are_unchanged, files_read
from agents.files.writing import write_atomically
from agents.grading.assignment import Assignment, ProblemEntry
from agents.grading.exercises import Exercise, environment_of
from agents.grading.faults import Fault, FaultError, Kind
from agents.grading.marking import Attempt, Mark, Play, score
from agents.grading.submissions.gathering import Submission
from agents.grading.submissions.uploads import contents
from agents.results.result import Result
from agents.results.statistics import Curve

CACHE_FOLDER = ".bandit-gym-kept"
_FORMAT = "format 1"
_SUFFIX = ".grade"
_SAMPLED_STEPS = 10_000


class GradeCache:
    """The kept grades in an output folder, for one assignment."""

    def __init__(self, out: Path, assignment: Assignment, exercises: Sequence[Exercise]) -> None:
        self._folder = out / CACHE_FOLDER
        self._assignment_key = _assignment_key(assignment, exercises)
        self._exercises = exercises
        self._keys: dict[Submission, str | None] = {}

    def find(self, submission: Submission) -> Mark | None:
        """Return the submission's kept mark, unless that is missing, stale or damaged."""
        key = self._keys[submission] = self._key(submission)
        with suppress(OSError):
            kept = decoded(self._path(submission).read_bytes(), key, submission, self._exercises)
            return kept if kept and are_unchanged(kept.reads or {}) else None
        return None

    def keep(self, mark: Mark) -> None:
        """Save a mark, unless its submission has changed since `find`."""
        if (key := self._key(mark.submission)) and key == self._keys[mark.submission]:
            write_atomically(self._path(mark.submission), encoded(mark, key))

    def keep_only(self, marks: Iterable[Mark]) -> None:
        """Delete the files of all other marks."""
        wanted = {self._path(each.submission) for each in marks}
        for path in set(self._folder.glob(f"*{_SUFFIX}")) - wanted:
            path.unlink(missing_ok=True)

    def _path(self, submission: Submission) -> Path:
        return (self._folder / submission.page).with_suffix(_SUFFIX)

    def _key(self, submission: Submission) -> str | None:
        with suppress(FaultError, OSError):  # then it can't be played either
            files = [(name.as_posix(), each) for name, each in contents(submission.uploads).items()]
            names = [(each.shown, each.name) for each in submission.uploads]
            return digest(self._assignment_key, names, files)
        return None


def _assignment_key(assignment: Assignment, exercises: Sequence[Exercise]) -> str:
    """Return a digest of all that decides a play, apart from the submission.

    A prior may read any file, so the key holds a sample of the means that it draws.
    """
    parts: list[object] = [
        software_digest(),
        assignment.model_dump(include={"seed", "forbid_built_ins", "allow_fitting", "limits"}),
    ]
    for entry, env, runs, *_ in exercises:
        folder = entry.place[0].parent
        rules = [entry.agent_file, entry.agent_class, entry.agent_args, sorted(entry.measures)]
        sources = [*code_files(entry.args, folder), entry.adapter]
        code = [source_digest(file) for file in sources if file]
        data = map(file_digest, data_files(entry.args, folder))
        provided = [_digests_under(path) for path in entry.provide]
        arguments = repr(entry.args)  # as text, since the order of a table of arms counts
        parts.append([entry.id, entry.make, arguments, runs, rules, *code, *data, provided])
        parts.append(core(env).setting.draw(np.random.default_rng(0), 20).means)
        parts.append(entry.make and _read_by_make(entry))
    return digest(*parts)


def _digests_under(path: Path) -> dict[str, str]:
    files = (each for each in [path, *path.rglob("*")] if each.is_file() and each.suffix != ".pyc")
    return {each.relative_to(path.parent).as_posix(): file_digest(each) for each in files}


def _read_by_make(entry: ProblemEntry) -> Reads:
    """Return the files that a teacher's environment reads as it is made, and in a random run."""
    with files_read() as reads:
        env = environment_of(entry, entry.place[0].parent)
        with suppress(Exception), own_env(Copies(env, "environment"), None) as own:
            own.reset(seed=0)
            own.action_space.seed(0)
            for _ in range(min(len(core(env).setting.sizes), _SAMPLED_STEPS)):
                own.step(own.action_space.sample())  # a wrapper may forbid that
    return {path: state for path, state in reads.items() if not os.path.isdir(path)}


def encoded(mark: Mark, key: str) -> bytes:
    attempts = [play._asdict() | {"result": _numbers(play.result)} for _, play in mark.attempts]
    kept = {"counted": mark.counted, "attempts": attempts, "advice": mark.findings}
    body = json.dumps(kept | {"reads": mark.reads}).encode()
    return _heading(key, body) + b"\n" + body


def decoded(
    content: bytes, key: str | None, submission: Submission, exercises: Sequence[Exercise]
) -> Mark | None:
    """Return the mark in a file's content, if it is whole and was kept under this key."""
    heading, _, body = content.partition(b"\n")
    if heading != _heading(key, body):
        return None
    kept = json.loads(body)
    attempts = [_attempt(*pair) for pair in zip(exercises, kept["attempts"], strict=True)]
    advice = [_fault(*each) for each in kept["advice"]]
    return Mark(submission, attempts, advice, tuple(kept.get("counted", ())), kept.get("reads"))


def _heading(key: str | None, body: bytes) -> bytes:
    """Return a file's first line. The format fixes how its checksum is made."""
    covered = json.dumps([key, hashlib.sha256(body).hexdigest()])
    return f"{_FORMAT} {hashlib.sha256(covered.encode()).hexdigest()}".encode()


def _numbers(result: Result | None) -> dict[str, Any] | None:
    if result is None:
        return None
    curves = (result.regret_curve, result.optimal_curve)
    return {
        "regrets": result.regrets.tolist(),
        "curves": [[each.tolist() for each in curve] for curve in curves],
        "records": {name: values.tolist() for name, values in result.records.items()},
    }


def _attempt(exercise: Exercise, kept: dict[str, Any]) -> Attempt:
    """Score a kept play. A file need not say which file and agent played."""
    result = None
    if numbers := kept["result"]:
        regret, optimal = (Curve(*map(np.array, each)) for each in numbers["curves"])
        regrets = np.array(numbers["regrets"])
        truth = core(exercise.env).setting.true_problem
        records = {name: np.array(each) for name, each in numbers.get("records", {}).items()}
        result = Result(exercise.problem, truth, regrets, regret, optimal, False, records=records)
    fault = kept["fault"] and _fault(*kept["fault"])
    told = kept.get("agent", ""), kept.get("file", "")
    return score(exercise, Play(result, fault, kept["output"], *told))


def _fault(kind: str, message: str, lines: list[str]) -> Fault:
    return Fault(Kind(kind), message, tuple(lines))
