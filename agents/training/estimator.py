"""Trains a linked network's estimator, which tells each arm's mean and gap from all arms' rewards.

It learns by regression on the true means, which shows it every arm in every step. That is far more
than one reward tells an RL algorithm. Import this only once the `rl` extra is there.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector import VectorWrapper
from torch import Tensor, nn

from agents.rl.linked_features import LOG_DEVIATION, LOG_GAP, MEAN, with_estimates
from agents.rl.networks import ESTIMATOR, LOG_RANGE, ROUNDS, Weights, bounded
from agents.rl.sb3.symmetric import to_numpy
from agents.training.environment import TrainingEnv
from agents.training.linked import places_matter
from agents.training.slots import SharedSlots
from bandit_gym.core.arrays import Floats
from bandit_gym.wrappers.features import MOST, Features

_HIDDEN = 16
_LEARNING_RATES = 0.015, 0.003, 0.0  # at the start, after pretraining, and at the end
_BATCH = 256
_REPLAY = 2 * 10**6  # rows of one arm
_KEPT = 4  # one step in this many is kept, since a run's steps tell much the same
_STEPS_PER_SAMPLE = 1.5, 8.0  # in pretraining, and afterwards


class EstimatorNetwork(nn.Module):
    """The torch form of `agents.rl.networks.estimator`. With no `places`, all arms are alike."""

    def __init__(self, width: int, places: int | None) -> None:
        super().__init__()
        self.first = nn.Linear(width, _HIDDEN)
        self.own = nn.ModuleList(nn.Linear(_HIDDEN, _HIDDEN) for _ in range(ROUNDS))
        self.others = nn.ModuleList(nn.Linear(_HIDDEN, _HIDDEN, bias=False) for _ in range(ROUNDS))
        self.head = nn.Linear(_HIDDEN, 3)
        self.places = self.mixing = None
        if places is not None:
            self.places = nn.Parameter(torch.zeros(_HIDDEN, places))
            even = (torch.full((places, places), 1 / places) for _ in range(ROUNDS))
            self.mixing = nn.ParameterList(even)

    def forward(self, rows: Tensor) -> Tensor:
        hidden = self.first(rows.transpose(0, 1))  # with arms first, mixing is a single product
        if self.places is not None:
            hidden = hidden + self.places.T[:, None]
        hidden = hidden.relu_()
        for at, (own, others) in enumerate(zip(self.own, self.others, strict=True)):
            if self.mixing is None:
                mixed = hidden.mean(dim=0, keepdim=True)
            else:
                mixed = (self.mixing[at].T @ hidden.flatten(1)).view(hidden.shape)
            hidden = hidden + (own(hidden) + others(mixed)).relu_()
        outputs: Tensor = self.head(hidden).transpose(0, 1)
        return outputs


def estimation_loss(outputs: Tensor, means: Tensor) -> Tensor:
    """Return a loss that is least at each arm's posterior mean, deviation and expected gap."""
    log_deviation, log_gap = (outputs[..., at].clamp(*LOG_RANGE) for at in (LOG_DEVIATION, LOG_GAP))
    # The constants keep an arm that is known exactly from outweighing all the others.
    squares = (outputs[..., MEAN] - means) ** 2 + 0.003
    gaps = means.amax(dim=1, keepdim=True) - means + 0.001
    normal = log_deviation + squares / 2 * (-2 * log_deviation).exp()
    poisson = log_gap.exp() - gaps * log_gap
    near = 1 / (log_gap.detach().exp() + 0.15)  # the arms that may be best matter most
    return (normal * near.sqrt() + 3 * poisson * near).mean()


