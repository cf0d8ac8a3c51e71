"""Makes a trained network an agent, and checks that it suits a problem."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.random import Generator

from agents.files.writing import PathLike
from agents.policies.base import Caveat, UnsuitableError, checked_step, is_stock, warn_caller
from agents.rl.features import has_scale_for
from agents.rl.inference import NetworkPolicy, SplittingNetworkPolicy, StridingPolicy
from agents.rl.networks import NETWORKS, Checkpoint, departures, required_arms, write_checkpoint
from bandit_gym import Problem
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats, Ints
from bandit_gym.core.prior_reads import prior_reads

OUTSIDE_TRAINING = "outside its training range"


def takes_strides(checkpoint: Checkpoint, problem: Problem) -> bool:
    """Return whether it plays in strides. Under a delay, one would ignore rewards that arrive."""
    return checkpoint.stride is not None and not problem.delay


def policy_of(checkpoint: Checkpoint, problem: Problem) -> NetworkPolicy | StridingPolicy:
    """Return the policy that plays a checkpoint on this problem."""
    if takes_strides(checkpoint, problem):
        return StridingPolicy(checkpoint)
    kind = SplittingNetworkPolicy if NETWORKS[checkpoint.network].splits else NetworkPolicy
    return kind(checkpoint)


class TrainedAgent(check.Strict):
    """A trained network as an agent, which `train` and `load` return.

    It plays its highest-scoring arm, and needs no torch. On a problem unlike the one that it was
    trained on, it warns and plays.
    """

    _policy: NetworkPolicy | StridingPolicy | None = None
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
        write_checkpoint(path, self._checkpoint)

    def reset(self, problem: Problem, rng: Generator) -> None:
        if (caveat := _caveat_of(self, problem)) and caveat.warning:
            warn_caller(caveat.warning)
        self._policy = policy_of(checkpoint_of(self, problem), problem)
        self._policy.reset_many(problem, 1, rng)

    def act(self, observation: Floats) -> int:
        return int(self._started().act_many(None)[0])

    def update(self, arm: int, reward: float, pulls: int) -> None:
        policy = self._started()
        arm, reward, pulls = checked_step(arm, reward, pulls, policy.problem.n_arms)
        policy.update_many(np.array([arm]), np.array([reward]), np.array([pulls]))

    def _checkpoint_for(self, problem: Problem | None) -> Checkpoint:
        return self._checkpoint

    def _take_caveat(self, problem: Problem) -> Caveat | None:
        """Return an unfamiliar problem's caveat, which warns once. Refuse an unsuitable one."""
        checkpoint = self._checkpoint_for(problem)
        refusal = f"{self!r} does not suit this problem"
        if (n_arms := required_arms(checkpoint)) not in (None, problem.n_arms):
            raise UnsuitableError(f"{refusal}: it can only play {n_arms} arms")
        if not has_scale_for(checkpoint.features, problem):
            raise UnsuitableError(f"{refusal}: its features need a variance, and none is known")
        if not (found := "; ".join(departures(checkpoint, problem))):
            return None
        note = f"{OUTSIDE_TRAINING}: {found}"
        known = found == self._warned
        self._warned = found
        return Caveat(note, None if known else f"{self!r} is {note}")

    def _started(self) -> NetworkPolicy | StridingPolicy:
        if self._policy is None:
            raise RuntimeError(f"call reset(problem, rng) before {self!r} plays")
        return self._policy


class _SplittingAgent(TrainedAgent):
    """An agent that was trained with `split=True`. Its scores are the logs of a batch's shares."""

    def allocate(self, observation: Floats, pulls: int) -> Ints:
        """Return each arm's part of the next `pulls`."""
        pulls = check.integer("pulls", pulls, low=1, high=check.MAX_HORIZON)
        split: Ints = self._splitting().allocate_many(None, pulls)[0]
        return split

    def recommend(self) -> int:
        """Return the arm with the highest posterior mean or, with no prior, sample mean."""
        return int(self._splitting().recommend()[0])

    def _splitting(self) -> SplittingNetworkPolicy:
        policy = self._started()
        assert isinstance(policy, SplittingNetworkPolicy)
        return policy


def agent_of(checkpoint: Checkpoint) -> TrainedAgent:
    """Return the agent that plays a checkpoint."""
    kind = _SplittingAgent if NETWORKS[checkpoint.network].splits else TrainedAgent
    return kind(checkpoint)


def checkpoint_of(agent: TrainedAgent, problem: Problem | None) -> Checkpoint:
    """Return the checkpoint that plays `problem`, or with `None` a mixture."""
    with prior_reads():  # to compare problems is not to use the prior; the features decide that
        return agent._checkpoint_for(problem)


def _caveat_of(agent: TrainedAgent, problem: Problem) -> Caveat | None:
    with prior_reads():  # as in `checkpoint_of`
        return agent._take_caveat(problem)


def fitted(
    agent: TrainedAgent, problem: Problem
) -> tuple[NetworkPolicy | TrainedAgent, Caveat | None]:
    """Return what plays for the agent, and its caveat. Raise if it does not suit the problem."""
    own, checkpoint = copy.copy(agent), checkpoint_of(agent, problem)
    caveat = _caveat_of(own, problem)
    policy = policy_of(checkpoint, problem)
    return policy if is_stock(agent) and isinstance(policy, NetworkPolicy) else own, caveat
