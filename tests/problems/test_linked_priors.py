"""The two priors that link the arms: a line between two rows of means, and a smooth curve."""

import math

import numpy as np
import pytest
from helpers import assert_sample_mean, make
from hypothesis import given
from hypothesis import strategies as st


def draws(name, runs, **arguments):
    setting = make(f"{name}Bandit-v0", **arguments).unwrapped.setting
    assert setting.problem.prior is None  # no simple form describes it
    return setting.draw(np.random.default_rng(0), runs).means[:, 0]


def test_a_line_is_drawn_uniformly():
    means = draws("Bernoulli", 20_000, n_arms=2, prior={"start": [0, 1], "end": [1, 0]})
    assert means.sum(axis=1) == pytest.approx(1)
    for edge in (0.1, 0.5, 0.8):
        assert_sample_mean(means[:, 0] < edge, edge)


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=2, max_size=6))
def test_a_line_stays_between_its_ends(ends):
    start, end = np.transpose(ends)
    means = draws("Bernoulli", 50, n_arms=len(ends), prior={"start": start, "end": end})
    assert (np.minimum(start, end) <= means).all()
    assert (means <= np.maximum(start, end)).all()


def test_a_curve_has_its_mean_and_covariance():
    means = draws("Gaussian", 40_000, n_arms=20, prior={"mean": 5, "std": 2, "length": 3}) - 5
    assert_sample_mean(means[:, 19], 0)
    for first, second in [(0, 0), (19, 19), (0, 1), (8, 11), (14, 19), (0, 19)]:
        covariance = 4 * math.exp(-((first - second) ** 2) / 18)
        assert_sample_mean(means[:, first] * means[:, second], covariance)


@pytest.mark.parametrize("length", [0.01, 30, 1e30])
def test_a_curve_of_any_length_can_be_drawn(length):
    means = draws("Gaussian", 2000, n_arms=200, prior={"mean": 0, "std": 1, "length": length})
    assert_sample_mean(means[:, -1] ** 2, 1)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("Bernoulli", {"prior": {"start": [0, 1], "end": [1, 0]}}, "Give n_arms=2"),
        ("Bernoulli", {"n_arms": 2, "prior": {"start": [0, 1], "end": [2, 0]}}, "each of prior"),
        ("Bernoulli", {"prior": {"mean": 0, "std": 1, "length": 3}}, "'start' and 'end'"),
        ("Gaussian", {"prior": {"mean": 0, "length": 3}}, "'mean', 'std' and 'length'"),
        ("Gaussian", {"prior": {"mean": 0, "std": 1, "length": 0}}, "length"),
        ("Gaussian", {"n_arms": 1001, "prior": {"mean": 0, "std": 1, "length": 3}}, "to 1,000"),
    ],
)
def test_bad_input(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(f"{name}Bandit-v0", **arguments)
