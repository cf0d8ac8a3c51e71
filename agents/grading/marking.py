"""Plays one submission on an assignment's problems, and works out its points."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import numpy as np

from agents.engine.environment import Env
from agents.engine.job import Job
from agents.engine.workers import gather
from agents.files.reads import Reads, logged_reads
from agents.grading.assignment import Assignment, Threshold
from agents.grading.checks import AgentChecker
from agents.grading.exercises import Exercise, records_for, values_of
from agents.grading.faults import UNCLEAR, Fault, FaultError, Kind, Limits
from agents.grading.process import StudentProcess
from agents.grading.proxy import AgentProxy
from agents.grading.request import PICKLED_AGENT, AgentRequest, methods_called_by
from agents.grading.submissions.agent_file import find_agent_file
from agents.grading.submissions.gathering import Submission
from agents.grading.submissions.uploads import Files, shown, working_copy
from agents.results.result import Result
from agents.results.statistics import Estimate, estimate_of, within_noise


class Play(NamedTuple):
    """A submission's result on one problem, or else its fault.

    Attributes:
        agent: Which of its agents played, with its constants.
        file: The file that holds the agent, named as its student knows it.
        findings: What else was seen in loading and playing it. None of that costs points.
    """

    result: Result | None
    fault: Fault | None = None
    output: str = ""
    agent: str = ""
    file: str = ""
    findings: tuple[Fault, ...] = ()


def play(
    request: AgentRequest,
    limits: Limits,
    env: Env,
    runs: int,
    seed: int,
    record: Sequence[str] = (),
) -> Play:
    """Evaluate a submission on one problem, with its agent in a process of its own."""
    file = shown(request.file.as_posix())
    with StudentProcess(request, limits) as process:
        agent = AgentProxy(process, seed, env if request.allow_fitting else None)
        try:
            agent.load()
            job = Job(agent, env, runs=runs, seed=seed, record=record)
            result = gather(job, map(job.play, job.blocks()))
            agent.finish()
            findings = (*agent.cell_faults, *agent.ask_for_faults("findings"))
        except FaultError as error:
            return Play(None, error.fault, process.output, agent.what, file, (*agent.cell_faults,))
        return Play(result, None, process.output, agent.what, file, findings)


class ThresholdResult(NamedTuple):
    """Whether a threshold was met.

    Attributes:
        bound: The worst mean that meets the threshold.
        own: The submission's mean, unless it did not finish.
        close: Whether another seed could well change the outcome.
    """

    threshold: Threshold
    bound: float
    own: Estimate | None = None
    met: bool = False
    close: bool = False

    @property
    def points(self) -> float:
        return self.threshold.points * self.met

    @property
    def needed(self) -> str:
        return f"at {'least' if self.threshold.higher_is_better else 'most'} {self.bound:.5g}"

    @property
    def outcome(self) -> str:
        if self.own is None:
            return "not finished"
        return ("met" if self.met else "missed") + ", narrowly" * self.close


class Attempt(NamedTuple):
    """One submission's play on one problem, and the thresholds that it met and missed."""

    thresholds: list[ThresholdResult]
    play: Play

    @property
    def points(self) -> float:
        return sum(each.points for each in self.thresholds)

    @property
    def played(self) -> str:
        is_shown = self.play.agent and self.play.file != PICKLED_AGENT.name
        return f"{self.play.agent}, from {self.play.file}" if is_shown else self.play.agent

    def estimate(self, measure: str) -> Estimate | None:
        result = self.play.result
        return None if result is None else estimate_of(values_of(result, measure))


class Mark(NamedTuple):
    """A submission's attempts, and what was found in it apart from their faults.

    Attributes:
        counted: The names of the uploads that held its agents.
        reads: The files outside the submission that its code read.
    """

    submission: Submission
    attempts: list[Attempt]
    findings: list[Fault]
    counted: tuple[str, ...] = ()
    reads: Reads | None = None

    @property
    def points(self) -> float:
        return sum(each.points for each in self.attempts)

    @property
    def faults(self) -> list[Fault]:
        return list(dict.fromkeys(each.play.fault for each in self.attempts if each.play.fault))

    @property
    def doubts(self) -> list[Fault]:
        """The reasons why the teacher should look at whose work it is, or which agent is meant."""
        found = [*self.submission.doubts, *self.faults, *self.findings]
        return [each for each in found if each.kind in UNCLEAR]

    @property
    def advice(self) -> list[Fault]:
        return [each for each in self.findings if each.kind not in UNCLEAR]

    @property
    def reasons(self) -> list[Fault]:
        """Why the status is not `ok`."""
        return list(dict.fromkeys([*self.doubts, *self.faults]))

    @property
    def status(self) -> str:
        return ", ".join(dict.fromkeys(each.kind for each in self.reasons)) or "ok"


