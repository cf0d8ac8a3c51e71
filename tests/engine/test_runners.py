"""The compiled loop is the same experiment as stepping the environment."""

import gymnasium as gym
import pytest
from helpers import assert_paths_agree, make
from hypothesis import given
from hypothesis import strategies as st
from problem_cases import MIXED
from scipy import stats

from agents import (
    IMED,
    KLUCB,
    UCB1,
    BatchUCB,
    BayesOptimal,
    EpsilonGreedy,
    IndexPolicy,
    Minimax,
    RobustUCB,
    SlidingWindowUCB,
    SplitPolicy,
    Thompson,
    evaluate,
)
from agents.policies.base import BUILT_IN

VARIANTS = [
    BatchUCB(variance="estimate"),
    EpsilonGreedy(initial=2, step_size=0.1),
    RobustUCB(c=0.01),
    SlidingWindowUCB(window=7),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    "agent", [k() for k in BUILT_IN.values() if issubclass(k, IndexPolicy)] + VARIANTS, ids=repr
)
def test_every_policy_singly_and_in_batches(agent):
    """Bernoulli arms, where possible, because they make ties common."""
    id = "CloseGaussianBandit-v0" if isinstance(agent, Minimax) else "BernoulliBandit-v0"
    needs = {"n_arms": 2} if isinstance(agent, BayesOptimal | Minimax) else {}
    needs["split"] = isinstance(agent, SplitPolicy)
    assert_paths_agree(agent, make(id, horizon=100, batch_size=1, **needs))
    batched = make(id, horizon=3500, batch_size=70, **needs)
    if isinstance(agent, BayesOptimal):
        with pytest.raises(ValueError, match="batches of one pull"):
            evaluate(agent, batched)
    else:
        assert_paths_agree(agent, batched)


@pytest.mark.slow
@pytest.mark.parametrize("agent", [KLUCB(), IMED()], ids=repr)
@pytest.mark.parametrize("family", ["exponential", "poisson"])
def test_divergences(agent, family):
    assert_paths_agree(agent, make("LightTailedBandit-v0", family=family, horizon=100))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "arguments"),
    [
        ("GaussianBandit-v0", {"horizon": 200}),
        ("GaussianBandit-v0", {"horizon": 60, "n_arms": 20}),
        ("CloseGaussianBandit-v0", {}),
        ("DriftingBandit-v0", {"horizon": 200}),
        ("DriftingBandit-v0", {"batch_size": 30, "change_points": [100, 110, 700]}),
        ("LightTailedBandit-v0", {"horizon": 200}),
        ("LightTailedBandit-v0", {"family": "poisson", "batch_size": 30}),
        ("LightTailedBandit-v0", {"arms": MIXED, "shuffle": True, "horizon": 200}),
        ("LightTailedBandit-v0", {"arms": MIXED, "horizon": 20_000, "batch_size": 300}),
    ],
)
def test_every_family(id, arguments):
    assert_paths_agree(Thompson(), make(id, **arguments))


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=12), st.integers(0, 2**40))
def test_any_batch_list(sizes, seed):
    env = make("CloseGaussianBandit-v0", horizon=sum(sizes), batch_size=sizes)
    assert_paths_agree(BatchUCB(), env, runs=3, seed=seed)


def test_a_wrapper_a_subclass_and_a_scipy_arm_are_honoured():
    class Stubborn(UCB1):
        def act(self, observation):
            return 0

    env = make("BernoulliBandit-v0", means=[0, 1], horizon=50)
    assert evaluate(Stubborn(), env, runs=2).regrets.tolist() == [50, 50]
    with pytest.warns(UserWarning, match="TransformReward changes the rewards"):
        assert evaluate(UCB1(), gym.wrappers.TransformReward(env, lambda r: -r), runs=2).mean > 40
    assert evaluate(Stubborn(), gym.wrappers.TimeLimit(env, 7), runs=2).regrets.tolist() == [7, 7]
    scipy_arms = make("LightTailedBandit-v0", arms=[stats.norm(), stats.norm(9)], horizon=20)
    assert evaluate(UCB1(), scipy_arms, runs=2).regrets.tolist() == [9, 9]
