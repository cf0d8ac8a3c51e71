"""Plays one submission on every problem, and works out its points."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from agents.classroom.assignment import Assignment, Threshold
from agents.classroom.checking import Checkup
from agents.classroom.exercises import Exercise
from agents.classroom.faults import Fault, FaultError, printable
from agents.classroom.process import Process
from agents.classroom.proxy import Proxy
from agents.classroom.submissions import Submission, copy_out
from agents.engine.environment import core
from agents.engine.job import Job
from agents.engine.runner import gather
from agents.results.block import Block
from agents.results.estimate import estimate_of, within_noise
from agents.results.result import Result


class Verdict(NamedTuple):
    """`close` means that other instances could well have turned the verdict."""

    threshold: Threshold
    most: float
    met: bool
    close: bool


class Attempt(NamedTuple):
    """One submission on one problem. It has a result or a fault."""

    verdicts: list[Verdict]
    result: Result | None
    fault: Fault | None
    output: str

    @property
    def points(self) -> float:
        return sum(each.threshold.points for each in self.verdicts if each.met)


class Mark(NamedTuple):
    submission: Submission
    attempts: list[Attempt]
    advice: list[Fault]

    @property
    def name(self) -> str:
        return printable(self.submission.path.name)

    @property
    def points(self) -> float:
        return sum(each.points for each in self.attempts)

    @property
    def faults(self) -> list[Fault]:
        return list(dict.fromkeys(each.fault for each in self.attempts if each.fault))

    @property
    def status(self) -> str:
        return ", ".join(dict.fromkeys(fault.kind for fault in self.faults)) or "ok"


def mark(submission: Submission, assignment: Assignment, exercises: Sequence[Exercise]) -> Mark:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        try:
            path = copy_out(submission.path, Path(folder), assignment.agent_file)
        except FaultError as error:
            return Mark(
                submission, [judge(exercise, None, error.fault, "") for exercise in exercises], []
            )
        attempts = [_attempt(path, assignment, exercise) for exercise in exercises]
        advice = []
        if played := [
            exercise for exercise, each in zip(exercises, attempts, strict=True) if each.result
        ]:
            limits = assignment.limits.resolved()
            checkup = Checkup(path, assignment.agent_class, played[0].env, limits)
            batches = any(max(core(exercise.env).problem.batch_sizes) > 1 for exercise in exercises)
            advice = checkup.faults(batches=batches)
    return Mark(submission, attempts, advice)


def _attempt(path: Path, assignment: Assignment, exercise: Exercise) -> Attempt:
    with Process(path, assignment.agent_class, assignment.limits.resolved()) as process:
        agent = Proxy(process, assignment.seed)
        job = Job(agent, exercise.env, runs=exercise.runs, seed=assignment.seed)
        try:
            result = gather(job, _blocks(job, agent))
        except FaultError as error:
            return judge(exercise, None, error.fault, process.output)
        return judge(exercise, result, None, process.output)


def _blocks(job: Job, agent: Proxy) -> Iterator[Block]:
    for number, runs in job.blocks():
        agent.renew()
        yield job.play(number, runs)
    agent.finish()


def judge(exercise: Exercise, result: Result | None, fault: Fault | None, output: str) -> Attempt:
    verdicts = []
    for threshold in exercise.entry.thresholds:
        baseline = exercise.baselines[threshold.baseline]
        most, met, close = threshold.ratio * baseline.mean, False, False
        if result is not None:
            lead = estimate_of(result.regrets - threshold.ratio * baseline.regrets)
            met, close = result.mean <= most, lead.stderr > 0 and within_noise(lead)
        verdicts.append(Verdict(threshold, most, met, close))
    return Attempt(verdicts, result, fault, output)
