"""The agents that a study prepares before they play: those it trains, and those it tunes."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

from agents.engine.environment import Env, core
from agents.engine.job import Chosen, Job
from agents.engine.seeding import Purpose
from agents.engine.tuning.search import Search
from agents.engine.tuning.tuned import Candidate, Tuned
from agents.policies.base import Caveat
from agents.results.preparation import Preparation
from agents.rl.trained import TrainedAgent
from agents.studies import identity
from agents.studies.corrections import corrections_of
from agents.studies.sampling import are_same, runs_to_check
from agents.studies.storage.store import Store
from agents.training.api import Training

_CHOICE, _TUNED = "choice ", "tuned "
_SAMPLE_RUNS = 100


class Trainee(NamedTuple):
    """An RL agent that the study trains. `run_options` are those of `Training.run`."""

    label: str
    problems: Any
    algo: str
    seed: int
    settings: dict[str, Any]
    start: str | None
    objective: str
    run_options: dict[str, Any]
    path: Path
    stand_in: TrainedAgent  # it has no weights, and suits the same problems

    def training(self) -> Training:
        return Training(
            self.problems, self.algo, self.seed, self.settings, self.start, self.objective
        )


def train_and_save(trainee: Trainee) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "training was interrupted")
        agent = trainee.training().run(progress=False, **trainee.run_options)
    if not agent.recipe["finished"]:  # keeping it would change the study's numbers
        raise KeyboardInterrupt
    if trainee.path.exists():
        trainee.path.replace(trainee.path.with_suffix(".damaged"))
    agent.save(trainee.path)


class Choice:
    """A `Tuned` on one environment. Making one checks its candidates, and chooses none yet.

    Attributes:
        key: Covers all that decides the choice.
        stand_in: A candidate, to try on another problem before any is chosen.
        made: Once chosen, the agent's key and itself.
        reason: Why an earlier choice will not do, if the store holds one.
    """

    def __init__(
        self, label: str, tuned: Tuned, code_key: str, env: Env, env_key: str, seed: int
    ) -> None:
        self.label, self._code_key, self._place = label, code_key, (tuned, env, seed)
        search = Search(*self._place)
        self.candidates: list[Candidate] = search.candidates
        described = [(each.kind.__name__, each.arguments) for each in self.candidates]
        setting = core(env).setting
        corrected = {n for each in self.candidates for n in corrections_of(each.build(), setting)}
        parts = code_key, described, search.runs, env_key, seed, *sorted(corrected)
        self.key = identity.key_of("choice", *parts)
        self.stand_in = self.candidates[0].build()
        self.made: tuple[str, Chosen] | None = None
        self.reason: str | None = None

    def make(self, store: Store, fingerprint: str, workers: int, progress: bool) -> None:
        """Tune, and save the choice with some runs by which to check it later."""
        search = Search(*self._place)
        result = search.run(workers, progress)
        choice = {
            "candidate": (winner := search.racers.index(search.winner)),
            "preparation": result.preparation._asdict(),
            "caveats": result.caveats,
            "fingerprint": fingerprint,
            "sample": self._sample(winner),
        }
        store.set(**{_CHOICE + self.key: choice, _TUNED + self.label: True})
        self.restore(store, fingerprint)

    def restore(self, store: Store, fingerprint: str) -> bool:
        """Take up the stored choice, unless there is none that still stands."""
        if (stored := store.get(_CHOICE + self.key)) is None:
            if store.get(_TUNED + self.label):
                self.reason = "its candidates, their code, the problem or the seed have changed"
            return False
        winner = stored["candidate"]
        if stored.get("fingerprint") != fingerprint and not are_same(
            self._sample(winner), stored.get("sample", ())
        ):
            self.reason = "the runs that it was chosen on come out otherwise now"
            return False
        best = self.candidates[winner]
        caveats = [Caveat(*each) for each in stored["caveats"]]
        agent = Chosen(best.build(), Preparation(**stored["preparation"]), caveats)
        self.made = identity.key_of(self._code_key, best.kind.__name__, best.arguments), agent
        return True

    def _sample(self, winner: int) -> list[float]:
        """Return the mean regret, on a few runs, of the winner and a candidate of each kind."""
        _, env, seed = self._place
        one_of_each = {each.kind: each for each in self.candidates}.values()
        jobs = (
            Job(each.build(), env, runs=1, seed=seed, purpose=Purpose.TUNING)
            for each in (self.candidates[winner], *one_of_each)
        )
        blocks = (job.play(0, runs_to_check(job, min(job.size, _SAMPLE_RUNS))) for job in jobs)
        return [float(block.regrets.mean()) for block in blocks]
