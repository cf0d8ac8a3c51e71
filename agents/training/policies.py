"""Provides the torch policies for splits and mixtures. Import this only with the `rl` extra.

A mixture's runs differ in their numbers of arms, so their rows lie end to end: padding them all to
one width would take most of the time.
"""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer
from torch import Tensor

from agents.rl.sb3 import SymmetricPolicy
from agents.rl.sb3.symmetric import ActorAndCritic, ArmNetwork, scores_in_pieces
from agents.training.environment import COST, HINTS, POSITION, WEIGHT

GAIN = 4.0  # on the last layer, for splits and mixtures: good play needs scores that are far apart


class SharesPolicy(SymmetricPolicy):
    """The policy for splits. Its action is each arm's score, with normal noise while it trains."""

    def _get_action_dist_from_latent(self, latent_pi: Tensor) -> Any:
        return super()._get_action_dist_from_latent(GAIN * latent_pi)


class _Rows:
    """A mixture's observation, with the run that each row belongs to."""

    def __init__(self, rows: Tensor) -> None:
        self.values = rows
        first = rows[:, POSITION] == 0
        self.run = first.cumsum(0) - 1
        self.starts = first.nonzero()[:, 0]
        self.counts = self.total(torch.ones(len(rows)))

    def total(self, values: Tensor) -> Tensor:
        return values.new_zeros(len(self.starts), *values.shape[1:]).index_add_(0, self.run, values)

    def highest(self, values: Tensor) -> Tensor:
        floor = torch.full((len(self.starts),), -torch.inf)
        return floor.scatter_reduce_(0, self.run, values.detach(), "amax")

    def through(self, network: ArmNetwork) -> Tensor:
        """Return the network's score for each row, as `ArmNetwork.forward` would."""
        size = len(self.starts), self.run.shape, network.first.out_features
        return scores_in_pieces(
            lambda runs: self._of(runs)._scores(network), network.parameters(), *size
        )

    def _of(self, runs: slice) -> "_Rows":
        if len(starts := self.starts[runs]) == len(self.starts):
            return self
        return _Rows(self.values.narrow(0, int(starts[0]), int(self.counts[runs].long().sum())))

    def _scores(self, network: ArmNetwork) -> Tensor:
        own = network.first(self.values[:, : network.first.in_features]).relu_()
        context = network.context(self.total(own) / self.counts[:, None])
        mixed = context.index_select(0, self.run).addmm_(own, network.second.weight.T)
        scores: Tensor = network.head(mixed.relu_()).squeeze(-1)
        return scores


class MixedPolicy(SymmetricPolicy):
    """The policy for mixtures. The actor reads the features, and the critic the hints too."""

    def __init__(self, *args: Any, observed: bool = False, **kwargs: Any) -> None:
        self.observed = observed
        super().__init__(*args, **kwargs)

    def forward(self, obs: Any, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        rows = _Rows(obs)
        logs = self._log_chances(rows)
        drawn = logs if deterministic else logs - torch.empty_like(logs).exponential_().log_()
        won = drawn == rows.highest(drawn)[rows.run]
        actions = rows.highest(obs[:, POSITION] * won).long()
        return actions, self._values(rows), logs[rows.starts + actions]

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        rows = _Rows(obs)
        logs = self._log_chances(rows)
        return self._values(rows), logs[rows.starts + actions], -rows.total(logs.exp() * logs)

    def predict_values(self, obs: Any) -> Tensor:
        return self._values(_Rows(obs))

    def _log_chances(self, rows: _Rows) -> Tensor:
        parts: Any = self.mlp_extractor
        scores = GAIN * rows.through(parts.actor)
        scores = (scores - rows.highest(scores)[rows.run]).clamp(min=-30)  # exp slows far below
        return scores - rows.total(scores.exp()).log().index_select(0, rows.run)

    def _values(self, rows: _Rows) -> Tensor:
        """Return each run's value, times its importance weight as its rewards are.

        The critic guesses each arm's share of the pulls left, and the arm's cost is that of all.
        """
        parts: Any = self.mlp_extractor
        scores, cost = GAIN * rows.through(parts.critic), rows.values[:, COST]
        if not self.observed:
            scores = -cost * torch.sigmoid(scores - torch.log1p(cost * rows.counts[rows.run]))
        value, weight = rows.total(scores), rows.values[rows.starts, WEIGHT]
        # This is value times weight, with a gradient that counts the weight once and not twice.
        return (value + value.detach() * (weight - 1))[:, None]

    def _networks(self) -> ActorAndCritic:
        shape: Any = self.observation_space.shape
        return ActorAndCritic((2, shape[0] + HINTS), (2, shape[0] + WEIGHT), self.hidden)


class MixedBuffer(RolloutBuffer):
    """The rollout buffer for mixtures.

    It stores the rows in an array of their own. A step's observation is its first row's number and
    its count of rows.
    """

    def __init__(self, buffer_size: int, _: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(buffer_size, spaces.Box(0, 2**62, (2,), np.int64), *args, **kwargs)

    def reset(self) -> None:
        super().reset()
        self.rows: list[Any] = []

    def add(self, obs: Any, *args: Any, **kwargs: Any) -> None:
        starts = np.flatnonzero(obs[:, POSITION] == 0)
        places = [starts + sum(map(len, self.rows)), np.diff(starts, append=len(obs))]
        self.rows.append(obs)
        super().add(np.stack(places, axis=1), *args, **kwargs)
        if self.full:
            self._join()

    def _join(self) -> None:
        """Join the steps' rows. Each is freed once copied, so the rollout is never held twice."""
        end, last = sum(map(len, self.rows)), self.rows[-1]
        joined = np.empty((end, last.shape[1]), last.dtype)
        while self.rows:
            start = end - len(self.rows[-1])
            joined[start:end], end = self.rows.pop(), start
        self.rows = [joined]

    def _get_samples(self, batch_inds: Any, env: Any = None) -> Any:
        samples = super()._get_samples(batch_inds, env)
        starts, counts = samples.observations.numpy().T
        cells = np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())
        return samples._replace(observations=torch.from_numpy(self.rows[0].take(cells, axis=0)))
