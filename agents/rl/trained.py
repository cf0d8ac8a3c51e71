"""A trained network as an agent."""

import copy
import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from agents.files.writing import PathLike
from agents.policies.base import Caveat, UnsuitableError, checked_step, is_stock, warn_caller
from agents.rl import agent_format
from agents.rl.features import extractor
from agents.rl.networks import NETWORKS, Weights
from bandit_gym import Problem
from bandit_gym.core import checks as check
from bandit_gym.core.tally import Tally
from bandit_gym.core.types import Floats, Ints

OUTSIDE_TRAINING = "outside its training range"
_TIE = 1e-4  # scores this close, relative to their size, are a tie and break at random


class Brain(NamedTuple):
    """What a saved agent holds."""

    network: str
    features: list[str]
    weights: Weights
    trained_on: dict[str, Any]
    recipe: dict[str, Any]


def outline(problem: Problem) -> dict[str, Any]:
    """Return what `Brain.trained_on` records of a problem."""
    return {
        "family": problem.family,
        "n_arms": problem.n_arms,
        "steps": len(problem.batch_sizes),
        "equal_batches": len(set(problem.batch_sizes)) == 1,
        "horizon": problem.horizon,
        "variance": problem.variance,
        "prior": problem.prior and dict(problem.prior),
    }


def departures(brain: Brain, problem: Problem) -> list[str]:
    """Say how `problem` differs from the training problem, in ways that the features can tell."""
    unseen = ("horizon", "variance", "prior") if brain.features == ["invariant"] else ()
    return [
        f"{key} is {value} (trained with {brain.trained_on[key]})"
        for key, value in outline(problem).items()
        if key not in unseen and brain.trained_on.get(key, value) != value
    ]


class Runs:
    """Simultaneous runs of a brain. It keeps its own tally, so it needs no observation."""

    def __init__(self, brain: Brain) -> None:
        self.brain = brain

    def reset_many(self, problem: Problem, runs: int, rng: Generator) -> None:
        brain = self.brain
        if problem.prior is None and brain.trained_on.get("prior"):
            problem = dataclasses.replace(problem, prior=brain.trained_on["prior"])
        self.problem, self.rng = problem, rng
        self.extract = extractor(brain.features, flat=not NETWORKS[brain.network].per_arm)
        self.rows = np.arange(runs)
        self.tally = Tally(problem.n_arms, problem.horizon, runs)
        self.last: tuple[Ints, Floats] = (np.zeros(runs, dtype=np.int64), np.zeros(runs))
        self.memory = self.next_memory = None
        self.scores: Any = np.full((runs, problem.n_arms), np.nan)

    def act_many(self, observations: Any) -> Ints:
        features = self.extract(self.problem, self.tally.observation(), *self.last)
        forward = NETWORKS[self.brain.network].forward
        self.scores, self.next_memory = forward(self.brain.weights, features, self.memory)
        jitter = _TIE * (0.1 + abs(self.scores)) * self.rng.random(self.scores.shape)
        arms: Ints = (self.scores + jitter).argmax(axis=1)
        return arms

    def update_many(self, arms: Ints, rewards: Floats, pulls: Ints) -> None:
        self.tally.spend(pulls)
        self.tally.add(arms, rewards, pulls, self.rows)
        self.last, self.memory = (arms, rewards / np.maximum(pulls, 1)), self.next_memory


class TrainedAgent(check.Strict):
    """What `train` and `load` return. It plays its highest-scoring arm, and needs no torch.

    On a problem unlike the one that it was trained on, it warns and plays.
    """

    _runs: Runs | None = None
    _warned: str | None = None

    def __init__(self, brain: Brain) -> None:
        self._brain = brain

    def __repr__(self) -> str:
        return f"TrainedAgent({self.recipe.get('algo')} on {self.recipe.get('env')})"

    @property
    def recipe(self) -> Mapping[str, Any]:
        """How it was trained: the command, settings, seed, cost and learning curve."""
        return self._brain.recipe

    @property
    def indices(self) -> Floats:
        """The network's score for each arm at the last `act`."""
        return np.array(self._started().scores[0], dtype=np.float64)

    def save(self, path: PathLike) -> None:
        """Write the weights, features and recipe to a pickle-free file, atomically."""
        agent_format.write(path, self._brain._asdict())

    def reset(self, problem: Problem, rng: Generator) -> None:
        if (caveat := self._take_caveat(problem)) and caveat.warning:
            warn_caller(caveat.warning)
        self._runs = Runs(self._brain_for(problem))
        self._runs.reset_many(problem, 1, rng)

    def act(self, observation: Floats) -> int:
        return int(self._started().act_many(None)[0])

    def update(self, arm: int, reward: float, pulls: int) -> None:
        runs = self._started()
        arm, reward, pulls = checked_step(arm, reward, pulls, runs.problem.n_arms)
        runs.update_many(np.array([arm]), np.array([reward]), np.array([pulls]))

    def _brain_for(self, problem: Problem) -> Brain:
        return self._brain

    def _take_caveat(self, problem: Problem) -> Caveat | None:
        """Refuse a problem that the network can't play. An unfamiliar one gets a single warning."""
        brain, refusal = self._brain_for(problem), f"{self!r} does not suit this problem"
        if not NETWORKS[brain.network].per_arm and brain.trained_on["n_arms"] != problem.n_arms:
            raise UnsuitableError(f"{refusal}: it can only play {brain.trained_on['n_arms']} arms")
        if not problem.variance and brain.features != ["last-step"]:
            raise UnsuitableError(f"{refusal}: its features need a variance, and none is known")
        if not (found := "; ".join(departures(brain, problem))):
            return None
        note, known, self._warned = f"{OUTSIDE_TRAINING}: {found}", found == self._warned, found
        return Caveat(note, None if known else f"{self!r} is {note}")

    def _started(self) -> Runs:
        if self._runs is None:
            raise RuntimeError(f"call reset(problem, rng) before {self!r} plays")
        return self._runs


def brain_of(agent: TrainedAgent, problem: Problem) -> Brain:
    return agent._brain_for(problem)


def fitted(agent: TrainedAgent, problem: Problem) -> tuple["Runs | TrainedAgent", Caveat | None]:
    """Return what plays for the agent, and what `reset` would warn of. It refuses as that does."""
    own = copy.copy(agent)
    caveat = own._take_caveat(problem)
    return Runs(brain_of(agent, problem)) if is_stock(agent) else own, caveat
