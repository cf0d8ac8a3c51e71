"""Finds common mistakes in an agent by playing it. Each check reports only what it has seen."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from agents.engine.environment import Env, core, make
from agents.engine.runners.python import play_steps
from agents.grading.faults import USE_RNG, Fault, FaultError, Kind, Limits
from agents.grading.loading import AgentRequest
from agents.grading.process import AgentProxy, StudentProcess
from agents.grading.uploads import Upload, find_agent_file, working_copy
from agents.grading.watched import RUNS as WATCHED_RUNS
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats
from bandit_gym.core.tally import Tally

Moves = list[Any]  # a run's arms or, where batches are split, each step's pulls by arm

_RUNS = 3
_CHANCES = 20  # further runs for the arms not yet tried
_SIZES = (4, 6, 30)
_SCRIPTS = 8
_MAX_ARMS = 100


def default_environments() -> list[Env]:
    """Rewards of 0 and 1 suit nearly every agent. The rest are for those that refuse."""
    return [
        make("BernoulliBandit-v0", horizon=300),
        make("BernoulliBandit-v0", n_arms=2, horizon=40),
        make("GaussianBandit-v0", n_arms=5, horizon=300),
        make("CloseGaussianBandit-v0", horizon=2000),
        make("BernoulliBandit-v0", horizon=3000, batches=30, split=True),
    ]


def check_first_suitable(
    path: Path, name: str | None, envs: Sequence[Env], limits: Limits
) -> tuple[Env, list[Fault]]:
    with ExitStack() as stack:
        try:
            files, folder = stack.enter_context(
                working_copy([Upload(path, path.name)], in_place=True)
            )
            request = AgentRequest(folder / find_agent_file(files, None, name, set()), name)
        except FaultError as error:
            return envs[0], [error.fault]
        for env in envs:
            faults = AgentChecker(request, env, limits).faults(batches=True)
            if [fault.kind for fault in faults] != [Kind.UNSUITABLE]:
                break
    return env, faults


class AgentChecker:
    def __init__(self, request: AgentRequest, env: Env, limits: Limits) -> None:
        self.request, self.limits = request, limits
        self.env, self.problem = env, core(env).problem

    def faults(self, *, batches: bool) -> list[Fault]:
        """Under an adapter, `rng`, `reset` and `pulls` are not the student's concern."""
        found, own = list[Fault](), self.request.adapter is None
        batches = batches and own and not self.problem.split
        try:
            with self._agent() as agent:
                moves = self._play_runs(agent)
                found.extend(self._unrepeatable(agent, moves) if own else ())
                found.extend(self._untried(agent, moves))
                found.extend(self._batches(agent) if batches else ())
        except FaultError as error:
            found.append(error.fault)
        return found

    @contextmanager
    def _agent(self, ambient: str = "globals") -> Iterator[AgentProxy]:
        with StudentProcess(self.request, self.limits) as process:
            agent = AgentProxy(process, 0, ambient)
            agent.renew()
            yield agent

    def _play(self, agent: AgentProxy, run: int, means: list[float] | None = None) -> Moves:
        observation, _ = self.env.reset(seed=run, options={"means": means} if means else None)
        agent.run = run
        agent.reset(self.problem)
        moves = list(play_steps(agent, self.env, observation))
        agent.finish()
        return [split.tolist() for split in moves] if self.problem.split else moves

    def _arms_in(self, moves: Moves) -> set[int]:
        return set(np.flatnonzero(np.any(moves, axis=0)).tolist() if self.problem.split else moves)

    def _play_runs(self, agent: AgentProxy) -> list[Moves]:
        return [self._play(agent, run) for run in range(_RUNS)]

    def _replay(self, ambient: str) -> list[Moves]:
        with self._agent(ambient) as agent:
            return self._play_runs(agent)

    def _unrepeatable(self, agent: AgentProxy, moves: list[Moves]) -> Iterator[Fault]:
        differs = "Given the same rng and the same rewards twice, your agent chose different arms."
        if self._replay("other globals") != moves:
            if self._replay("globals") != moves:
                source = "It may use np.random.default_rng() or the clock."
                yield Fault(Kind.RANDOMNESS, f"{differs} {source} {USE_RNG}")
                return
            source = "It draws from np.random or from the random module."
            yield Fault(Kind.RANDOMNESS, f"{differs} {source} {USE_RNG}")
        elif fault := self._own_generator():
            yield fault
            return
        if self._play_runs(agent) != moves:
            yield Fault(
                Kind.STATE,
                "Your agent played the same run differently once it had played others, so it "
                "remembers something across reset. Set every count and estimate afresh in reset, "
                "not in __init__, on the class or in a global variable.",
            )

    def _own_generator(self) -> Fault | None:
        """Watching replaces parts of NumPy, so it gets a process, and no other fault counts."""
        try:
            with StudentProcess(self.request, self.limits) as process:
                agent = AgentProxy(process, 0)
                agent._calls = []
                agent.ask("watch", 0)
                for number, run in enumerate(WATCHED_RUNS):
                    agent._globals_name = f"globals {number}"
                    self._play(agent, run)
        except FaultError as error:
            return error.fault if error.fault.kind is Kind.RANDOMNESS else None
        return None

    def _untried(self, agent: AgentProxy, moves: list[Moves]) -> Iterator[Fault]:
        n_arms, setting = self.problem.n_arms, core(self.env).setting
        if len(self.problem.batch_sizes) < 5 * n_arms * (1 + self.problem.delay):
            return  # with so few steps it may be wise to leave arms alone
        untried = set(range(n_arms)).difference(*map(self._arms_in, moves))
        drawn = setting.draw(np.random.default_rng(0), 20).means
        for run in range(_RUNS, _RUNS + _CHANCES):
            if not untried:
                return
            means = np.full(n_arms, drawn.min())
            means[min(untried)] = drawn.max()
            agent.renew()
            given = means.tolist() if setting.alike else None
            untried -= self._arms_in(self._play(agent, run, given))
        if untried:
            arms = ", ".join(map(str, sorted(untried)[:10])) + ", ..." * (len(untried) > 10)
            yield Fault(
                Kind.UNTRIED,
                f"In {_RUNS + _CHANCES} runs your agent never played arm{'s' * (len(untried) > 1)} "
                f"{arms}. Any of the arms 0 to {n_arms - 1} may be the best: check your ranges, "
                "and that the agent explores before it settles.",
            )

    def _batches(self, agent: AgentProxy) -> Iterator[Fault]:
        advice = (
            "In update, reward is the sum over a batch of `pulls` pulls. Add pulls to the arm's "
            "count, not 1; the mean of the batch is reward / pulls."
        )
        try:
            if ignores_batches(agent, self.problem):
                seen = "Your agent chose the same arms whether a reward came from 4 pulls or 30."
                yield Fault(Kind.BATCHES, f"{seen} {advice}")
        except FaultError as error:
            kind, message, lines = error.fault
            if kind is not Kind.UNSUITABLE:
                setting = "This happened once steps were batches, whose reward is a sum over pulls."
                yield Fault(kind, f"{message.removesuffix('.')}. {setting}", lines)


