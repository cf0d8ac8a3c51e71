"""Trains a network with Stable-Baselines3. Import this only once the `rl` extra is there."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback, ConvertCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import configure_logger, set_random_seed
from torch import Tensor, nn

from agents.files.writing import PathLike
from agents.rl.networks import Weights
from agents.rl.sb3 import SymmetricPolicy, SymmetricQPolicy
from agents.rl.sb3.algorithms import KINDS, built, own_arguments
from agents.rl.sb3.symmetric import to_numpy
from agents.rl.sb3.vec_env import VecEnvAdapter
from agents.training.config import is_observed
from agents.training.environment import TrainingEnv
from agents.training.estimator import EstimatingEnv
from agents.training.policies import GAIN, MixedBuffer, MixedPolicy, SharesPolicy
from agents.training.slots import MixedSlots
from bandit_gym.core import checks as check
from bandit_gym.core.user_code import dereference

_WARM_UP = 0.05  # the share of the steps in which a new critic learns beside a saved actor
_ACTOR = {"actor", "lstm_actor", "policy_net", "action_net"}


class Learner:
    """A Stable-Baselines3 model, set up to train on `envs` and to give its actor's weights.

    A linked network's estimator learns beside it, and alone for the first `pretraining` steps.
    `start` has the weights of a saved network to go on from.
    """

    def __init__(
        self,
        algo: str,
        envs: TrainingEnv,
        settings: dict[str, Any],
        seed: int,
        start: Weights | None = None,
    ) -> None:
        self.algo, self.settings = algo, settings
        kind = KINDS[algo]
        policy, options = _defaults(algo, envs, settings)
        given = {name: settings[name] for name in own_arguments(kind) if name in settings}
        given["policy_kwargs"] = options["policy_kwargs"] | given.get("policy_kwargs", {})
        if not callable(rate := settings["learning_rate"]):
            given["learning_rate"] = lambda left: rate * max(left, 0.0)
        set_random_seed(seed)  # not as the model's `seed`, which would reseed the environment
        self.estimating = (
            EstimatingEnv(envs, settings, start) if "pretraining" in settings else None
        )
        self.pretraining = self.estimating.pretraining if self.estimating else 0
        self.model = built(kind, policy, VecEnvAdapter(self.estimating or envs), options | given)
        self.model.action_space.seed(seed)
        self.model.set_logger(Logger(None, []))
        self.callbacks: list[BaseCallback] = []
        self.log_interval: int | None = None
        self.frozen: list[Tensor] = []  # the weights that do not change during the warm-up
        if start is not None:
            self._go_on_from(start)

    def _go_on_from(self, weights: Weights) -> None:
        """Start from a saved actor, which is frozen until a new critic has learnt a little."""
        with torch.no_grad():
            for name, (tensor, gain) in self._tensors().items():
                tensor.copy_(torch.from_numpy(weights[name].T / gain))
        policy = self.model.policy
        if self.algo == "dqn":
            policy.q_net_target.load_state_dict(policy.q_net.state_dict())
        named = policy.named_parameters()
        self.frozen = [each for name, each in named if _ACTOR & set(name.split("."))]

    @contextmanager
    def reporting(self, callback: Any, tensorboard_log: PathLike | None) -> Iterator[None]:
        """Attach a user's callbacks and TensorBoard's log, and close the log afterwards."""
        callback = dereference("callback", callback)
        listed = callback if isinstance(callback, list | tuple) else [callback]
        self.callbacks = [_as_callback(each) for each in listed if each is not None]
        if tensorboard_log is not None:
            self.model.set_logger(configure_logger(0, str(tensorboard_log), self.algo))
            self.log_interval = self.settings["copies"] if self.algo == "dqn" else 1
        try:
            yield
        finally:
            self.model.logger.close()

    def learn(self, between_updates: Callable[[int], None]) -> int:
        """Train, telling `between_updates` the steps so far. Return the steps taken."""
        if self.estimating:
            self.estimating.pretrain(between_updates)
        before = self.pretraining
        own = self.settings | {"steps": self.settings["steps"] - before}
        scheduler = _Scheduler(own, self.frozen, lambda steps: between_updates(before + steps))
        self.model.learn(own["steps"], [scheduler, *self.callbacks], self.log_interval)
        return before + int(self.model.num_timesteps)

    def log(self, measure: str, score: float) -> None:
        self.model.logger.record(f"selection/{measure.replace(' ', '_')}", score)
        self.model.logger.dump(self.model.num_timesteps)

    def weights(self) -> Weights:
        actor = to_numpy({name: each * gain for name, (each, gain) in self._tensors().items()})
        return {**actor, **(self.estimating.weights() if self.estimating else {})}

    def _tensors(self) -> dict[str, tuple[Tensor, float]]:
        """Return each saved weight's tensor, and the factor that the policy applies to it."""
        policy = self.model.policy
        if self.algo != "recurrent-ppo":
            network = policy.q_net.q_net[0] if self.algo == "dqn" else policy.mlp_extractor.actor
            gain = GAIN if isinstance(policy, MixedPolicy | SharesPolicy) else 1.0
            return {
                name: (each, gain if name.startswith("head") else 1.0)
                for name, each in network.named_parameters()
            }
        lstm, layers = policy.lstm_actor, {}
        for part in ("weight", "bias"):
            layers[f"input.{part}"] = getattr(lstm, f"{part}_ih_l0")
            layers[f"memory.{part}"] = getattr(lstm, f"{part}_hh_l0")
            layers[f"second.{part}"] = getattr(policy.mlp_extractor.policy_net[0], part)
            layers[f"head.{part}"] = getattr(policy.action_net, part)
        return {name: (each, 1.0) for name, each in layers.items()}


