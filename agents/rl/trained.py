"""A trained network as an agent."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from agents.files.writing import PathLike
from agents.policies.base import Caveat, UnsuitableError, checked_step, is_stock, warn_caller
from agents.rl import checkpoint as agent_format
from agents.rl.checkpoint import Checkpoint, departures
from agents.rl.features import FEATURES
from agents.rl.inference import NetworkPolicy, SplittingNetworkPolicy, StridingRun
from agents.rl.networks import NETWORKS
from agents.rl.reward_scales import has_scale
from bandit_gym import Problem
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats, Ints

OUTSIDE_TRAINING = "outside its training range"


def takes_strides(checkpoint: Checkpoint, problem: Problem) -> bool:
    """Under a delay, a stride would keep an arm past the news that should end it."""
    return checkpoint.stride is not None and not problem.delay


def runs_of(checkpoint: Checkpoint, problem: Problem) -> NetworkPolicy | StridingRun:
    if takes_strides(checkpoint, problem):
        return StridingRun(checkpoint)
    return (
        SplittingNetworkPolicy(checkpoint)
        if NETWORKS[checkpoint.network].splits
        else NetworkPolicy(checkpoint)
    )


class TrainedAgent(check.Strict):
    """What `train` and `load` return. It plays its highest-scoring arm, and needs no torch.

    On a problem unlike the one that it was trained on, it warns and plays.
    """

    _runs: NetworkPolicy | StridingRun | None = None
    _warned: str | None = None

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint

    def __repr__(self) -> str:
        return f"TrainedAgent({self.recipe.get('algo')} on {self.recipe.get('env')})"

    @property
    def recipe(self) -> Mapping[str, Any]:
        """How it was trained: the command, settings, seed, cost and learning curve."""
        return self._checkpoint.recipe

    @property
    def indices(self) -> Floats:
        """The network's score for each arm at the last `act`."""
        return np.array(self._started().scores[0], dtype=np.float64)

    def save(self, path: PathLike) -> None:
        """Write the weights, features and recipe to a pickle-free file, atomically."""
        agent_format.write(path, self._checkpoint._asdict())

    def reset(self, problem: Problem, rng: Generator) -> None:
        if (caveat := self._take_caveat(problem)) and caveat.warning:
            warn_caller(caveat.warning)
        self._runs = runs_of(self._checkpoint_for(problem), problem)
        self._runs.reset_many(problem, 1, rng)

    def act(self, observation: Floats) -> int:
        return int(self._started().act_many(None)[0])

    def update(self, arm: int, reward: float, pulls: int) -> None:
        runs = self._started()
        arm, reward, pulls = checked_step(arm, reward, pulls, runs.problem.n_arms)
        runs.update_many(np.array([arm]), np.array([reward]), np.array([pulls]))

    def _checkpoint_for(self, problem: Problem | None) -> Checkpoint:
        return self._checkpoint

    def _take_caveat(self, problem: Problem) -> Caveat | None:
        """Refuse a problem that the network can't play. An unfamiliar one gets a single warning."""
        checkpoint, refusal = self._checkpoint_for(problem), f"{self!r} does not suit this problem"
        if (
            not NETWORKS[checkpoint.network].per_arm
            and checkpoint.trained_on["n_arms"] != problem.n_arms
        ):
            raise UnsuitableError(
                f"{refusal}: it can only play {checkpoint.trained_on['n_arms']} arms"
            )
        scaled = problem.variance if checkpoint.features[0] in FEATURES else has_scale(problem)
        if not scaled and checkpoint.features != ["last-step"]:
            raise UnsuitableError(f"{refusal}: its features need a variance, and none is known")
        if not (found := "; ".join(departures(checkpoint, problem))):
            return None
        note, known, self._warned = f"{OUTSIDE_TRAINING}: {found}", found == self._warned, found
        return Caveat(note, None if known else f"{self!r} is {note}")

    def _started(self) -> NetworkPolicy | StridingRun:
        if self._runs is None:
            raise RuntimeError(f"call reset(problem, rng) before {self!r} plays")
        return self._runs


class _SplittingAgent(TrainedAgent):
    """One that was trained with `split=True`. Its scores are the logs of a batch's shares."""

    def allocate(self, observation: Floats, pulls: int) -> Ints:
        """Return each arm's part of the next `pulls`."""
        pulls = check.integer("pulls", pulls, low=1, high=check.MAX_HORIZON)
        split: Ints = self._splitting().allocate_many(None, pulls)[0]
        return split

    def recommend(self) -> int:
        """Return the arm with the highest posterior mean or, with no prior, sample mean."""
        return int(self._splitting().recommend()[0])

    def _splitting(self) -> SplittingNetworkPolicy:
        runs = self._started()
        assert isinstance(runs, SplittingNetworkPolicy)
        return runs


def agent_of(checkpoint: Checkpoint) -> TrainedAgent:
    return (
        _SplittingAgent(checkpoint)
        if NETWORKS[checkpoint.network].splits
        else TrainedAgent(checkpoint)
    )


def checkpoint_of(agent: TrainedAgent, problem: Problem | None) -> Checkpoint:
    """Return the checkpoint that plays `problem`, or with `None` a mixture."""
    return agent._checkpoint_for(problem)


def fitted(
    agent: TrainedAgent, problem: Problem
) -> tuple[NetworkPolicy | TrainedAgent, Caveat | None]:
    """Return what plays for the agent, and what `reset` would warn of. It refuses as that does."""
    own, checkpoint = copy.copy(agent), checkpoint_of(agent, problem)
    caveat = own._take_caveat(problem)
    runs = runs_of(checkpoint, problem)
    return runs if is_stock(agent) and isinstance(runs, NetworkPolicy) else own, caveat
