"""RB-SDA's duels, and its regrets against independent simulations."""

import numpy as np
import pytest
from helpers import assert_near, assert_sample_mean, indices, make, problem, taught

from agents import SDA, evaluate


def history_of(*rewards, pulls=1):
    return [(arm, each * pulls, pulls) for arm, own in enumerate(rewards) for each in own]


@pytest.mark.parametrize("pulls", [1, 70])
@pytest.mark.parametrize(("level", "unit"), [(0, 1), (0.1, 0.7), (1e6, 0.01)])
def test_a_challenger_meets_a_random_block_and_wins_a_draw(pulls, level, unit):
    """The leader's blocks of two sum to 2, 1, 0, 1 and 2, against the challenger's 1."""
    rewards = [level + unit * np.array(each) for each in ([1, 1, 0, 0, 1, 1], [0, 1])]
    agent = taught(SDA(), problem(), history_of(*rewards, pulls=pulls))
    assert_sample_mean([agent.act(None) for _ in range(1500)], 3 / 5)


def test_all_winners_play_before_the_next_round():
    agent = taught(SDA(), problem(4), history_of([1, 1], [2], [0], [3]))
    first = agent.act(None)
    assert agent.indices.tolist() == [0, 1, 0, 1]
    agent.update(first, 9.0, 1)  # which makes it the leader, and beats all the others
    assert {first, agent.act(None)} == {1, 3}
    assert agent.act(None) == first


def test_forced_exploration():
    history = history_of([1] * 60, [0, 0], [0, 0, 0])  # sqrt(log 60) is 2.02
    assert indices(SDA(), problem(3), history).tolist() == [1, 0, 0]
    assert indices(SDA(forced_exploration=True), problem(3), history).tolist() == [0, 1, 0]
    with pytest.raises(TypeError, match="forced_exploration"):
        SDA(forced_exploration="yes")


def test_it_refuses_a_history_that_is_too_large_to_keep():
    with pytest.raises(ValueError, match="limited to 2,000 steps"):
        taught(SDA(), problem(10_000, 2001), [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "arguments", "forced", "expected", "stderr"),
    [
        ("BernoulliBandit-v0", {"n_arms": 10, "horizon": 1000}, False, 31.93, 0.13),
        ("GaussianBandit-v0", {}, False, 70.78, 0.33),
        ("GaussianBandit-v0", {}, True, 83.37, 0.29),
        ("LightTailedBandit-v0", {"means": [10, 7, 4]}, True, 245.9, 1.8),
    ],
)
def test_reference_regrets(id, arguments, forced, expected, stderr):
    result = evaluate(SDA(forced_exploration=forced), make(id, **arguments), runs=5000)
    assert_near(result.mean, result.stderr, expected, stderr)
