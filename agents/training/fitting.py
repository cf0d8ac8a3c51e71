"""`Trained`, the agent that is fitted to a problem by RL."""

import copy
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NoReturn

from agents.engine.environment import Env, make
from agents.engine.fitting.fit import Fit, fits_of
from agents.policies.base import UnsuitableError
from agents.results.records import MEASURES, REGRET
from agents.rl import require_extra
from agents.rl.trained import TrainedAgent
from agents.training.api import Training, plan_for, train
from agents.training.config import ALGORITHMS
from bandit_gym.core import checks as check

MAX_SEEDS = 1000
# Settings that suit none of these problems are a mistake, and no reason to refuse one problem.
_TRIALS: tuple[dict[str, Any], ...] = ({}, {"batches": 4, "split": True}, {"delay": 1})


class Trained(check.Strict):
    """An agent that is trained by RL on the environment that it is compared on, as `train` would.

    It needs the `rl` extra. It refuses a problem that `train` can't train on.

    Args:
        algo: `"ppo"`, `"a2c"`, `"dqn"` or `"recurrent-ppo"`.
        seeds: How many networks to train. Under the seed s, their training seeds are s, s + 1 and
            so on. Training never shares a stream with scoring, whatever the seeds.
        settings: Those of `train`, such as `{"steps": 500_000}`.
        objective: That of `train`.
    """

    def __init__(
        self,
        algo: str = "ppo",
        *,
        seeds: int = 1,
        settings: Mapping[str, Any] | None = None,
        objective: str = REGRET,
    ) -> None:
        if not isinstance(settings, Mapping | None):
            raise TypeError(check.wrong("settings", settings, "a dict"))
        self.algo = check.choice("algo", algo, ALGORITHMS)
        self.seeds = check.integer("seeds", seeds, low=1, high=MAX_SEEDS)
        self.settings = dict(settings or {})
        self.objective = check.choice("objective", objective, MEASURES)
        if self.settings:
            self._check_settings()

    def _check_settings(self) -> None:
        errors = []
        for arguments in _TRIALS:
            try:
                plan_for(
                    make("GaussianBandit-v0", **arguments), self.algo, REGRET, self.settings, None
                )
                return
            except ValueError as error:
                errors.append(error)
        raise errors[0]

    def __repr__(self) -> str:
        usual = vars(Trained())
        given = [f"{k}={v!r}" for k, v in vars(self).items() if k != "algo" and v != usual.get(k)]
        return f"Trained({', '.join([repr(self.algo), *given])})"

    def fit_to(
        self, env: Env | str, seed: int, *, progress: bool = False
    ) -> TrainedAgent | list[TrainedAgent]:
        """Train on the environment, and return the agent, or a list if there are several seeds."""
        options: dict[str, Any] = {"settings": self.settings, "objective": self.objective}
        agents = [
            to_the_end(partial(train, env, algo=self.algo, seed=each, progress=progress, **options))
            for each in training_seeds(self, seed)
        ]
        return agents if len(agents) > 1 else agents[0]

    def reset(self, *_: Any) -> NoReturn:
        raise TypeError(
            f"{self!r} trains itself in evaluate, compare and the like. To step it yourself, "
            "play its fit_to(env, seed)"
        )


def training_seeds(agent: Trained, seed: int) -> list[int]:
    check.integer("seed", seed, low=0, high=check.MAX_SEED)
    return [(seed + number) % (check.MAX_SEED + 1) for number in range(agent.seeds)]


def to_the_end(training: Callable[[], TrainedAgent]) -> TrainedAgent:
    """Return what a training gives. Ctrl-C is passed on, so that no unfinished agent is scored."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "training was interrupted")
        agent = training()
    if not agent.recipe["finished"]:
        raise KeyboardInterrupt
    return agent


@fits_of.register
def _fits_of_trained(agent: Trained, env: Env, seed: int, rank_by: str) -> list[Fit]:
    """Return a fit for each training seed, so that they share the workers and are kept apart."""
    try:
        training = Training(env, agent.algo, seed, agent.settings, objective=agent.objective)
    except ValueError as error:
        raise UnsuitableError(f"{agent!r} can't train on this problem: {error}") from None
    require_extra()
    single = copy.copy(agent)
    single.seeds = 1
    stand_in = training.untrained()
    return [Fit(single, env, each, rank_by, stand_in) for each in training_seeds(agent, seed)]
