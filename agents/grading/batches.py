"""Finds out whether an agent takes a batch's summed reward for that of one pull."""

from dataclasses import replace

import numpy as np

from agents.grading.proxy import Proxy
from bandit_gym import Problem
from bandit_gym.core.arrays import Floats
from bandit_gym.core.tally import Tally

_SIZES = (4, 6, 30)
_SCRIPTS = 8
_MAX_ARMS = 100


def ignores_batches(agent: Proxy, problem: Problem) -> bool:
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


def _play(agent: Proxy, problem: Problem, sums: Floats, run: int) -> list[int]:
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
