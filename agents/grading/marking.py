"""Plays one submission on an assignment's problems, and works out its points."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agents.engine.environment import Env
from agents.engine.job import Job
from agents.engine.workers import gather
from agents.grading.assignment import (
    Assignment,
    Exercise,
    ExerciseSet,
    Threshold,
    read_assignment,
)
from agents.grading.checks import AgentChecker
from agents.grading.faults import Fault, FaultError, Limits, built_in, printable
from agents.grading.loading import AgentRequest, methods_called_by
from agents.grading.process import AgentProxy, StudentProcess
from agents.grading.submissions import Submission, single_upload
from agents.grading.uploads import Files, find_agent_file, working_copy
from agents.results.result import Result
from agents.results.statistics import estimate_of, within_noise
from agents.results.table import Table


class Play(NamedTuple):
    """A submission's result on one problem, or else its fault.

    `agent` says which of its agents played, and `built_ins` which of ours that one used. `file`
    holds the agent, and is named as its student knows it.
    """

    result: Result | None
    fault: Fault | None = None
    output: str = ""
    agent: str = ""
    built_ins: tuple[str, ...] = ()
    file: str = ""


def play(request: AgentRequest, limits: Limits, env: Env, runs: int, seed: int) -> Play:
    """Evaluate a submission on one problem, with its agent in a process of its own."""
    with StudentProcess(request, limits) as process:
        agent = AgentProxy(process, seed)
        try:
            job = Job(agent, env, runs=runs, seed=seed)
            result = gather(job, map(job.play, job.blocks()))
            agent.finish()
            what, *built_ins = agent.describe()
        except FaultError as error:
            return Play(None, error.fault, process.output)
        return Play(result, None, process.output, what, tuple(built_ins))


class ThresholdResult(NamedTuple):
    """Whether a threshold was met. If it was `close`, another seed could well change that."""

    threshold: Threshold
    most: float
    met: bool
    close: bool


class Attempt(NamedTuple):
    """One submission's play on one problem, and the thresholds that it met and missed."""

    thresholds: list[ThresholdResult]
    play: Play

    @property
    def points(self) -> float:
        return sum(each.threshold.points for each in self.thresholds if each.met)

    @property
    def played(self) -> str:
        return f"{self.play.agent}, from {self.play.file}" if self.play.agent else self.play.file

    def outcome(self, judged: ThresholdResult) -> str:
        if self.play.fault:
            return "not finished"
        return ("met" if judged.met else "missed") + ", narrowly" * judged.close


class Mark(NamedTuple):
    """A submission's attempts and advice. `counted` names the uploads that held its agents."""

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
    """Play a submission on every exercise, and check its agents for mistakes."""
    try:
        with working_copy(submission.uploads, in_place=in_place) as (files, folder):
            return _mark_files(submission, files, folder, assignment, exercises)
    except FaultError as error:
        return Mark(submission, [score(each, Play(None, error.fault)) for each in exercises], [])


def _mark_files(
    submission: Submission,
    files: Files,
    folder: Path,
    assignment: Assignment,
    exercises: Sequence[Exercise],
) -> Mark:
    """Mark the `files` that are in `folder`."""
    limits = assignment.limits.resolved()
    attempts = []
    counted: dict[str, None] = {}
    batched: list[AgentRequest] = []  # the agents that meet batches in some problem
    to_check: list[tuple[AgentRequest, Env]] = []  # the first problem that each agent finished
    for exercise in exercises:
        entry = exercise.entry
        try:
            methods = methods_called_by(entry.adapter)
            name = find_agent_file(files, entry.agent_file, entry.agent_class, methods)
        except FaultError as error:
            attempts.append(score(exercise, Play(None, error.fault)))
            continue
        request = AgentRequest(
            folder / name,
            entry.agent_class,
            entry.agent_args,
            entry.adapter,
            assignment.forbid_built_ins,
            assignment.version,
        )
        counted[submission.uploads[files[name].upload].shown] = None
        played = play(request, limits, exercise.env, exercise.runs, exercise.seed)
        attempts.append(score(exercise, played._replace(file=printable(name.as_posix()))))
        if max(exercise.problem.batch_sizes) > 1:
            batched.append(request)
        if played.result and all(request != earlier for earlier, _ in to_check):
            to_check.append((request, exercise.env))
    used = list(dict.fromkeys(name for each in attempts for name in each.play.built_ins))
    advice = [built_in(used, forbidden=False)] if used else []
    for request, env in to_check:
        advice += AgentChecker(request, env, limits).faults(batches=request in batched)
    return Mark(submission, attempts, list(dict.fromkeys(advice)), tuple(counted))


def score(exercise: Exercise, played: Play) -> Attempt:
    """Compare a play's mean regret with each of the exercise's thresholds."""
    thresholds = []
    for threshold in exercise.entry.thresholds:
        most, each_run = exercise.target(threshold)
        met = close = False
        if (result := played.result) is not None:
            lead = estimate_of(result.regrets - each_run)
            met = result.mean <= most
            close = lead.stderr > 0 and within_noise(lead)
        thresholds.append(ThresholdResult(threshold, most, met, close))
    return Attempt(thresholds, played)


def try_assignment(file: Path, name: str | None, path: Path, seed: int) -> tuple[Table, Mark]:
    """Mark a student's file on the public problems, and return a table of the points too."""
    assignment = read_assignment(path, public_only=True)
    if name is not None:
        problems = [each.model_copy(update={"agent_class": name}) for each in assignment.problems]
        assignment = assignment.model_copy(update={"problems": problems})
    exercises = ExerciseSet(assignment, seed).play_baselines()
    marked = mark(single_upload(file), assignment, exercises, in_place=True)
    rows = [
        [
            exercise.entry.label,
            str(attempt.play.result.estimate) if attempt.play.result else "",
            judged.threshold.target,
            f"{judged.most:.5g}",
            attempt.outcome(judged),
            f"{judged.threshold.points * judged.met:g} of {judged.threshold.points:g}",
        ]
        for exercise, attempt in zip(exercises, marked.attempts, strict=True)
        for judged in attempt.thresholds
    ]
    played = dict.fromkeys(each.played for each in marked.attempts if each.play.agent)
    notes = [
        *(f"Played: {each}." for each in played),
        "Grading uses another seed, so a narrow result may turn. Try a few with --seed.",
    ]
    title = f"{assignment.title}: {marked.points:g} of {assignment.points:g} points on seed {seed}"
    header = ["problem", "your regret", "target", "at most", "result", "points"]
    return Table(title, header, rows, notes), marked
