"""The vector environment for a mixture: each copy plays a problem of its own."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from numpy.random import Generator

from agents.engine.environment import core
from agents.rl.general_features import COUNT, Arms, general
from agents.rl.reward_scales import Facts, deviation_at, estimates, steady_gap
from agents.training.config import check_held, is_observed
from agents.training.mixture import Mixture
from agents.training.seat import Seat
from agents.training.usual_regret import cautious
from bandit_gym.core.arrays import Floats, Ints

HINTS = 7  # columns after the features, for the critic alone
WEIGHT, STAKE, POSITION = -3, -2, -1  # the last columns, which no network reads
_WIDTH = COUNT + HINTS + 3


class MixedGround(VectorEnv[Any, Any, Any]):
    """An observation has a row for each arm of each copy, end to end. A copy resets as it ends.

    The reward is minus the regret in the problem's own unit, times the run's weight. Regret past
    twice the usual counts `1 + caution` times.
    """

    def __init__(self, mixture: Mixture, settings: dict[str, Any], rng: Generator) -> None:
        self.mixture, self.settings, self.np_random = mixture, settings, rng
        self.num_envs, self.observed = settings["copies"], is_observed(settings)
        self.single_action_space = spaces.Discrete(2)  # a copy's own number of arms, in truth
        self.single_observation_space = spaces.Box(-np.inf, np.inf, (_WIDTH,), np.float32)
        self.seats: list[Any] = [None] * self.num_envs
        self.facts = np.zeros((len(Facts._fields), self.num_envs))
        self.by_arm = np.zeros((3, self.num_envs, 2))  # pulls, totals and true means
        self.left, self.batch, self.level = np.zeros((3, self.num_envs))
        self.best, self.unit, self.weight, self.regret = np.zeros((4, self.num_envs))

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        for at in range(self.num_envs):
            self._begin(at)
        return self._observations(), {}

    def step(self, actions: Ints) -> Any:
        cells = np.arange(self.num_envs), actions
        had, totals, means = self.by_arm
        played, reach = means[cells], self.settings["stride"] * had[cells]
        outcomes = map(Seat.play, self.seats, actions.tolist(), played.tolist(), reach.tolist())
        pulls, rewards, self.batch = np.array(list(outcomes)).T
        had[cells] += pulls
        totals[cells] += rewards
        self.left -= pulls
        before = self._pain()
        self.regret += pulls * (self.best - played)
        paid = (before - self._pain()) * self.weight
        if self.observed:
            self.level = np.where(np.isnan(self.level), rewards / pulls, self.level)
            paid = (rewards - pulls * self.level) / self.unit
        ended, regret = self.left == 0, self.regret.copy()
        for at in np.flatnonzero(ended).tolist():
            self.seats[at].paid += self.by_arm[1, at].sum()
            self.seats[at].pulled += self.seats[at].facts.horizon
            self._begin(at)
        info = {"regret": regret, "final_obs": [None] * self.num_envs}  # an end has no value
        return self._observations(), paid, ended, np.zeros_like(ended), info

    def _pain(self) -> Floats:
        return cautious(self.regret / self.unit, self.settings["caution"])

    def _begin(self, at: int) -> None:
        if self.seats[at] is None or not self.seats[at].waiting:
            setting = core(self.mixture.draw(self.np_random)).setting
            if (more := setting.problem.n_arms - self.by_arm.shape[2]) > 0:
                check_held(self.settings, setting.problem.n_arms)
                self.by_arm = np.pad(self.by_arm, ((0, 0), (0, 0), (0, more)))
            self.seats[at] = seat = Seat(setting, self.np_random, observed=self.observed)
            self.facts[:, at], self.unit[at] = seat.facts, seat.unit
        (seat := self.seats[at]).begin()
        self.by_arm[:, at] = self.regret[at] = 0
        self.by_arm[2, at, : len(seat.means)], self.best[at] = seat.means, seat.means.max()
        self.left[at], self.batch[at] = seat.facts.horizon, seat.before[1]
        self.weight[at], self.level[at] = seat.weight, seat.level

    def _observations(self) -> Any:
        facts = Facts._make(self.facts)
        arms = Arms(facts.n_arms.astype(np.int64))
        position = np.arange(len(arms.run)) - arms.starts[arms.run]
        cells = arms.run * self.by_arm.shape[2] + position
        pulls, totals, means = self.by_arm.reshape(3, -1).take(cells, axis=1)
        rows = np.zeros((len(cells), _WIDTH), np.float32)
        rows[:, :COUNT] = general(facts, arms, pulls, totals, self.left, self.batch)
        rows[:, WEIGHT], rows[:, POSITION] = self.weight[arms.run], position
        own = Facts._make(self.facts[:, arms.run])
        mean, worth = estimates(own, pulls, totals)
        if self.observed:  # what playing an arm to the end seems to be worth
            lead = np.nan_to_num(mean - self.level[arms.run]) * (worth > 0)
            rows[:, COUNT] = np.arcsinh(lead * (self.left / self.unit)[arms.run])
            return rows
        for at, values in enumerate(self._hints(facts, arms, means, mean, worth), COUNT):
            rows[:, at] = values
        rows[:, STAKE] = (self.best[arms.run] - means) * (self.left / self.unit)[arms.run]
        rows[:, STAKE] *= 1 + self.settings["caution"]
        return rows

    def _hints(
        self, facts: Facts, arms: Arms, means: Floats, estimated: Floats, worth: Floats
    ) -> list[Any]:
        """Return the truth, which spares the critic from guessing the instance."""
        run, spread = arms.run, deviation_at(facts, self.best)
        gap, seen = (
            steady_gap(facts.kind[run], each, self.best[run], spread[run])
            for each in (means, estimated)
        )
        errors = (seen * np.sqrt(worth)).clip(-6, 6) / 2
        return [
            np.log(spread * np.sqrt(self.left) / self.unit).clip(-6, 6)[run] / 2,
            np.log1p(gap * np.sqrt(worth)).clip(0, 10),
            np.log1p(gap * np.sqrt(self.left)[run]).clip(0, 10) / 2,
            errors,
            gap == 0,
            arms.highest(np.where(gap == 0, errors, -3))[run],
            np.log1p(self.regret / self.unit)[run],
        ]
