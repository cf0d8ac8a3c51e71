"""The shipped generalist, and play in strides."""

import math
import warnings
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from helpers import ROOT, assert_near, make, problem, taught
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from agents import (
    PosteriorUCB,
    Pretrained,
    Random,
    benchmark,
    compare,
    evaluate,
    load,
    varied_problem,
)
from agents.reproduce.pretrained import bonuses
from agents.rl.features import features_of
from agents.rl.inference import Strider, scores_of, shares_of, stride_end
from agents.rl.networks import symmetric
from agents.rl.trained import agent_of, checkpoint_of
from bandit_gym import Problem, arms
from bandit_gym.wrappers.features import History

GENERALIST = Pretrained("generalist")
EVERY_RECORD = ["means", "pulls", "reward", "switches", "simple_regret", "actions", "rewards"]
UNEVEN = make("GaussianBandit-v0", n_arms=3, horizon=400, batch_size=[1] * 100 + [3] * 100)


@pytest.mark.slow
def test_it_beats_tuned_ucb_on_the_suite():
    (score,) = benchmark([GENERALIST], suite=1, seed=5).values()
    assert score.interval[1] < 1
    assert score.tail.low < 1.10
    assert max(ratio.low for ratio in score.ratios.values()) < 1.20


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "most"),
    [
        ({"means": [0, 1, 2, 3, 4], "shuffle": True, "batch_size": 50}, 520),  # batch UCB has 500
        ({"variance": 1e-8}, 18),  # Thompson has 17
        ({"variance": 1e-30}, 18),
        ({"variance": [0.01, 0.0625, 1, 16, 100], "horizon": 500}, 121.8),  # as Thompson
    ],
)
def test_far_apart_arms_and_unequal_variances_cost_it_no_more_than_the_classics(arguments, most):
    result = evaluate(GENERALIST, make("GaussianBandit-v0", **arguments), runs=1000)
    assert result.mean < most + 4 * result.stderr


@pytest.mark.parametrize("batch", [1, 400])
def test_with_no_prior_it_tries_each_far_apart_arm_once_whatever_their_variances(batch):
    rng = np.random.default_rng(batch)
    for n_arms in range(2, 12):
        means, variance = rng.normal(0, 1e5, n_arms), 10 ** rng.uniform(-2, 2, n_arms)
        arguments = {"means": means.tolist(), "variance": variance.tolist(), "batch_size": batch}
        env = make("GaussianBandit-v0", horizon=150 * batch, **arguments)
        regrets = evaluate(GENERALIST, env, runs=10).regrets
        assert regrets == pytest.approx(batch * (means.max() - means).sum())


@pytest.mark.slow
def test_on_drawn_problems_it_is_level_with_posterior_ucb():
    rng, logs = np.random.default_rng(3), []
    while len(logs) < 30:
        env = varied_problem(rng)
        known = env.unwrapped.problem
        if known.family == "gaussian" and known.n_arms * len(known.batch_sizes) < 2000:
            ours, theirs = compare([GENERALIST, PosteriorUCB()], env, runs=300).values()
            logs.append(math.log(ours.mean / theirs.mean))
    assert np.mean(logs) < 4 * np.std(logs, ddof=1) / math.sqrt(len(logs))
    assert max(logs) < math.log(1.5)


def test_one_command_on_drawn_problems_trains_it_from_nothing():
    recipe = GENERALIST.recipe
    assert recipe["command"].startswith("bandit-gym train varied --algo ppo")
    assert recipe["finished"]
    assert "start" not in recipe
    page = (ROOT / "docs" / "generalist.md").read_text("utf-8").replace("\\\n    ", "")
    assert recipe["command"] in page


@pytest.mark.parametrize("with_prior", [False, True])
@pytest.mark.parametrize(("level", "scale"), [(1000, 1), (-3, 1e-4), (1e9, 1e8)])
def test_level_and_scale_change_no_choice(level, scale, with_prior):
    def actions(level, scale):
        law = {"means": [level + scale * mean for mean in (0, 0.3, 0.5)], "shuffle": True}
        if with_prior:
            law = {"prior": {"mean": level, "std": 0.4 * scale}}
        env = make("GaussianBandit-v0", variance=scale**2, horizon=300, **law)
        return evaluate(GENERALIST, env, runs=20, record=["actions"]).records["actions"]

    assert np.array_equal(actions(level, scale), actions(0, 1))


