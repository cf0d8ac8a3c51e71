"""The vector environment for a problem whose batches are split, or whose rewards come late."""

from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorWrapper
from numpy.random import Generator

from agents.rl.checkpoint import shares_of
from agents.rl.inference import in_turn, shares_in_turn
from agents.rl.sight import Known, Sight
from agents.training.config import is_observed
from agents.training.pay import LeaderReward, ObservedReward
from bandit_gym.core.arrays import Ints, in_pieces
from bandit_gym.core.splitting import largest_remainder
from bandit_gym.envs.batching import batched
from bandit_gym.envs.single import BanditEnv
from bandit_gym.envs.vector import BanditVectorEnv, Step
from bandit_gym.wrappers.features import MOST, Features


class _ByPulls(BanditVectorEnv):
    """An action is each arm's pulls."""

    def step(self, actions: Any) -> Step:
        return self.play_split(actions) if self.problem.split else self.play(actions.argmax(1), 1)


class BatchGround(VectorWrapper):
    """An action is an arm or, in a split, each arm's score. It becomes pulls as it does in play.

    The observation holds only what a player knows. The copies' first runs are cut short at even
    intervals, so that every rollout sees all stages of a run. The caller resets those that end.
    """

    def __init__(
        self,
        bandit: BanditEnv,
        settings: dict[str, Any],
        rng: Generator,
        *,
        flat: bool,
        simple: bool,
    ) -> None:
        copies, problem = settings["copies"], bandit.problem
        self.bandits = envs = _ByPulls(bandit, copies, AutoresetMode.DISABLED)
        envs.np_random, envs.render_mode = rng, None
        observed = is_observed(settings)
        super().__init__(ObservedReward(envs) if observed else LeaderReward(envs, simple=simple))
        self.sight = Sight(settings["features"].split("+"), problem, flat=flat)
        self.chosen = np.zeros((copies, problem.n_arms), np.int64)
        self.cut, self.steps = np.arange(copies) * len(envs.setting.sizes) // copies, 0
        self.single_observation_space = spaces.Box(-MOST, MOST, self._features().shape[1:])
        self.observation_space = batched(self.single_observation_space, copies)
        if problem.split:
            self.single_action_space = spaces.Box(-MOST, MOST, (problem.n_arms,))
            self.action_space = batched(self.single_action_space, copies)

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        _, info = self.env.reset(seed=seed, options=options)
        self.chosen[self.bandits.ledger.steps == 0] = 0
        return self._features(), info

    def step(self, actions: Any) -> Any:
        pulls = self._pulls(actions)
        self.chosen += pulls
        self.steps += 1
        _, rewards, ended, truncated, info = self.env.step(pulls)
        ended = ended | (self.cut == self.steps)
        return self._features(), rewards, ended, truncated, info

    def _pulls(self, actions: Any) -> Ints:
        problem, batch = self.bandits.problem, self._next_batch()
        so_far = self.chosen, self.bandits.tally.pulls
        if not problem.split:
            played = in_turn(actions, *so_far)[:, None] == np.arange(problem.n_arms)
            return np.where(played, batch[:, None], 0)
        shares = shares_of(actions)
        shares = shares_in_turn(shares, batch, *so_far) if problem.delay else shares
        return largest_remainder(shares, batch, self.np_random)

    def _next_batch(self) -> Ints:
        sizes = self.bandits.setting.sizes
        batch: Ints = sizes[np.minimum(self.bandits.ledger.steps, len(sizes) - 1)]
        return batch

    def _features(self) -> Features:
        ledger = self.bandits.ledger
        last = ledger.arm, ledger.reward_per_pull
        known = Known(self.bandits.tally, self.chosen, last, self._next_batch())
        found: Features = in_pieces(partial(self.sight.features, known), *self.chosen.shape)
        return found
