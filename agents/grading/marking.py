"""Plays one submission on every problem, and works out its points."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from agents.engine.environment import core
from agents.grading.assignment import Assignment, Threshold
from agents.grading.checking import Checkup
from agents.grading.contents import Files, agent_among, laid_out
from agents.grading.exercises import Exercise
from agents.grading.faults import Fault, FaultError, built_in, printable
from agents.grading.playing import Play, play
from agents.grading.request import Request, methods_called_by
from agents.grading.submissions import Submission
from agents.results.statistics import estimate_of, within_noise


class Verdict(NamedTuple):
    """`close` means that other instances could well have turned the verdict."""

    threshold: Threshold
    most: float
    met: bool
    close: bool


class Attempt(NamedTuple):
    """One submission on one problem. `file` is the one that played, as its student knows it."""

    verdicts: list[Verdict]
    play: Play
    file: str = ""

    @property
    def points(self) -> float:
        return sum(each.threshold.points for each in self.verdicts if each.met)

    @property
    def played(self) -> str:
        return f"{self.play.agent}, from {self.file}" if self.play.agent else self.file

    def outcome(self, verdict: Verdict) -> str:
        if self.play.fault:
            return "not finished"
        return ("met" if verdict.met else "missed") + ", narrowly" * verdict.close


class Mark(NamedTuple):
    """`counted` are the names of the uploads that the agents came from."""

    submission: Submission
    attempts: list[Attempt]
    advice: list[Fault]
    counted: tuple[str, ...] = ()

    @property
    def points(self) -> float:
        return sum(each.points for each in self.attempts)

    @property
    def faults(self) -> list[Fault]:
        return list(dict.fromkeys(each.play.fault for each in self.attempts if each.play.fault))

    @property
    def status(self) -> str:
        return ", ".join(dict.fromkeys(fault.kind for fault in self.faults)) or "ok"


def mark(
    submission: Submission,
    assignment: Assignment,
    exercises: Sequence[Exercise],
    *,
    in_place: bool = False,
) -> Mark:
    with ExitStack() as stack:
        try:
            files, folder = stack.enter_context(laid_out(submission.uploads, in_place=in_place))
        except FaultError as error:
            return Mark(
                submission, [judge(each, Play(None, error.fault)) for each in exercises], []
            )
        return _mark_files(submission, files, folder, assignment, exercises)


def _mark_files(
    submission: Submission,
    files: Files,
    folder: Path,
    assignment: Assignment,
    exercises: Sequence[Exercise],
) -> Mark:
    """Mark the `files` that are in `folder`."""
    limits, attempts, counted = assignment.limits.resolved(), [], dict[str, None]()
    to_check: list[tuple[Request, Exercise]] = []  # the first problem that each agent finished
    for exercise in exercises:
        try:
            request = _request(files, folder, assignment, exercise)
        except FaultError as error:
            attempts.append(judge(exercise, Play(None, error.fault)))
            continue
        name = request.path.relative_to(folder)
        counted[submission.uploads[files[name].upload].shown] = None
        played = play(request, limits, exercise.env, exercise.runs, exercise.seed)
        attempts.append(judge(exercise, played, printable(name.as_posix())))
        if played.result and all(request != earlier for earlier, _ in to_check):
            to_check.append((request, exercise))
    used = list(dict.fromkeys(name for each in attempts for name in each.play.built_ins))
    advice = [built_in(used, forbidden=False)] if used else []
    for request, exercise in to_check:
        own = [each for each in exercises if each.entry.agent == exercise.entry.agent]
        batches = any(max(core(each.env).problem.batch_sizes) > 1 for each in own)
        advice += Checkup(request, exercise.env, limits).faults(batches=batches)
    return Mark(submission, attempts, list(dict.fromkeys(advice)), tuple(counted))


def _request(files: Files, folder: Path, assignment: Assignment, exercise: Exercise) -> Request:
    file, name, arguments, adapter = exercise.entry.agent
    path = folder / agent_among(files, file, name, methods_called_by(adapter))
    return Request(path, name, arguments, adapter, assignment.forbid_built_ins, assignment.version)


def judge(exercise: Exercise, played: Play, file: str = "") -> Attempt:
    verdicts = []
    for threshold in exercise.entry.thresholds:
        most, each_run = exercise.target(threshold)
        met = close = False
        if (result := played.result) is not None:
            lead = estimate_of(result.regrets - each_run)
            met, close = result.mean <= most, lead.stderr > 0 and within_noise(lead)
        verdicts.append(Verdict(threshold, most, met, close))
    return Attempt(verdicts, played, file)