class EstimatingEnv(VectorWrapper):
    """A training environment whose observations hold the estimates, and which trains the estimator.

    The reward is minus a step's regret, in two parts: the true gap of the arm that leads by the
    estimates, and the estimated cost of playing another. That is less noisy than the true cost. An
    estimated gap would be less noisy still, but a policy learns to seek out its errors.

    Exploring is free at first, and its price rises to the full one. A policy that always paid it
    would drop a costly arm before it learnt the worth of what that arm tells.
    """

    env: TrainingEnv

    def __init__(self, env: TrainingEnv, settings: dict[str, Any], start: Weights | None) -> None:
        super().__init__(env)
        assert isinstance(env.slots, SharedSlots)
        self.total, copies = settings["steps"], env.num_envs
        self.pretraining = int(self.total * settings["pretraining"]) // copies * copies
        self.cheap_steps = settings["cheap_exploration"] * (self.total - self.pretraining)
        self.moments = env.problem.prior
        self.steps = 0
        self.owed = 0.0  # samples that the estimator should have learnt from by now, and has not
        self.features, _ = env.reset()
        _, n_arms, width = self.features.shape
        places = f"{ESTIMATOR}places" in start if start else places_matter(env.slots.setting)
        self.network = EstimatorNetwork(width, n_arms if places else None)
        if start is not None:
            names = self.network.state_dict()
            self.network.load_state_dict({n: torch.tensor(start[ESTIMATOR + n].T) for n in names})
        self.optimizer = torch.optim.Adam(self.network.parameters(), betas=(0.9, 0.99), fused=True)
        self.replay = np.zeros((max(_REPLAY // n_arms, copies), n_arms, width + 1), np.float32)
        self.stored = 0
        self._estimate()
        self.single_observation_space = spaces.Box(-MOST, MOST, self._observations().shape[1:])

    def pretrain(self, advance: Callable[[int], None]) -> None:
        """Let the estimator learn before regret counts, while the slots explore widely.

        Each slot plays a kind of Thompson sampling, and at times any arm. So the estimator also
        learns to read an arm that pays too badly for a policy to try it by itself.
        """
        rng, copies = self.env.np_random, self.num_envs
        boldness, any_arm = rng.uniform(0.3, 1.5, (copies, 1)), 0.3 * rng.random(copies) ** 3
        while self.steps < self.pretraining:
            mean, deviation = self.estimates[..., MEAN], np.exp(self.estimates[..., LOG_DEVIATION])
            arms = (mean + boldness * deviation * rng.standard_normal(mean.shape)).argmax(axis=1)
            at_random = rng.integers(mean.shape[1], size=copies)
            advance(self.steps)
            self._play(np.where(rng.random(copies) < any_arm, at_random, arms))

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        """Return the observations. The runs go on, so that the slots stay at different stages."""
        return self._observations(), {}

    def step(self, actions: Any) -> Any:
        slots, truth, estimated = self.env.rows, self._true_means(), self.estimates[..., MEAN]
        leaders = estimated.argmax(axis=1)
        leaders_gap = truth.max(axis=1) - truth[slots, leaders]
        exploring = estimated[slots, leaders] - estimated[slots, actions]
        price = min((self.steps - self.pretraining + 1) / (self.cheap_steps + 1), 1)
        ended, info = self._play(actions)
        lost = (leaders_gap + price * exploring) * info["pulls"] * self.moments["std"]
        return self._observations(), -lost / self.env.slots.unit, ended, np.zeros_like(ended), info

    def _true_means(self) -> Floats:
        means: Floats = (self.env.means - self.moments["mean"]) / self.moments["std"]
        return means

    def weights(self) -> Weights:
        return to_numpy(self.network.state_dict(prefix=ESTIMATOR))

    def _play(self, actions: Any) -> tuple[Any, dict[str, Any]]:
        self._store()
        self.features, _, ended, _, info = self.env.step(actions)
        self.steps += self.num_envs
        self.owed += self.num_envs / _STEPS_PER_SAMPLE[self.steps > self.pretraining]
        while self.owed >= _BATCH:
            self.owed -= _BATCH
            self._learn()
        self._estimate()
        return ended, info

    def _store(self) -> None:
        slots = self.env.rows[self.steps // self.num_envs % _KEPT :: _KEPT]
        places = (self.stored + np.arange(len(slots))) % len(self.replay)
        self.replay[places, :, :-1] = self.features[slots]
        self.replay[places, :, -1] = self._true_means()[slots]
        self.stored += len(slots)

    def _learn(self) -> None:
        rate = np.interp(self.steps, [0, self.pretraining, self.total], _LEARNING_RATES)
        self.optimizer.param_groups[0]["lr"] = float(rate)
        drawn = self.env.np_random.integers(min(self.stored, len(self.replay)), size=_BATCH)
        rows = torch.from_numpy(self.replay[drawn])
        with torch.enable_grad():
            loss = estimation_loss(self.network(rows[..., :-1]), rows[..., -1])
        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        self.optimizer.step()

    def _estimate(self) -> None:
        with torch.no_grad():
            self.estimates = bounded(self.network(torch.from_numpy(self.features)).numpy())

    def _observations(self) -> Features:
        return with_estimates(self.features, self.estimates)