def mark(
    submission: Submission,
    assignment: Assignment,
    exercises: Sequence[Exercise],
    users_folder: Path | None = None,
) -> Mark:
    """Play a submission on every exercise, and check its agents for mistakes."""
    try:
        with (
            working_copy(submission.uploads, users_folder) as (files, folder),
            NamedTemporaryFile() as log,
        ):
            request = AgentRequest(
                folder,
                Path(),
                forbid_built_ins=assignment.forbid_built_ins,
                allow_fitting=assignment.allow_fitting,
                read_log=Path(log.name),
            )
            marked = _mark_files(
                submission, files, request, assignment.limits.resolved(), exercises
            )
            return marked._replace(reads=logged_reads(Path(log.name)))
    except FaultError as error:
        return Mark(submission, [score(each, Play(None, error.fault)) for each in exercises], [])


def _mark_files(
    submission: Submission,
    files: Files,
    shared: AgentRequest,
    limits: Limits,
    exercises: Sequence[Exercise],
) -> Mark:
    """Mark the files. `shared` has the parts of the request that are the same for each problem."""
    attempts = []
    findings = []
    counted: dict[str, None] = {}
    batched: list[AgentRequest] = []  # the agents that meet batches in some problem
    to_check: list[tuple[AgentRequest, Env]] = []  # the first problem that each agent finished
    for exercise in exercises:
        entry = exercise.entry
        methods = methods_called_by(entry.adapter)
        provided = [each.name for each in entry.provide]
        try:
            found = find_agent_file(files, entry.agent_file, entry.agent_class, methods, provided)
        except FaultError as error:
            attempts.append(score(exercise, Play(None, error.fault)))
            continue
        request = shared._replace(
            file=found.name,
            name=entry.agent_class,
            arguments=entry.agent_args,
            adapter=entry.adapter,
            is_named=found.is_named,
            provided=tuple(entry.provide),
        )
        counted[submission.uploads[files[found.name].upload].shown] = None
        played = play(
            request, limits, exercise.env, exercise.runs, exercise.seed, records_for(entry)
        )
        attempts.append(score(exercise, played._replace(findings=())))
        findings += [*found.findings, *_replaced_files(request), *played.findings]
        if max(exercise.problem.batch_sizes) > 1:
            batched.append(request)
        if played.result and all(request != earlier for earlier, _ in to_check):
            to_check.append((request, exercise.env))
    for request, env in to_check:
        findings += AgentChecker(request, env, limits).faults(batches=request in batched)
    once = {(each.kind, each.message): each for each in findings}  # a slow cell stops anywhere
    return Mark(submission, attempts, list(once.values()), tuple(counted))


def _replaced_files(request: AgentRequest) -> Iterator[Fault]:
    """Yield a remark for each provided file of which the student has a changed copy."""
    for path in filter(Path.is_file, request.provided):
        own = request.path.with_name(path.name)
        if own.is_file() and own.read_bytes().splitlines() != path.read_bytes().splitlines():
            seen = (
                f"Your {shown(path.name)} differs from the course's, which was used in its place."
            )
            yield Fault(Kind.REPLACED, seen)


def score(exercise: Exercise, played: Play) -> Attempt:
    """Compare a play's means with each of the exercise's thresholds."""
    thresholds = exercise.entry.thresholds
    return Attempt([_judged(each, exercise, played.result) for each in thresholds], played)


def _judged(threshold: Threshold, exercise: Exercise, result: Result | None) -> ThresholdResult:
    if threshold.baseline is None:
        bound = threshold.level or 0.0
        bounds = np.array(bound)
    else:
        baseline = values_of(exercise.baselines[threshold.baseline], threshold.measure)
        bound = threshold.ratio * estimate_of(baseline).mean
        bounds = threshold.ratio * baseline
    if result is None:
        return ThresholdResult(threshold, bound)
    values = values_of(result, threshold.measure)
    own = estimate_of(values)
    lead = estimate_of(values - bounds)
    met = own.mean >= bound if threshold.higher_is_better else own.mean <= bound
    return ThresholdResult(threshold, bound, own, met, lead.stderr > 0 and within_noise(lead))
