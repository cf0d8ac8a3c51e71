"""Provides torch policies that treat all arms alike: permuting the arms permutes the outputs."""

import math
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork
from torch import Tensor, nn

from agents.rl.networks import Weights
from bandit_gym.core.arrays import pieces

_KEPT = 2**25  # a layer's values, up to which keeping them is worth the time that it saves

Scores = Callable[[slice], Tensor]


def scores_in_pieces(
    scores: Scores, sources: Iterable[Tensor], runs: int, shape: tuple[int, ...], hidden: int
) -> Tensor:
    """Return the `scores` of all runs, without holding a large batch's hidden units in memory.

    The result has this `shape`, and is computed from `sources`.
    """
    values = math.prod(shape) * hidden
    if values <= _KEPT:
        return scores(slice(runs))
    apply: Callable[..., Tensor] = _Recomputed.apply
    learnt = (each for each in sources if each.requires_grad)
    return apply(scores, pieces(runs, values // runs), shape, *learnt)


class _Recomputed(torch.autograd.Function):
    """Scores whose hidden units are computed again, piece by piece, in the backward pass.

    torch's own `checkpoint` leaves a little of each piece behind, which pins the heap around it.
    """

    @staticmethod
    def forward(
        ctx: Any, scores: Scores, parts: list[slice], shape: tuple[int, ...], *sources: Tensor
    ) -> Tensor:
        ctx.scores, ctx.parts, ctx.sources = scores, parts, sources
        whole, start = None, 0
        for found in map(scores, parts):
            whole = found.new_empty(shape) if whole is None else whole
            whole[start : (start := start + len(found))] = found
        assert whole is not None
        return whole

    @staticmethod
    def backward(ctx: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        totals, start = [torch.zeros_like(each) for each in ctx.sources], 0
        with torch.enable_grad():
            for found in map(ctx.scores, ctx.parts):
                own = outer[0][start : (start := start + len(found))]
                gradients = torch.autograd.grad(found, ctx.sources, own, materialize_grads=True)
                for total, gradient in zip(totals, gradients, strict=True):
                    total += gradient
        return None, None, None, *totals


class ArmNetwork(nn.Module):
    """A network that scores each arm from its features and the mean of all arms' hidden units."""

    def __init__(self, shape: tuple[int, ...] | None, hidden: int) -> None:
        super().__init__()
        if shape is None or len(shape) != 2:
            raise ValueError(
                f"a symmetric policy needs a row of features per arm, not the shape {shape}; "
                "wrap the environment in InvariantFeatures"
            )
        self.shape = shape
        self.first = nn.Linear(shape[1], hidden)
        self.second = nn.Linear(hidden, hidden, bias=False)
        self.context = nn.Linear(hidden, hidden)
        self.head = nn.Linear(hidden, 1)

    def forward(self, flat: Tensor) -> Tensor:
        rows, hidden = flat.reshape(-1, *self.shape), self.first.out_features
        sources = chain([rows], self.parameters())
        return scores_in_pieces(
            lambda runs: self._scores(rows[runs]), sources, len(rows), rows.shape[:2], hidden
        )

    def _scores(self, rows: Tensor) -> Tensor:
        own = self.first(rows).relu_()
        mixed = self.second(own) + self.context(own.mean(dim=1, keepdim=True))
        scores: Tensor = self.head(mixed.relu_()).squeeze(-1)
        return scores


def to_numpy(tensors: dict[str, Tensor]) -> Weights:
    """Return the weights for `agents.rl.networks`, whose matrices are (inputs, outputs)."""
    return {
        name: np.array(each.detach().cpu().numpy().T, order="C") for name, each in tensors.items()
    }


class ActorAndCritic(nn.Module):
    def __init__(self, actors_shape: Any, critics_shape: Any, hidden: int) -> None:
        super().__init__()
        self.actor = ArmNetwork(actors_shape, hidden)
        self.critic = ArmNetwork(critics_shape, hidden)
        with torch.no_grad():  # start near uniform play, and near a value of 0
            for weights in (*self.actor.head.parameters(), *self.critic.head.parameters()):
                weights.mul_(0.1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.forward_actor(features), self.forward_critic(features)

    def forward_actor(self, features: Tensor) -> Tensor:
        return self.actor.forward(features)

    def forward_critic(self, features: Tensor) -> Tensor:
        return self.critic.forward(features).sum(dim=1, keepdim=True)


class SymmetricPolicy(ActorCriticPolicy):
    """A policy for PPO and A2C that treats all arms alike.

    The actor and the critic each have two layers of `hidden` ReLUs, which all arms share.
    """

    def __init__(self, *args: Any, hidden: int = 32, **kwargs: Any) -> None:
        self.hidden = hidden
        super().__init__(*args, **kwargs)

    def arm_weights(self) -> Weights:
        actor: Any = self.mlp_extractor.actor
        return to_numpy(actor.state_dict())

    def _networks(self) -> ActorAndCritic:
        shape = self.observation_space.shape
        return ActorAndCritic(shape, shape, self.hidden)

    def _build(self, lr_schedule: Any) -> None:
        parts: Any = self
        parts.mlp_extractor = self._networks()
        # SB3's own last layers would give each arm weights of its own.
        parts.action_net, parts.value_net = nn.Identity(), nn.Identity()
        if isinstance(self.action_space, spaces.Box):  # a split: all arms' noise has one size
            self.log_std = nn.Parameter(torch.full((1,), float(self.log_std_init)))
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"hidden": self.hidden}


class SymmetricQPolicy(DQNPolicy):
    """A policy for DQN that gives each arm's Q-value by two shared layers of `hidden` ReLUs."""

    def __init__(self, *args: Any, hidden: int = 32, **kwargs: Any) -> None:
        self.hidden = hidden
        super().__init__(*args, **kwargs)

    def arm_weights(self) -> Weights:
        return to_numpy(self.q_net.q_net[0].state_dict())

    def make_q_net(self) -> QNetwork:
        network = super().make_q_net()
        network.q_net = nn.Sequential(ArmNetwork(self.observation_space.shape, self.hidden))
        return network.to(self.device)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"hidden": self.hidden}