def ignores_batches(agent: AgentProxy, problem: Problem) -> bool:
    """Pay the same sums for batches of other sizes, which changes what each pull is worth.

    An agent is at fault only if its moves follow the sums and never the sizes. It may learn the
    sizes from `pulls`, the observation or the problem: all three agree.
    """
    if problem.n_arms > _MAX_ARMS:
        return False
    rng = np.random.default_rng(0)
    sizes = _SIZES * max(10, 2 * problem.n_arms)
    first, second = (
        replace(
            problem, horizon=sum(sizes), batch_sizes=tuple(rng.permutation(sizes).tolist()), delay=0
        )
        for _ in range(2)
    )
    follows_sums = False
    for run in range(_SCRIPTS):
        sums, others = rng.integers(1, min(_SIZES) + 1, (2, len(sizes), problem.n_arms)) * 1.0
        moves = _play(agent, first, sums, run)
        if moves != _play(agent, second, sums, run):
            return False
        follows_sums = follows_sums or moves != _play(agent, first, others, run)
    return follows_sums


def _play(agent: AgentProxy, problem: Problem, sums: Floats, run: int) -> list[int]:
    agent.run = run
    agent.renew()
    agent.reset(problem)
    tally, moves = Tally(problem.n_arms, problem.horizon), []
    for pulls, rewards in zip(problem.batch_sizes, sums.tolist(), strict=True):
        arm = agent.act(tally.observation())
        agent.update(arm, rewards[arm], pulls)
        tally.spend(pulls)
        tally.add(arm, rewards[arm], pulls)
        moves.append(arm)
    agent.finish()
    return moves
