"""Provides the one vector environment that networks train on, for one problem or a mixture."""

from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from numpy.random import Generator

from agents.policies.reward_scales import Facts, deviation_at, estimates, stabilized_gap
from agents.rl.features import MIXTURE_SETS, features_of
from agents.rl.general_features import FlatArms, RunProblems
from agents.rl.inference import in_turn, shares_in_turn, shares_of
from agents.rl.linked_features import add_rewards, memory_width, with_moments
from agents.training.config import is_observed
from agents.training.mixture import Mixture
from agents.training.reward_shaping import (
    LeaderShaping,
    ObservedShaping,
    RegretShaping,
    RewardShaping,
    Transition,
)
from agents.training.slots import MixedSlots, SharedSlots, Slots
from bandit_gym.core.arrays import Flags, Floats, Ints, in_pieces
from bandit_gym.core.splitting import largest_remainder
from bandit_gym.envs.delay import Parts, VectorDelayQueue
from bandit_gym.problems.setting import Setting
from bandit_gym.wrappers.features import MOST, Features, History

# A mixture's row for an arm has its features, then hints that only the critic reads, and then
# three columns that no network reads.
HINTS = -10  # the first of them
WEIGHT = -3  # the run's importance weight
COST = -2  # the regret of playing this arm to the end, as a bad run counts it
POSITION = -1  # the arm's number in its run


