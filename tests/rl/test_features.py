"""Saved weights depend on the exact values of the feature sets, so those are pinned."""

import json
from functools import partial

import numpy as np
import pytest
from helpers import ROOT, make

from agents.policies.reward_scales import Facts, facts_of, relative_variances
from agents.rl.features import FEATURE_SETS, contest, general
from agents.rl.general_features import RunProblems, general_2
from bandit_gym import Problem, wrappers
from bandit_gym.wrappers.features import History

FIXTURES = ROOT / "tests" / "fixtures"
PINNED = json.loads((FIXTURES / "features.json").read_text())
PROBLEMS = {
    "gaussian, fixed": (
        "Gaussian",
        {"means": [0, 0.3, 0.7], "variance": [1, 2, 3], "shuffle": True, "horizon": 90},
    ),
    "gaussian, batches": ("Gaussian", {"n_arms": 3, "horizon": 505, "batch_size": 10}),
    "own variances": ("Gaussian", {"variance": [1, 2, 3], "horizon": 90}),
    "close": ("CloseGaussian", {"horizon": 2000}),
    "coins": ("Bernoulli", {}),
    "beta prior": ("Bernoulli", {"prior": {"alpha": 2, "beta": 8}}),
    "exponential": ("LightTailed", {"horizon": 120}),
    "gamma": ("LightTailed", {"family": "gamma", "horizon": 120, "batch_size": 3}),
    "poisson": ("LightTailed", {"family": "poisson", "horizon": 120}),
    "student": ("HeavyTailed", {"horizon": 120}),
}


def env_of(name):
    family, arguments = PROBLEMS[name]
    return make(f"{family}Bandit-v0", **arguments)


def after_five_steps(env):
    env.reset(seed=5)
    return [env.step(arm) for arm in (0, 1, 1, 0, 1)][-1]


def history_of(n_arms, pulls, totals, left, batch):
    history = History.blank(1, n_arms, left, batch)
    for arm, (count, total) in enumerate(zip(pulls, totals, strict=True)):
        history.add(np.array([arm]), np.array([total]), np.array([count]))
    history.steps_left[:] = left // batch
    return history


def assert_pinned(values, name):
    assert list(values) == pytest.approx(PINNED[name], rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("invariant", "close"),
        ("invariant", "coins"),
        ("prior", "gaussian, batches"),
        ("prior", "coins"),
        ("prior", "beta prior"),
        ("log-prior", "exponential"),
        ("last-step", "coins"),
    ],
)
def test_the_features_for_one_problem_are_pinned(name, problem):
    env = env_of(problem)
    known = env.unwrapped.problem
    history = History.observed(known, after_five_steps(env)[0], 1, 0.25)
    assert_pinned(FEATURE_SETS[name](known, history).ravel(), f"features {name} on {problem}")


@pytest.mark.parametrize(
    "problem", ["gaussian, fixed", "beta prior", "gamma", "poisson", "student"]
)
def test_the_general_features_are_pinned(problem):
    known = env_of(problem).unwrapped.problem
    history = history_of(known.n_arms, (9, 4, 1), (6, 2, 0.5), left=60, batch=2)
    assert_pinned(general(known, history)[:4].ravel(), f"features general on {problem}")


@pytest.mark.parametrize(
    "problem", ["gaussian, fixed", "own variances", "beta prior", "gamma", "poisson", "student"]
)
def test_the_general_2_features_are_pinned(problem):
    known = env_of(problem).unwrapped.problem
    history = history_of(known.n_arms, (9, 4, 1), (6, 2, 0.5), left=60, batch=2)
    pinned = json.loads((FIXTURES / "format4" / "general-2.json").read_text())[problem]
    assert general_2(known, history)[:4].ravel().tolist() == pytest.approx(pinned, abs=1e-5)


def test_arms_that_are_all_but_known_look_the_same_however_small_the_noise():
    def features(variance):
        known = make("GaussianBandit-v0", variance=variance).unwrapped.problem
        return general_2(known, history_of(10, (9, 4, 1), (6, 2, -0.5), left=60, batch=1))

    assert features(1e-40) == pytest.approx(features(1e-8), abs=1e-3)
    assert features(1e-40)[-1, 0] == pytest.approx(6 / 9 / 2)  # the untried arms' gap, in the prior


def test_an_arm_with_no_estimate_looks_the_same_whatever_its_variance():
    def features(*untried):
        env = make("GaussianBandit-v0", means=[0] * 5, variance=[9, 1, 0.1, *untried])
        return general_2(env.unwrapped.problem, history_of(5, (9, 4, 1), (6, 2, -0.5), 60, 1))

    assert features(1e-4, 9) == pytest.approx(features(1, 1))


def test_the_contest_features_are_pinned():
    history = history_of(3, (100, 44, 0), (30, 9, 0), left=800, batch=100)
    history.chosen[:] = 100, 50, 50
    told = {"family": "gaussian", "variance": 1, "prior": {"mean": 0, "std": 0.1}}
    found = [
        contest(Problem(3, 1000, (100,) * 10, **known), history)[0]
        for known in (told, {"family": "bernoulli", "variance": 0.25})
    ]
    expected = np.loadtxt(FIXTURES / "format3" / "contest.txt")
    assert np.concatenate(found) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "wrap"),
    [
        ("InvariantFeatures", wrappers.InvariantFeatures),
        ("LastStep", partial(wrappers.LastStep, keep_observation=True)),
    ],
)
def test_the_wrappers_features_are_pinned(name, wrap):
    env = wrap(wrappers.RegretReward(env_of("gaussian, batches")))
    observation, reward, *_ = after_five_steps(env)
    assert_pinned([*observation.ravel(), reward], name)


@pytest.mark.parametrize("extract", [general, general_2])
def test_runs_of_different_problems_get_the_features_that_they_get_alone(extract):
    problems = [env_of(name).unwrapped.problem for name in ("own variances", "gamma", "coins")]
    alone = [history_of(each.n_arms, (9, 4, 1), (6, 2, 0.5), 60, 2) for each in problems]
    padded = (each.widened(12) for each in alone)
    together = History._make(map(np.concatenate, zip(*padded, strict=True)))
    facts = Facts._make(np.array([facts_of(each) for each in problems]).T)
    relative = np.array([np.resize(relative_variances(each), 12) for each in problems])
    expected = np.concatenate(list(map(extract, problems, alone)))
    assert extract(RunProblems(facts, relative), together) == pytest.approx(expected, abs=1e-6)
