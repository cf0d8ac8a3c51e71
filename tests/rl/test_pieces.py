"""Large jobs are cut into pieces to save memory. Tiny pieces must give what whole jobs do."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from helpers import make
from stable_baselines3 import PPO

from agents import Pretrained, evaluate, train
from agents.rl.sb3 import SymmetricPolicy, symmetric
from bandit_gym import wrappers
from bandit_gym.core import arrays as pieces
from bandit_gym.core import tally

pytestmark = pytest.mark.slow

ID, SHORT = "BernoulliBandit-v0", {"horizon": 12}


@pytest.fixture
def whole_and_cut(monkeypatch):
    def both(work, piece):
        whole = work()
        for module in (pieces, tally):
            monkeypatch.setattr(module, "PIECE", piece)
        monkeypatch.setattr(symmetric, "_KEPT", piece)
        return whole, work()

    return both


def recurrent():
    settings = {"steps": 16, "copies": 2, "n_steps": 8, "batch_size": 16, "selection_runs": 2}
    return train(make(ID, **SHORT), algo="recurrent-ppo", settings=settings | {"evaluations": 1})


@pytest.mark.filterwarnings("ignore:.*outside its training range")
@pytest.mark.parametrize(
    "player",
    [
        lambda: Pretrained("generalist"),
        lambda: Pretrained("ppo", weights="bernoulli"),
        lambda: PPO(SymmetricPolicy, wrappers.InvariantFeatures(make(ID)), seed=0),
        recurrent,
    ],
)
def test_a_network_plays_the_same_in_pieces(player, whole_and_cut):
    agent, env = player(), make(ID, **SHORT)
    whole, cut = whole_and_cut(lambda: evaluate(agent, env, runs=300).regrets, 20_000)
    assert np.array_equal(whole, cut)


@pytest.mark.parametrize("wrapper", [gym.vector.VectorWrapper, wrappers.vector.InvariantFeatures])
def test_copies_show_the_same_in_pieces(wrapper, whole_and_cut):
    def observations():
        envs = wrapper(gym.make_vec(ID, 7, horizon=7, batch_size=2))
        actions = np.random.default_rng(0).integers(5, size=(9, 7))
        return [envs.reset(seed=0)[0], *(envs.step(each)[0] for each in actions)]

    assert np.array_equal(*whole_and_cut(observations, 25))


def test_a_change_to_the_last_piece_is_refused(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE", 25), monkeypatch.setattr(tally, "PIECE", 25)
    last = np.arange(7)[:, None] == 6
    envs = gym.wrappers.vector.TransformObservation(gym.make_vec(ID, 7), lambda rows: rows + last)
    with pytest.raises(ValueError, match="changes its values"):
        wrappers.vector.InvariantFeatures(envs).reset(seed=0)


@pytest.mark.parametrize("problems", [[5], [2, 3, 7]])
def test_training_takes_the_same_steps_in_pieces(problems, whole_and_cut):
    envs = [make(ID, n_arms=n_arms, **SHORT) for n_arms in problems]
    settings = {"steps": 64, "copies": 8, "n_steps": 8, "selection_runs": 2, "evaluations": 1}
    settings |= {"batch_size": 64, "policy_kwargs": {"optimizer_class": torch.optim.SGD}}

    def gradients():
        models = []

        def note(local, _):
            models.append(local["self"])
            return True

        train(envs if len(envs) > 1 else envs[0], settings=settings, callback=note)
        return torch.cat([each.grad.ravel() for each in models[0].policy.parameters()]).numpy()

    whole, cut = whole_and_cut(gradients, 700)
    assert np.abs(whole).max() > 0.01
    assert cut == pytest.approx(whole, abs=1e-5)


def test_a_batch_past_the_limit_is_refused():
    with pytest.raises(ValueError, match="past the limit"):
        train(ID, algo="dqn", settings={"batch_size": 10**7})