@pytest.mark.slow
def test_it_uses_a_prior_that_it_is_told():
    told, untold = (
        evaluate(GENERALIST, make("GaussianBandit-v0", n_arms=20, horizon=30, told=told))
        for told in ({}, {"prior": None})
    )
    assert untold.mean - told.mean > 4 * math.hypot(told.stderr, untold.stderr)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "arguments"),
    [
        ("Gaussian", {"n_arms": 500, "horizon": 300}),
        ("Gaussian", {"means": [0, 1e12, -1e12], "shuffle": True}),
        ("Gaussian", {"means": [0, 0.3, 1], "variance": [0.1, 4, 1], "shuffle": True}),
        ("Gaussian", {"prior": {"mean": 5, "std": 1e6}}),
        ("Gaussian", {"n_arms": 3, "horizon": 10**12, "batch_size": 10**10}),
        ("Bernoulli", {"means": [0, 0, 1], "shuffle": True}),
        ("Bernoulli", {"prior": {"alpha": 0.05, "beta": 0.05}}),
        ("Bernoulli", {"means": [1e-4, 3e-4], "horizon": 10**6, "batch_size": 10**4}),
        ("LightTailed", {"prior": stats.lognorm(1)}),
        ("LightTailed", {"family": "poisson", "means": [0.01, 0.05, 0.2], "shuffle": True}),
        ("LightTailed", {"family": "poisson", "means": [9e5, 1e6], "shuffle": True}),
        ("LightTailed", {"family": "gamma", "shape": 0.1, "means": [1e-9, 4e-9]}),
        ("LightTailed", {"family": "uniform", "batch_size": 7}),
        ("LightTailed", {"arms": [arms.Poisson(1), stats.norm(2), arms.Bernoulli(0.5)]}),
        ("HeavyTailed", {"family": "pareto"}),
        ("Empirical", {"data": ROOT / "tests" / "fixtures" / "format1" / "pulls.csv"}),
    ],
)
def test_it_plays_any_stationary_problem_well_and_without_a_warning(id, arguments):
    env = make(f"{id}Bandit-v0", **arguments)
    runs = 8 if env.action_space.n > 100 else 40
    comparison = compare({"ours": GENERALIST, "random": Random()}, env, runs=runs, compiled=False)
    assert comparison["ours"].mean < 0.6 * comparison["random"].mean
    assert comparison["ours"].notes == ()


@given(st.integers(0, 2**32), st.data())
def test_permuting_the_arms_permutes_the_scores(seed, data):
    rng = np.random.default_rng(seed)
    setting = varied_problem(rng).unwrapped.setting
    n_arms, means = setting.problem.n_arms, setting.draw(rng, 1).means[0, 0]
    steps = data.draw(st.integers(0, min(len(setting.sizes) - 1, 40)))
    played, sizes = rng.integers(n_arms, size=steps), setting.sizes[:steps]
    rewards = [
        setting.samplers[0].draw(rng, means[a], int(n)) for a, n in zip(played, sizes, strict=True)
    ]
    order, scores = rng.permutation(n_arms), []
    for names in (np.arange(n_arms), order):
        history = zip(names[played].tolist(), rewards, sizes.tolist(), strict=True)
        known = setting.problem
        if known.variances:
            known = replace(known, variances=tuple(np.take(known.variances, names.argsort())))
        taught(agent := Pretrained("generalist"), known, history).act(None)
        scores.append(agent.indices[names])
    assert np.isfinite(scores).all()
    assert scores[0] == pytest.approx(scores[1], rel=1e-3, abs=1e-2)


def test_it_leaves_the_leader_when_sampling_would_more_often_than_not():
    known = make("GaussianBandit-v0", n_arms=30, horizon=100).unwrapped.problem
    checkpoint, rng = checkpoint_of(GENERALIST, known), np.random.default_rng(0)
    history = History.blank(200, 30, 99, 1)
    history.add(np.zeros(200, int), rng.uniform(0.1, 8, 200), np.ones(200, int))
    history.steps_left[:] = 99
    features = features_of(checkpoint.features, known, history, per_arm=True)
    chance_to_stay = shares_of(symmetric(checkpoint.weights, features, None)[0])[:, 0]
    stays = scores_of(checkpoint, features, None)[0].argmax(axis=1) == 0
    assert 0 < stays.mean() < 1
    assert np.array_equal(stays, chance_to_stay > 0.5)


