"""Trains, tunes and fits the agents that a study needs before they can play."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from agents.engine.environment import Env
from agents.engine.fitting.fit import Fit
from agents.engine.job import Chosen, Job
from agents.engine.seeding import Purpose
from agents.engine.tuning.search import Search, losses_of
from agents.files.fingerprint import digest
from agents.files.object_digest import ObjectDigest
from agents.policies.base import Caveat
from agents.results.preparation import Preparation
from agents.results.records import records_for
from agents.rl.loading import read_checkpoint
from agents.rl.networks import Checkpoint
from agents.rl.trained import TrainedAgent, agent_of
from agents.studies.cache_validation import CacheValidator, instances_digest, software
from agents.training.api import Training
from agents.training.fitting import to_the_end

_REPLAYED_RUNS = 20  # of a tuned agent, to check its choice


class KeyedAgent(NamedTuple):
    """An agent, a digest of what defines it, and whether it runs a user's code."""

    agent: Any
    key: str
    own_code: bool = False


class KeyedEnv(NamedTuple):
    """An environment, a digest of what defines it, and whether it runs a user's code."""

    env: Env
    key: str
    own_code: bool


def checkpoint_digest(checkpoint: Checkpoint) -> str:
    """Return a digest of what decides how a network plays. Its recipe has timings, so it is out."""
    return digest(checkpoint._replace(recipe={}))


@dataclass
class TrainingTask:
    """One seed of an RL agent that the study trains, and keeps in a file.

    Attributes:
        training: Makes the `Training`, on whichever worker runs it.
        options: The arguments of `Training.run`.
        stand_in: The agent without weights, which suits the same problems.
    """

    label: str
    training: partial[Training]
    options: dict[str, Any]
    path: Path
    stand_in: TrainedAgent
    _loaded: KeyedAgent | None = None

    @property
    def result(self) -> KeyedAgent | None:
        """The trained agent, or `None` while its file is missing or damaged."""
        if self._loaded is None and self.path.exists():
            with suppress(ValueError):
                checkpoint = read_checkpoint(self.path)
                self._loaded = KeyedAgent(agent_of(checkpoint), checkpoint_digest(checkpoint))
        return self._loaded


def train_and_save(training: partial[Training], options: dict[str, Any], path: Path) -> None:
    """Do a `TrainingTask`. A damaged file in the way is set aside."""
    agent = to_the_end(partial(training().run, progress=False, **options))
    if path.exists():
        path.replace(path.with_suffix(".damaged"))
    agent.save(path)


class TuningTask:
    """The tuning of one `Tuned` on one environment. Making it checks the candidates.

    Attributes:
        key: A digest of all that decides the choice.
        stand_in: A candidate, to try on another problem before any is chosen.
        result: The chosen agent, once there is one.
        reason: Why an earlier choice will not do, if the store holds one.
    """

    def __init__(
        self, label: str, tuned: KeyedAgent, tuned_on: KeyedEnv, seed: int, rank_by: str
    ) -> None:
        self.label = label
        self._tuned = tuned
        self._tuned_on = tuned_on
        self._seed = seed
        search = Search(tuned.agent, tuned_on.env, seed, rank_by=rank_by)
        self._objective = search.objective
        self._candidates = search.candidates
        described = [(each.kind.__name__, each.arguments) for each in self._candidates]
        job = search.racers[0].job
        blocks = job.blocks(range(search.runs)) if tuned_on.own_code else ()
        instances = [instances_digest(job, runs) for runs in blocks]
        searched = described, search.runs, search.objective
        self.key = digest(tuned.key, searched, tuned_on.key, instances, seed, software())
        self.stand_in = self._candidates[0].build()
        self.result: KeyedAgent | None = None
        self.reason: str | None = None

    def run(self, validator: CacheValidator, workers: int, progress: bool) -> None:
        """Tune, and save the choice with some runs by which to check it later."""
        search = Search(self._tuned.agent, self._tuned_on.env, self._seed, rank_by=self._objective)
        chosen = search.run(workers, progress)
        winner = search.racers.index(search.winner)
        choice = {
            "candidate": winner,
            "preparation": chosen.preparation._asdict(),
            "caveats": chosen.caveats,
            "modules": validator.modules,
            "sample": self._sample(winner),
        }
        validator.store.set(**{f"choice {self.key}": choice, f"tuned {self.label}": True})
        self._take(validator.store.get(f"choice {self.key}"))

    def restore(self, validator: CacheValidator) -> bool:
        """Take up the stored choice if it is still valid, and return whether it is."""
        if (choice := validator.store.get(f"choice {self.key}")) is None:
            if validator.store.get(f"tuned {self.label}"):
                self.reason = (
                    "its candidates, its objective, the problem, the seed or the software "
                    "have changed"
                )
            return False
        replay = partial(self._sample, choice["candidate"])
        if not validator.repeats(replay, choice["sample"], choice["modules"]):
            self.reason = "the runs that it was chosen on come out otherwise now"
            return False
        self._take(choice)
        return True

    def _take(self, choice: dict[str, Any]) -> None:
        best = self._candidates[choice["candidate"]]
        caveats = [Caveat(*each) for each in choice["caveats"]]
        agent = Chosen(best.build(), Preparation(**choice["preparation"]), caveats)
        key = digest(self._tuned.key, best.kind.__name__, best.arguments)
        self.result = KeyedAgent(agent, key, self._tuned.own_code)

    def _sample(self, winner: int) -> list[float]:
        """Return the losses of the winner's first runs, if a user's code takes part in them."""
        if not (self._tuned.own_code or self._tuned_on.own_code):
            return []
        agent = self._candidates[winner].build()
        options: dict[str, Any] = {"seed": self._seed, "record": records_for(self._objective)}
        job = Job(agent, self._tuned_on.env, runs=1, purpose=Purpose.TUNING, **options)
        return list(losses_of(job.play(range(_REPLAYED_RUNS)), self._objective).tolist())


class FittingTask:
    """The fitting of any other agent with `fit_to`, on one environment.

    Its agents are pickles, so they are kept in the user's cache: a study's folder may have come
    from someone else, and opening it must run no code.

    Attributes:
        seeds: The training seeds that it gave, once it is done.
    """

    def __init__(self, label: str, fit: Fit, agent_key: str, env_key: str) -> None:
        self.label = label
        self.fit = fit
        self.key = digest(agent_key, env_key, fit.seed, fit.takes("rank_by") and fit.rank_by)
        self.stand_in = fit.stand_in
        self.seeds: list[KeyedAgent] = []

    def take(self, seeds: list[Chosen]) -> None:
        """Key each agent by what it holds, so that no runs of another fit are mixed with its."""
        self.seeds = [
            KeyedAgent(each, digest(self.key, ObjectDigest(each.agent).key), own_code=True)
            for each in seeds
        ]
