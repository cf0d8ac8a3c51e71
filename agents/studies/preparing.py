"""The agents that a study prepares before they play: those it trains, and those it tunes."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

from agents.engine.environment import Env
from agents.engine.job import Chosen
from agents.engine.tuning.candidates import Candidate
from agents.engine.tuning.search import Search
from agents.engine.tuning.tuned import Tuned
from agents.policies.base import Caveat
from agents.results.preparation import Preparation
from agents.rl.trained import TrainedAgent
from agents.studies import identity
from agents.training.api import Training


class Trainee(NamedTuple):
    """An RL agent that the study trains. `run_options` are those of `Training.run`."""

    label: str
    problems: Any
    algo: str
    seed: int
    settings: dict[str, Any]
    start: str | None
    run_options: dict[str, Any]
    path: Path
    stand_in: TrainedAgent  # it has no weights, and suits the same problems

    def training(self) -> Training:
        return Training(self.problems, self.algo, self.seed, self.settings, self.start)


def train_and_save(trainee: Trainee) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "training was interrupted")
        agent = trainee.training().run(progress=False, **trainee.run_options)
    if not agent.recipe["finished"]:  # keeping it would change the study's numbers
        raise KeyboardInterrupt
    agent.save(trainee.path)


class Choice:
    """A `Tuned` on one environment. Making one checks its candidates, and chooses none yet.

    Attributes:
        key: Covers all that decides the choice.
        stand_in: A candidate, to try on another problem before any is chosen.
        made: Once chosen, the agent's key and itself.
    """

    def __init__(
        self, label: str, tuned: Tuned, code_key: str, env: Env, env_key: str, seed: int
    ) -> None:
        self.label, self._code_key, self._place = label, code_key, (tuned, env, seed)
        search = Search(*self._place)
        self.candidates: list[Candidate] = search.candidates
        described = [(each.kind.__name__, each.arguments) for each in self.candidates]
        self.key = identity.key_of("choice", code_key, described, search.runs, env_key, seed)
        self.stand_in = self.candidates[0].build()
        self.made: tuple[str, Chosen] | None = None

    def make(self, workers: int, progress: bool) -> dict[str, Any]:
        """Tune, and return what the store keeps of it."""
        search = Search(*self._place)
        result = search.run(workers, progress)
        return {
            "candidate": search.racers.index(search.winner),
            "preparation": result.preparation._asdict(),
            "caveats": result.caveats,
        }

    def restore(self, stored: dict[str, Any]) -> None:
        best = self.candidates[stored["candidate"]]
        caveats = [Caveat(*each) for each in stored["caveats"]]
        agent = Chosen(best.build(), Preparation(**stored["preparation"]), caveats)
        self.made = identity.key_of(self._code_key, best.kind.__name__, best.arguments), agent
