import math

import gymnasium as gym
import numpy as np
import pytest
from helpers import FixedArm, assert_paths_agree, assert_sample_mean, indices, make, problem
from hypothesis import given
from hypothesis import strategies as st

from agents import UCB1, UCB1LT, DiscountedUCB, EpsilonGreedy, SlidingWindowUCB, compare, evaluate

DRIFTING = "DriftingBandit-v0"


def test_regret_is_against_each_steps_best_arm():
    env = make(DRIFTING, means=[1, 0, 0], horizon=8, batch_size=2, change_points=[3, 6])
    env.reset(seed=0)
    steps = [(env.unwrapped.means.argmax(), env.step(1)[4]) for _ in range(4)]
    assert [best for best, _ in steps] == [0, 0, 1, 2]
    assert [(info["regret"], info["optimal"]) for _, info in steps] == [
        (2, False),
        (4, False),
        (4, True),
        (6, False),
    ]


def test_the_walk_spreads_with_the_pulls_and_switches_draw_afresh():
    walk = gym.make_vec(DRIFTING, 5000, means=[2, 2], drift=0.5, horizon=20, batch_size=[3, 9, 8])
    switch = gym.make_vec(DRIFTING, 5000, n_arms=2, horizon=20, change_points=[2])
    for envs, variance in ((walk, 12 * 0.25), (switch, 2)):
        envs.reset(seed=0)
        first = envs.unwrapped.means
        for _ in range(2):
            envs.step(np.zeros(5000, dtype=int))
        assert_sample_mean((envs.unwrapped.means - first).ravel() ** 2, variance)


def test_a_coin_s_walk_is_reflected_at_both_ends():
    envs = gym.make_vec(DRIFTING, 5000, family="bernoulli", means=[0, 0.5, 1], batch_size=25)
    envs.reset(seed=0)
    envs.step(np.zeros(5000, dtype=int))
    low, middle, high = envs.unwrapped.means.T
    half_normal = 0.05 * math.sqrt(2 / math.pi)  # the walk's deviation is 0.01 * sqrt(25)
    assert_sample_mean(low, half_normal)
    assert_sample_mean(1 - high, half_normal)
    assert_sample_mean((middle - 0.5) ** 2, 0.05**2)


@given(st.integers(0, 99), st.sampled_from([{"drift": 0.9}, {"change_points": [3, 6]}]))
def test_drifting_coins_stay_coins(seed, change):
    env = make(DRIFTING, family="bernoulli", horizon=9, **change)
    env.reset(seed=seed)
    first = env.unwrapped.means
    for _ in range(9):
        assert env.step(0)[1] in (0, 1)
        assert ((env.unwrapped.means >= 0) & (env.unwrapped.means <= 1)).all()
    assert (env.unwrapped.means != first).all()
    assert (env.unwrapped.problem.family, env.unwrapped.problem.variance) == ("bernoulli", 0.25)


@pytest.mark.slow
def test_drifting_coins_pay_the_same_compiled_and_in_python():
    assert_paths_agree(UCB1(), make(DRIFTING, family="bernoulli", horizon=60, drift=0.2))


def test_coins_take_no_variance():
    with pytest.raises(ValueError, match="variance"):
        make(DRIFTING, family="bernoulli", variance=2)


def test_every_agent_meets_the_same_drift_and_no_floor_is_shown():
    class Predicting:
        def predict(self, observations, **_):
            return np.zeros(len(observations), dtype=int), None

    env = make(DRIFTING, means=[0, 1], horizon=20)
    comparison = compare({"a": FixedArm(), "b": Predicting()}, env, runs=50)
    assert comparison["a"].regrets == pytest.approx(comparison["b"].regrets)
    assert comparison.floor is evaluate(UCB1LT(), env, runs=1, compiled=False).bound is None


@given(st.lists(st.tuples(st.integers(0, 1), st.floats(-9, 9)), max_size=40), st.integers(1, 12))
def test_forgetful_indices_match_their_definitions(steps, window):
    history = [(arm, reward, 1) for arm, reward in [(0, 1.0), (1, 2.0), *steps]]
    arms, rewards, _ = np.array(history).T
    age, on = np.arange(len(history))[::-1], problem(variance=0.25)

    def expected(weights, level):
        counts = [weights[arms == arm].sum() for arm in (0, 1)]
        sums = [(weights * rewards)[arms == arm].sum() for arm in (0, 1)]
        return [
            x / n + math.sqrt(level / n) if n else math.inf
            for x, n in zip(sums, counts, strict=True)
        ]

    sliding = expected(age < window, 0.6 * math.log(min(len(history) + 1, window)))
    assert indices(SlidingWindowUCB(window=window), on, history) == pytest.approx(sliding, abs=1e-9)
    discounted = expected(0.9**age, 4 * 0.6 * math.log((0.9**age).sum()))
    assert indices(DiscountedUCB(discount=0.9), on, history) == pytest.approx(discounted, abs=1e-9)


def test_literal_indices_in_batches():
    history, on = [(0, 99.0, 4), (1, 8.0, 4), (0, 4.0, 4)], problem(variance=0.25)
    assert indices(SlidingWindowUCB(window=6), on, history) == pytest.approx(
        [1.51842, 2.51842], abs=1e-5
    )
    found = indices(DiscountedUCB(discount=0.5), on, history)
    assert found == pytest.approx([1.09241 + 0.93121, 2 + 3.73209], abs=1e-3)


@pytest.mark.slow
def test_forgetting_pays_when_arms_drift():
    agents = {
        "average": EpsilonGreedy(),
        "step": EpsilonGreedy(step_size=0.1),
        "ucb": UCB1(),
        "window": SlidingWindowUCB(window=200, xi=0.1),
        "discount": DiscountedUCB(xi=0.02),
    }
    comparison = compare(agents, make(DRIFTING, n_arms=2, horizon=4000, drift=0.1), runs=200)
    for pair in (("step", "average"), ("window", "ucb"), ("discount", "ucb")):
        difference = comparison.difference(*pair)
        assert difference.mean < -4 * difference.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"drift": -1}, "drift"),
        ({"drift": 1, "change_points": [5]}, "drift=1 does not apply"),
        ({"change_points": [5, 5]}, "rising"),
        ({"change_points": [1000]}, "from 1 to 999"),
        ({"horizon": 10**5, "n_arms": 1000}, "limit of 10,000,000"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        make(DRIFTING, **arguments)
