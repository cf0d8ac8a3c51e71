"""Provides `Sampled`, and draws a Stable-Baselines3 model's actions from a given generator.

A model's own `predict` draws from torch's and NumPy's global generators, in a way that depends on
the size of the batch. So only the distribution is taken from the model.
"""

import reprlib
from typing import Any

import numpy as np
from numpy.random import Generator

from agents.policies.base import Caveat
from agents.rl.networks import NETWORKS
from bandit_gym.core import checks as check
from bandit_gym.core.arrays import Floats


class Sampled(check.Strict):
    """A Stable-Baselines3 model that samples its actions, as it did in training.

    Without this, a model plays deterministically. The draws follow the evaluation's seed, are the
    same for any number of runs or workers, and leave the global generators alone.

    DQN has no distribution over its actions. It plays ε-greedy at the `exploration_rate` that its
    training ended on, as its own `predict` does.

    Args:
        model: A model of PPO, A2C, recurrent PPO, SAC or DQN, such as `load` returns.
    """

    def __init__(self, model: Any) -> None:
        if not hasattr(model, "policy"):
            raise TypeError(f"Sampled needs one Stable-Baselines3 model; got {reprlib.repr(model)}")
        policy = model.policy
        if not (_is_dqn(model) or hasattr(policy, "get_distribution") or _is_sac(policy)):
            raise ValueError(
                f"{type(model).__name__} has a deterministic policy, so there is nothing to sample"
            )
        self.model = model

    def __repr__(self) -> str:
        return f"Sampled({type(self.model).__name__})"


def _is_dqn(model: Any) -> bool:
    return hasattr(model, "exploration_rate")


def _is_sac(policy: Any) -> bool:
    return hasattr(getattr(policy, "actor", None), "get_action_dist_params")


def play_caveat(agent: Any) -> Caveat | None:
    """Return the note that says which way a Stable-Baselines3 model plays."""
    if not isinstance(agent, Sampled):
        note = "played deterministically, and did not sample its actions"
        return Caveat(note) if hasattr(agent, "policy") else None
    if _is_dqn(agent.model):
        rate = agent.model.exploration_rate
        return Caveat(f"sampled its actions ε-greedily, at its last exploration rate of {rate:.3g}")
    return Caveat("sampled its actions")


def sample_actions(
    model: Any, observations: Any, state: Any, n_arms: int, rng: Generator
) -> tuple[Any, Any]:
    """Return an action for each row of observations, and a recurrent model's next state.

    There is one draw from `rng`, with a row for each run, so later runs change no earlier one.
    """
    policy = model.policy
    if _is_dqn(model):
        chances = np.full((len(observations), n_arms), model.exploration_rate / n_arms)
        greedy = _greedy_arms(model, observations)
        chances[np.arange(len(greedy)), greedy] += 1 - model.exploration_rate
        return _draw_arms(chances, rng), None
    if _has_other_arms(model, observations):
        scores = _symmetric_scores(policy, observations)
        return _draw_arms(np.exp(scores - scores.max(axis=1, keepdims=True)), rng), None
    distribution, state = _distribution(policy, observations, state)
    if hasattr(distribution, "probs"):
        return _draw_arms(distribution.probs.cpu().numpy(), rng), state
    mean = distribution.mean.cpu().numpy()
    actions = mean + distribution.stddev.cpu().numpy() * rng.standard_normal(mean.shape)
    if policy.squash_output:
        actions = policy.unscale_action(np.tanh(actions))
    return actions.clip(model.action_space.low, model.action_space.high), state


def _draw_arms(weights: Floats, rng: Generator) -> Any:
    """Return an arm for each row, with chances in proportion to its weights."""
    edges = weights.cumsum(axis=1, dtype=np.float64)
    return (edges[:, :-1] <= rng.random((len(edges), 1)) * edges[:, -1:]).sum(axis=1)


def _has_other_arms(model: Any, observations: Any) -> bool:
    """Return whether a symmetric model has another number of arms than it was trained on."""
    return bool(observations.shape[1:] != model.observation_space.shape)


def _symmetric_scores(policy: Any, observations: Any) -> Any:
    return NETWORKS["symmetric"].forward(policy.arm_weights(), observations, None)[0]


def _greedy_arms(model: Any, observations: Any) -> Any:
    if _has_other_arms(model, observations):
        return _symmetric_scores(model.policy, observations).argmax(axis=1)
    return model.predict(observations, deterministic=True)[0]


def _distribution(policy: Any, observations: Any, state: Any) -> tuple[Any, Any]:
    """Return torch's distribution of the actions, before any squashing, and the next state."""
    import torch

    policy.set_training_mode(False)
    seen = policy.obs_to_tensor(observations)[0]
    with torch.no_grad():
        if _is_sac(policy):
            mean, log_std, options = policy.actor.get_action_dist_params(seen)
            actions = policy.actor.action_dist.proba_distribution(mean, log_std, **options)
        elif hasattr(policy, "lstm_hidden_state_shape"):
            layers, _, units = policy.lstm_hidden_state_shape
            state = state or (torch.zeros(layers, len(seen), units, device=seen.device),) * 2
            starts = torch.zeros(len(seen), device=seen.device)  # a new run's state is zero already
            actions, state = policy.get_distribution(seen, state, starts)
        else:
            actions = policy.get_distribution(seen)
    return actions.distribution, state
