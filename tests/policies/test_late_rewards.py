"""Policies that act again before a reward has come, and rewards that are not plain floats."""

import numpy as np
import pytest
from helpers import make, problem, taught

import agents
from agents import evaluate

KNOWN = {"family": "bernoulli", "variance": 0.25, "zeta": 0.25, "u0": np.inf}
OPENERS = [
    agents.UCB1(),
    agents.BatchUCB(),
    agents.UCB1LT(),
    agents.KLUCB(),
    agents.MOSS(),
    agents.DSEE(),
    agents.ExploreThenCommit(),
    agents.DiscountedUCB(),
    agents.SlidingWindowUCB(),
]


@pytest.mark.parametrize("agent", OPENERS, ids=repr)
def test_untried_arms_come_in_turn(agent):
    taught(agent, problem(4, **KNOWN), [])
    assert [agent.act(None) for _ in range(8)] == [0, 1, 2, 3] * 2


def test_an_arm_that_has_answered_is_no_longer_untried():
    agent = taught(agents.UCB1(), problem(4, **KNOWN), [])
    assert [agent.act(None) for _ in range(4)] == [0, 1, 2, 3]
    agent.update(1, 1.0, 1)
    assert [agent.act(None) for _ in range(3)] == [0, 2, 3]


@pytest.mark.parametrize(
    "agent", [agents.ExploreThenCommit(pulls=3), agents.DSEE()], ids=["commit", "dsee"]
)
def test_scheduled_exploring_goes_round_while_it_waits(agent):
    taught(agent, problem(3, **KNOWN), [(arm, 1.0, 1) for arm in range(3)])
    assert [agent.act(None) for _ in range(6)] == [0, 1, 2] * 2


@pytest.mark.parametrize("seed", range(4))
def test_exp3_weights_a_reward_by_the_chance_of_its_choice(seed):
    agent = taught(agents.Exp3(gamma=0.5), problem(**KNOWN), [], seed)
    chosen, gains = [agent.act(None) for _ in range(2)], np.zeros(2)
    for arm in chosen:
        agent.update(arm, 1.0, 1)
        gains[arm] += 0.5 * (1 / 0.5) / 2  # gamma, times the reward over its chance, over the arms
    agent.act(None)
    assert agent.indices == pytest.approx(0.5 * np.exp(gains) / np.exp(gains).sum() + 0.25)


def test_the_gradient_is_taken_where_the_choice_was_made():
    agent = taught(agents.GradientBandit(step_size=1, baseline=False), problem(**KNOWN), [])
    chosen, preferences = [agent.act(None) for _ in range(3)], np.zeros(2)
    for arm in chosen:
        agent.update(arm, 1.0, 1)
        preferences += np.eye(2)[arm] - 0.5
    agent.act(None)
    assert agent.indices == pytest.approx(np.exp(preferences) / np.exp(preferences).sum())


@pytest.mark.parametrize("kind", [np.float16, np.float32, np.float64])
def test_numpy_s_floats_are_checked_in_silence(kind):
    agent = taught(agents.UCB1(), problem(**KNOWN), [(0, kind(0.5), 1)])
    assert agent.arms[0].mean == 0.5
    for bad in ("inf", "-inf", "nan"):
        with pytest.raises(ValueError, match="reward must be a number"):
            agent.update(0, kind(bad), 1)


@pytest.mark.slow
def test_a_tensor_with_one_integer_is_an_arm():
    import torch

    env = make("GaussianBandit-v0", means=[0, 1], disable_env_checker=True)
    env.reset(seed=0)
    assert env.step(torch.tensor(1))[4]["optimal"]
    with pytest.raises(TypeError, match="an arm must be an integer"):
        env.step(torch.tensor(1.0))
    agent = taught(agents.UCB1(), problem(**KNOWN), [map(torch.tensor, (1, 0.5, 1))])
    assert agent.arms[1].mean == 0.5


@pytest.mark.parametrize(
    ("default", "explicit"),
    [
        (agents.DiscountedUCB(), agents.DiscountedUCB(discount=(1 - 1 / (4 * 50**0.5)) ** 0.001)),
        (agents.SlidingWindowUCB(), agents.SlidingWindowUCB(window=56_000)),
    ],
    ids=["discounted", "sliding"],
)
def test_the_default_memory_counts_steps(default, explicit):
    env = make("CloseGaussianBandit-v0", horizon=50_000, batch_size=1000, gap=10)
    found, expected, random = (
        evaluate(each, env, runs=40, compiled=False)
        for each in (default, explicit, agents.Random())
    )
    assert found.regrets.tolist() == expected.regrets.tolist()
    assert found.mean + 4 * found.stderr < 0.7 * random.mean
