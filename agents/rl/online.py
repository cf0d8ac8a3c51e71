"""`Online`."""

from collections import deque
from typing import Any

import numpy as np
from numpy.random import Generator

from agents.policies import grids
from agents.policies.base import BUILT_IN, checked_step
from agents.rl.inference import in_turn
from agents.rl.torch_use import require_extra
from bandit_gym import Problem
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats


class Online:
    """A stock DQN or PPO that starts from nothing in each run, and pays regret while it learns.

    It sees one constant state, and each step is an episode. Its reward is that per pull, less the
    run's first and over the problem's deviation, so that its defaults suit any level and scale.
    It gives each batch to one arm. Under a delay, arms that have paid nothing yet take turns.
    Needs the `rl` extra.

    Args:
        algo: `"dqn"` or `"ppo"`.
        settings: Any of that algorithm's own arguments, such as `learning_rate=0.01`.
    """

    one_run_per_block = True
    _learner: Any = None

    def __init__(self, algo: str = "dqn", **settings: Any) -> None:
        self.algo, self.settings = check.choice("algo", algo, ["dqn", "ppo"]), settings
        if settings:
            self._kind().check_settings(settings)

    def __repr__(self) -> str:
        given = "".join(f", {name}={value!r}" for name, value in self.settings.items())
        return f"Online({self.algo!r}{given})"

    def __getstate__(self) -> dict[str, Any]:
        return {"algo": self.algo, "settings": self.settings}  # a copy starts from nothing too

    @classmethod
    def default_grid(cls, problem: Problem, deviation: float) -> grids.Grid:
        return {"learning_rate": grids.ladder(3e-4, 3e-2, 2)}

    def reset(self, problem: Problem, rng: Generator) -> None:
        self._learner = self._kind()(problem, self.settings, rng)
        self._n_arms, self._deviation = problem.n_arms, (problem.variance or 1.0) ** 0.5
        self._first: float | None = None
        self._late = problem.delay > 0
        self._chosen, self._seen = np.zeros((2, 1, problem.n_arms), np.int64)  # steps, by arm
        self._outlooks: deque[Any] = deque()  # at the choices whose rewards are on their way

    def act(self, observation: Floats) -> int:
        learner = self._started()
        arm = int(learner.act())
        if self._late:
            arm = in_turn(np.array([arm]), self._chosen, self._seen).item()
            self._chosen[0, arm] += 1
            self._outlooks.append(learner.outlook())
        return arm

    def update(self, arm: int, reward: float, pulls: int) -> None:
        learner = self._started()
        arm, reward, pulls = checked_step(arm, reward, pulls, self._n_arms)
        if self._first is None:
            self._first = reward / pulls
        self._seen[0, arm] += 1
        outlook = self._outlooks.popleft() if self._outlooks else learner.outlook()
        learner.learn(arm, (reward / pulls - self._first) / self._deviation, outlook)

    def _kind(self) -> Any:
        require_extra()
        from agents.rl.sb3.stepwise import LEARNERS

        return LEARNERS[self.algo]

    def _started(self) -> Any:
        if self._learner is None:
            raise RuntimeError(f"call reset(problem, rng) before {self!r} plays")
        return self._learner


BUILT_IN["online"] = Online