class TrainingEnv(VectorEnv[Any, Any, Any]):
    """Many runs side by side, each in a slot that starts a new run as soon as one ends.

    An action is an arm, which is played for a stride. In a split it is each arm's score. It
    becomes pulls as it does in play.

    An observation is the features of what a player knows. A mixture's runs differ in their numbers
    of arms, so there the arms' rows lie end to end, and hold more for the critic.

    The reward is the shaped one over the problem's unit, times the run's importance weight.

    Args:
        per_arm: Whether the network takes a row of features for each arm.
        simple: Whether the objective is the simple regret.
        moments: Those of the arms' means, for a linked network's features.
    """

    def __init__(
        self,
        problems: Setting | Mixture,
        settings: dict[str, Any],
        rng: Generator,
        *,
        per_arm: bool = True,
        simple: bool = False,
        moments: dict[str, float] | None = None,
    ) -> None:
        self.num_envs = copies = settings["copies"]
        self.np_random = rng
        self.stride = settings.get("stride", 0.0)
        self.caution = settings.get("caution", 0.0)
        self.extract = partial(features_of, settings["features"].split("+"), per_arm=per_arm)
        self.rows = np.arange(copies)
        self.steps = np.zeros(copies, np.int64)
        self.regret = np.zeros(copies)
        self.split = False
        self.delayed: VectorDelayQueue | None = None
        self.cut_at = np.zeros(copies, np.int64)  # the step that ends a first run early, or 0
        self.slots: Slots
        if isinstance(problems, Mixture):
            self.slots = MixedSlots(problems, settings, rng)
            self.problem: Any = self.slots.problem
            self.history = History.blank(copies, 2, 1, 1)
            self.single_action_space = spaces.Discrete(2)  # in truth, a slot's own number of arms
            self.feature_set = MIXTURE_SETS[settings["features"]]
            width = self.feature_set.width - HINTS
            self.single_observation_space = spaces.Box(-np.inf, np.inf, (width,))
        else:
            self.slots = SharedSlots(problems, copies, rng)
            self.problem = with_moments(problems.problem, moments) if moments else problems.problem
            self._take_rules(problems, memory_width([settings["features"]]), linked=bool(moments))
        self.shaping = self._shaping_for(settings, simple=simple)

    def _take_rules(self, setting: Setting, memory: int, *, linked: bool) -> None:
        problem, copies, first = self.problem, self.num_envs, setting.sizes[0]
        self.history = History.blank(copies, problem.n_arms, problem.horizon, first, memory)
        self.split = problem.split
        if problem.delay:
            self.delayed = VectorDelayQueue(problem, copies)
        if problem.split or problem.delay or linked:  # so that a rollout sees all stages of a run
            self.cut_at = self.rows * len(setting.sizes) // copies
        scores = spaces.Box(-MOST, MOST, (problem.n_arms,))
        self.single_action_space = scores if problem.split else spaces.Discrete(problem.n_arms)
        shape = self.extract(problem, self.history.take(slice(1))).shape[1:]
        self.single_observation_space = spaces.Box(-MOST, MOST, shape)

    def _shaping_for(self, settings: dict[str, Any], *, simple: bool) -> RewardShaping:
        if is_observed(settings):
            return ObservedShaping(self.slots)
        if isinstance(self.slots, SharedSlots) and (self.split or self.delayed):
            return LeaderShaping(self.slots, self.np_random, simple=simple)
        return RegretShaping(self.slots, self.caution)

    @property
    def means(self) -> Floats:
        """Each slot's true means."""
        return self.slots.means(self.steps)

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self._begin(np.ones(self.num_envs, bool))
        return self._observations(), {}

    def step(self, actions: Any) -> Any:
        step = self.play(actions)
        rewards = self.shaping.reward(step) / self.slots.unit * self.slots.weight
        ended = (self.history.left == 0) | ((self.cut_at > 0) & (self.steps >= self.cut_at))
        # No value follows an end, so the learner needs no last observation.
        info = {"regret": self.regret.copy(), "final_obs": [None] * self.num_envs}
        info["pulls"] = step.played.pulls.sum(axis=1)
        if ended.any():
            self.cut_at[ended] = 0
            self._begin(ended)
        return self._observations(), rewards, ended, np.zeros_like(ended), info

    def play(self, actions: Any) -> Transition:
        """Play one step in every slot, and count the rewards that arrive."""
        history, means, slots = self.history, self.means, self.rows[:, None]
        if self.split:
            arms = np.broadcast_to(np.arange(means.shape[1]), means.shape)
        elif self.delayed:
            arms = in_turn(actions, history.chosen, history.pulls)[:, None]
        else:
            arms = actions[:, None]
        reach = self.stride * history.pulls[self.rows, arms[:, 0]]
        ends, spent, next_batch = self.slots.stride(self.steps, reach)
        pulls = self._split(actions) if self.split else spent[:, None]
        played_means = means[slots, arms]
        played = Parts(arms, self.slots.rewards(arms, played_means, pulls), pulls)
        lost = (pulls * (means.max(axis=1, keepdims=True) - played_means)).sum(axis=1)

        self.regret += lost
        history.left[:] -= spent
        history.batch[:] = next_batch
        arrived = [played]
        if self.delayed:
            history.chosen[slots, arms] += pulls
            arrived = self.delayed.pass_on(played, self.steps, history.left == 0)
        self.steps = ends
        for each in arrived:
            for column in zip(each.arms.T, each.rewards.T, each.pulls.T, strict=True):
                add_rewards(self.problem, history, *column)
        return Transition(history, played, arrived, means, lost, self.regret)

    def _split(self, scores: Any) -> Ints:
        history, shares = self.history, shares_of(scores)
        if self.delayed:
            shares = shares_in_turn(shares, history.batch, history.chosen, history.pulls)
        return largest_remainder(shares, history.batch, self.np_random.random(shares.shape))

    def _begin(self, ended: Flags) -> None:
        slots = np.flatnonzero(ended)
        horizons, batches = self.slots.begin(slots)
        self.steps[slots] = self.regret[slots] = 0
        self.history = self.history.widened(self.means.shape[1])
        self.history.restart(slots, horizons, batches)
        if self.delayed:
            self.delayed.restart(ended)
        self.shaping.begin(slots)

    def _observations(self) -> Features:
        if isinstance(self.slots, MixedSlots):
            return self._mixture_rows(self.slots)
        features: Features = in_pieces(
            lambda slots: self.extract(self.problem, self.history.take(slots)),
            *self.history.pulls.shape,
        )
        return features

    def _mixture_rows(self, slots: MixedSlots) -> Features:
        """Return a row for each arm. Its hints spare the critic from guessing the instance."""
        facts, history, unit = slots.problem, self.history, slots.unit
        history.steps_left[:] = slots.n_steps - self.steps
        arms = FlatArms(facts.n_arms)
        run, left, relative = arms.run, history.left, arms.flat(slots.relative_variances)
        rows = np.zeros((len(run), self.feature_set.width - HINTS), np.float32)
        problems = RunProblems(facts, slots.relative_variances)
        rows[:, :HINTS] = self.feature_set.extract(problems, history)
        rows[:, WEIGHT] = slots.weight[run]
        rows[:, POSITION] = arms.position
        own = Facts._make(each[run] for each in facts)
        pulls, totals = (arms.flat(each) / relative for each in (history.pulls, history.totals))
        estimated, worth = estimates(own, pulls, totals)
        if isinstance(self.shaping, ObservedShaping):
            # The truth is barred, so the one hint is what playing an arm to the end seems worth.
            lead = np.nan_to_num(estimated - self.shaping.levels[run]) * (worth > 0)
            rows[:, HINTS] = np.arcsinh(lead * (left / unit)[run])
            return rows
        means = arms.flat(self.means)
        best = arms.highest(means)
        spread = deviation_at(facts, best)
        gap, seen = (
            stabilized_gap(own.kind, each, best[run], spread[run]) for each in (means, estimated)
        )
        errors = (seen * np.sqrt(worth)).clip(-6, 6) / 2
        hints = [
            np.log(spread * np.sqrt(left) / unit).clip(-6, 6)[run] / 2,
            np.log1p(gap * np.sqrt(worth)).clip(0, 6),
            np.log1p(gap * np.sqrt(left)[run]).clip(0, 10) / 2,
            errors,
            gap == 0,
            arms.highest(np.where(gap == 0, errors, -3))[run],
            np.log1p(self.regret / unit)[run],
        ]
        for column, hint in enumerate(hints, HINTS):
            rows[:, column] = hint
        rows[:, COST] = (best[run] - means) * (left / unit)[run] * (1 + self.caution)
        return rows