def test_it_favours_no_position():
    env = make("BernoulliBandit-v0", means=[1, 0, 0], horizon=1)
    result = evaluate(GENERALIST, env, runs=3000)
    assert_near(result.mean, result.stderr, 2 / 3)


def test_the_variance_tells_it_nothing_of_the_best_mean():
    def scores(family, variance, level=0):
        known = problem(3, family=family, variance=variance)
        history = [(0, 9.0 + 2 * level, 2), (1, 3.0 + level, 1)]
        taught(agent := Pretrained("generalist"), known, history).act(None)
        return agent.indices.tolist()

    assert scores("poisson", 5) == scores("poisson", 30) == scores("poisson", None)
    # The best mean is 10 in both: far above the leader's in one, and just under it in the other.
    assert scores("exponential", 100) == scores("exponential", 100, level=6)


def test_no_variance_is_refused_and_drift_is_warned_of():
    with pytest.raises(ValueError, match="need a variance"):
        evaluate(GENERALIST, make("HeavyTailedBandit-v0", shape=1.5))
    with pytest.warns(UserWarning, match="outside its training range: the means drift"):
        result = evaluate(GENERALIST, make("DriftingBandit-v0", horizon=300), runs=4)
    assert result.mean > 0


def test_a_stride_is_the_batches_within_reach_and_at_least_one():
    before = np.array([0, 2, 4, 6, 106, 107])
    assert stride_end(
        before, np.array([0, 0, 0, 1, 3]), np.array([0, 3.9, 4, 50, 1e6])
    ).tolist() == [*(1, 1, 2, 3, 5)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "env", [UNEVEN, make("LightTailedBandit-v0", family="poisson", horizon=99)]
)
def test_more_runs_workers_and_records_change_no_earlier_run(env):
    whole = evaluate(GENERALIST, env, runs=1003).regrets
    for runs in (1, 2, 3, 70):
        assert np.array_equal(evaluate(GENERALIST, env, runs=runs).regrets, whole[:runs])
    again = evaluate(GENERALIST, env, runs=1003, workers=2, record=EVERY_RECORD)
    assert np.array_equal(again.regrets, whole)


def test_records_and_curves_follow_from_the_steps():
    result = evaluate(GENERALIST, UNEVEN, runs=30, record=EVERY_RECORD)
    records, sizes = result.records, UNEVEN.unwrapped.setting.sizes
    means = np.take_along_axis(records["means"], records["actions"], axis=1)
    gaps = records["means"].max(axis=1, keepdims=True) - means
    assert result.regrets == pytest.approx(gaps @ sizes)
    assert result.optimal_curve.mean[-1] == pytest.approx((gaps[:, -1] == 0).mean())
    assert result.reward_curve.mean[0] == pytest.approx(means[:, 0].mean())
    assert np.array_equal(records["pulls"][:, 1], (records["actions"] == 1) @ sizes)
    assert records["reward"] == pytest.approx(records["rewards"].sum(axis=1))
    assert records["switches"].tolist() == [(np.diff(row) != 0).sum() for row in records["actions"]]
    noise = ((records["rewards"] - means * sizes) / np.sqrt(sizes)).ravel()
    assert stats.kstest(noise, "norm").pvalue > 1e-4


def test_step_by_step_it_makes_the_choices_that_it_makes_in_strides():
    records = evaluate(GENERALIST, UNEVEN, runs=10, record=["actions", "rewards"]).records
    known = UNEVEN.unwrapped.problem
    for actions, rewards in zip(records["actions"], records["rewards"], strict=True):
        agent, seen = taught(Pretrained("generalist"), known, []), set()
        for arm, reward, pulls in zip(actions, rewards, known.batch_sizes, strict=True):
            chosen = agent.act(None)
            assert chosen == arm or {chosen, arm}.isdisjoint(seen)  # untried arms tie
            agent.update(arm, reward, pulls)
            seen.add(arm)