def _defaults(algo: str, envs: TrainingEnv, settings: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Return the policy, and the arguments that no default setting shows."""
    hidden = settings["hidden"]
    policy: Any = SymmetricPolicy
    options: dict[str, Any] = {"policy_kwargs": {"hidden": hidden}}
    if algo == "dqn":
        options |= {"train_freq": 1, "target_update_interval": 20 * settings["copies"]}
        options |= {"learning_starts": 20 * settings["copies"], "exploration_final_eps": 0.02}
        return SymmetricQPolicy, options
    if algo == "recurrent-ppo":
        layers = {"lstm_hidden_size": hidden, "net_arch": [hidden], "activation_fn": nn.ReLU}
        return "MlpLstmPolicy", {"policy_kwargs": layers}
    if algo == "a2c":
        options |= {"normalize_advantage": True, "use_rms_prop": False}
    if isinstance(envs.slots, MixedSlots):
        policy, options["rollout_buffer_class"] = MixedPolicy, MixedBuffer
        options["policy_kwargs"]["observed"] = is_observed(settings)
    elif envs.split:
        policy = SharesPolicy
    return policy, options


def _as_callback(given: Any) -> BaseCallback:
    if isinstance(given, BaseCallback):
        return given
    if not callable(given) or isinstance(given, type):
        allowed = "an instance of a Stable-Baselines3 callback, or a function(locals, globals)"
        raise TypeError(check.wrong("callback", given, allowed))
    return ConvertCallback(given)


class _Scheduler(BaseCallback):
    """A callback that lowers the entropy bonus, ends the warm-up and reports the progress."""

    def __init__(
        self,
        settings: dict[str, Any],
        frozen: list[Tensor],
        between_updates: Callable[[int], None],
    ) -> None:
        super().__init__()
        self.settings, self.frozen, self.between_updates = settings, frozen, between_updates

    def _on_rollout_start(self) -> None:
        model: Any = self.model
        done = model.num_timesteps / self.settings["steps"]
        if "ent_coef" in self.settings:  # SB3 has schedules for the learning rate, but not for this
            model.ent_coef = self.settings["ent_coef"] * (1 - done)
        for weights in self.frozen:
            weights.requires_grad_(done >= _WARM_UP)
        self.between_updates(model.num_timesteps)

    def _on_step(self) -> bool:
        return True