@pytest.mark.slow
def test_under_a_wrapper_it_plays_as_well():
    env = make("GaussianBandit-v0", n_arms=3, horizon=60)
    plain, wrapped = (evaluate(GENERALIST, each, runs=150) for each in (env, gym.Wrapper(env)))
    assert_near(wrapped.mean, wrapped.stderr, plain.mean, plain.stderr)


def test_one_long_run_takes_few_choices_and_no_spare_run(monkeypatch):
    rows, choose = [], Strider.choose
    monkeypatch.setattr(Strider, "choose", lambda *a: rows.append(len(a[1])) or choose(*a))
    evaluate(GENERALIST, make("GaussianBandit-v0", horizon=100_000), runs=1)
    assert set(rows) == {1}
    assert len(rows) < 500


@pytest.mark.parametrize("arguments", [{}, {"batch_size": 2}], ids=["single pulls", "batches"])
def test_more_runs_change_no_earlier_run_of_a_network_without_strides(arguments):
    agent, env = Pretrained(weights="bernoulli"), make("BernoulliBandit-v0", **arguments)
    with warnings.catch_warnings(action="ignore"):
        few = evaluate(agent, env, runs=3).regrets
        assert np.array_equal(few, evaluate(agent, env, runs=200).regrets[:3])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "arguments", "weights"),
    [
        ("Bernoulli", {}, "bernoulli"),
        ("Gaussian", {}, "gaussian"),
        ("LightTailed", {}, "light-tailed"),
        ("CloseGaussian", {"gap": 2}, "close-gaussian"),
        ("Gaussian", {"means": [10, 10.5, 11]}, "generalist"),
        ("Bernoulli", {"means": [0.1, 0.2, 0.3, 0.4, 0.5]}, "generalist"),
    ],
)
def test_ppo_plays_its_own_weights_at_home_and_says_when_it_does_not(id, arguments, weights):
    env, away = make(f"{id}Bandit-v0", **arguments), weights == "generalist"
    assert Pretrained().weights_for(env.unwrapped.problem) == weights
    result = evaluate(Pretrained(), env, runs=3)
    same = evaluate(GENERALIST if away else Pretrained(weights=weights), env, runs=3)
    assert np.array_equal(result.regrets, same.regrets)
    assert ("played by the generalist" in str(result)) == away


@pytest.mark.slow
def test_it_saves_loads_and_has_a_name_on_the_command_line(cli):
    GENERALIST.save("copy.npz")
    assert load("copy.npz").recipe == GENERALIST.recipe
    lines = cli("compare BernoulliBandit-v0 -a generalist -a copy.npz --runs 50 --csv").out
    first, second = (line.split(",")[2:6] for line in lines.splitlines()[1:])
    assert first == second
    assert "Did you mean 'gaussian'" in cli("compare BernoulliBandit-v0 -a ppo:weights=gauss").err


def test_it_plays_on_past_the_horizon_and_drops_a_stride_that_is_overruled():
    agent = taught(Pretrained("generalist"), Problem(2, 900, (1,) * 900, variance=1), [])
    agent.update(0, 100.0, 100)
    agent.update(1, 0.0, 100)
    assert agent.act(None) == 0
    agent.update(1, 500.0, 1)
    assert agent.act(None) == 1
    agent.update(1, 9000.0, 5000)
    assert agent.act(None) == 1


@pytest.mark.slow
def test_its_bonus_shrinks_with_an_arms_pulls_and_as_time_runs_out():
    found = bonuses(np.array([2, 30, 5, 5]), np.array([100, 100, 150, 3]), horizon=200)
    for name in ("generalist", "Gittins"):
        young, old, early, late = found[name]
        assert young > old + 0.5
        assert early > late + 0.5
    assert found["batch UCB"][0] == pytest.approx(1 - math.sqrt(2 / 98))


def test_a_table_counts_the_training_that_an_agent_started_from():
    env = make("BernoulliBandit-v0", horizon=2)
    first, checkpoint = GENERALIST.recipe, checkpoint_of(GENERALIST, env.unwrapped.problem)
    second = agent_of(checkpoint._replace(recipe=first | {"start": first, "cpu_seconds": 7}))
    cost = evaluate(second, env, runs=2).preparation
    assert cost.steps == 2 * first["curve"][-1]["steps"]
    assert cost.cpu_seconds == pytest.approx(first["cpu_seconds"] + 7)
