"""The training environment: its steps, its shaped rewards and its importance sampling."""

import numpy as np
import pytest
from helpers import assert_sample_mean, make

from agents.policies.reward_scales import facts_of, leaders
from agents.rl.inference import stride_end
from agents.training.api import Training
from agents.training.environment import POSITION, WEIGHT
from agents.training.slots import Slot, draw_opening
from bandit_gym.wrappers.features import regret_unit

GAUSSIAN, BERNOULLI = "GaussianBandit-v0", "BernoulliBandit-v0"
SMALL = {"n_arms": 3, "horizon": 24, "batch_size": 4}
UNEVEN = [1] * 10 + [7, 2, 30, 1, 1, 9]
TILTED = make(GAUSSIAN, means=[3, 2], horizon=120, batch_size=2)  # its openings are weighted


def training_env(problems, objective="regret", **settings):
    return Training(problems, "a2c", 0, settings, objective=objective).env


@pytest.mark.parametrize("mixed", [False, True])
def test_a_run_takes_the_strides_of_play_and_its_rewards_add_up_to_its_regret(mixed):
    env = make(BERNOULLI, means=[0.5, 0.6], horizon=60, batch_size=UNEVEN)
    settings = {"copies": 2, "stride": 0.7} | ({"caution": 0} if mixed else {})
    envs, before = training_env([env] if mixed else env, **settings), np.cumsum([0, *UNEVEN])
    first, _ = envs.reset()
    step, earned = 0, 0
    while step < len(UNEVEN):
        assert envs.history.pulls[0].tolist() == [before[step], 0]
        assert (envs.history.left[0], envs.history.batch[0]) == (60 - before[step], UNEVEN[step])
        step = stride_end(before, step, 0.7 * before[step])
        observations, rewards, ended, _, info = envs.step(np.zeros(2, int))
        earned += rewards * envs.slots.unit
        assert ended.tolist() == [step == len(UNEVEN)] * 2
    assert -earned == pytest.approx([6, 6]) == info["regret"]
    assert np.array_equal(observations, first)


def test_regret_follows_means_that_drift():
    env = make("DriftingBandit-v0", means=[0, 1, 0.25], horizon=6, change_points=[2, 4])
    envs = training_env(env, copies=2)
    envs.reset()
    rewards = [envs.step(np.zeros(2, int))[1][0] for _ in range(8)]
    lost = np.multiply(rewards, -regret_unit(env.unwrapped.problem))
    assert lost == pytest.approx([1, 1, 0.75, 0.75, 0, 0, 1, 1])


def test_a_mixtures_runs_have_a_row_for_each_of_their_own_arms():
    envs = training_env([make(BERNOULLI, n_arms=n, horizon=2) for n in (2, 3, 9)], copies=3)
    envs.reset()
    seen = set()
    for _ in range(200):
        rows, *_ = envs.step(envs.problem.n_arms.astype(int) - 1)
        assert rows[:, POSITION].tolist() == [
            at for n in envs.problem.n_arms for at in range(int(n))
        ]
        assert np.isfinite(rows).all()
        seen.update(envs.problem.n_arms)
    assert seen == {2, 3, 9}


@pytest.mark.parametrize("objective", ["regret", "simple_regret"])
@pytest.mark.parametrize(
    ("id", "arguments"),
    [
        (GAUSSIAN, {"prior": {"mean": 3, "std": 0.5}, "variance": 4, "delay": 1}),
        (BERNOULLI, {"prior": {"alpha": 2, "beta": 5}}),
        (BERNOULLI, {"means": [0.2, 0.5, 0.6], "shuffle": True, "delay": 2}),
    ],
)
def test_the_reward_for_splits_adds_up_to_the_objective(id, arguments, objective):
    env = make(id, split=True, **SMALL | arguments)
    envs, problem = training_env(env, objective, copies=8000), env.unwrapped.problem
    envs.reset()
    gaps, earned = envs.means.max(axis=1, keepdims=True) - envs.means, 0
    for _ in problem.batch_sizes:
        scores = -4 * envs.extract(problem, envs.history)[..., 1]  # they favour the leader
        earned += envs.shaping.reward(envs.play(scores))
    uniforms = np.random.default_rng(0).random(gaps.shape)
    chosen = leaders(facts_of(problem), envs.history.pulls, envs.history.totals, uniforms)
    lost = envs.regret if objective == "regret" else gaps[np.arange(len(gaps)), chosen] * 24
    assert_sample_mean(24 * gaps.mean(axis=1) - lost - earned, 0)


@pytest.mark.parametrize("split", [False, True])
def test_training_sees_no_reward_before_it_arrives(split):
    def seen(means):
        env = make(GAUSSIAN, means=means, delay=2, split=split, **SMALL)
        envs = Training(env, "a2c", 0, {"copies": 8}).env
        envs.cut_at[:] = 0
        envs.reset()
        return [envs.step(np.zeros((8, 3)) if split else np.zeros(8, int))[0] for _ in range(4)]

    alike = map(np.array_equal, seen([0, 1, 2]), seen([9, 0, -9]))
    assert list(alike) == [True, True, not split, False]  # one arm alone has no rival yet


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize(("reward", "same"), [("observed", True), ("regret", False)])
def test_with_observed_rewards_an_unplayed_arms_mean_reaches_no_learner(mixed, reward, same):
    def experience(best):
        env = make("GaussianBandit-v0", means=[0, 0.5, best], horizon=7)
        envs = Training([env] if mixed else env, "a2c", 0, {"copies": 16, "reward": reward}).env
        envs.reset()
        steps = [envs.step(np.full(16, step % 2))[:2] for step in range(20)]
        return np.concatenate([part.ravel() for step in steps for part in step])

    assert np.array_equal(experience(1), experience(9)) == same


@pytest.mark.parametrize("mixed", [False, True])
def test_observed_rewards_do_not_depend_on_the_level_of_the_means(mixed):
    def rewards(level):
        env = make(GAUSSIAN, means=[level, level + 1], horizon=5)
        envs = training_env([env] if mixed else env, copies=4, reward="observed")
        envs.reset()
        return np.array([envs.step(np.full(4, step % 2))[1] for step in range(20)])

    assert rewards(0).std() > 0.1
    assert rewards(1000) == pytest.approx(rewards(0), abs=1e-9)


def test_weighted_openings_have_the_arms_own_law_and_more_bad_cases():
    rng, sampler = np.random.default_rng(0), TILTED.unwrapped.setting.samplers[0]
    totals, weights = zip(
        *(draw_opening(rng, sampler, 2.0, 1, 4, 0.5) for _ in range(6000)), strict=True
    )
    errors = (np.array(totals)[:, 4] - 8) / 2
    assert_sample_mean(np.array(weights), 1)
    assert_sample_mean(weights * errors, 0)
    assert_sample_mean(weights * (errors < -2), 0.02275)
    assert (errors < -2).mean() > 5 * 0.02275


def test_a_slots_weighted_rewards_have_the_arms_mean_and_variance():
    rng, totals, weights = np.random.default_rng(0), [], []
    for _ in range(150):
        slot = Slot(TILTED.unwrapped.setting, rng, observed=False)
        while slot.waiting:
            slot.begin()
            totals.append(sum(slot.reward(0, 3.0, pulls) for pulls in (2, 2, 4, 12, 100)) - 360)
            weights.append(slot.opening.weight)
    assert min(weights) < 0.2
    assert_sample_mean(np.multiply(weights, totals), 0)
    assert_sample_mean(np.multiply(weights, np.square(totals)), 120)


@pytest.mark.slow
def test_importance_sampling_leaves_a_policys_expected_reward_as_it_was():
    """The policy tries each arm once, and keeps the better. Its regret is known exactly."""
    envs = training_env([TILTED], copies=2000, stride=1, caution=0)
    rows, _ = envs.reset()
    unit, weights = envs.slots.unit.copy(), rows[rows[:, POSITION] == 0, WEIGHT]
    earned = sum(envs.step(np.full(2000, arm))[1] for arm in (0, 1))
    kept, ended = envs.history.means.argmax(axis=1), [False]
    while not all(ended):
        _, rewards, ended, _, info = envs.step(kept)
        earned += rewards
    expected = 2 + 116 * 0.158655  # the arms' first batches differ by one standard error
    assert info["regret"].mean() > 1.5 * expected
    assert_sample_mean(-earned * unit, expected)
    assert_sample_mean(weights * info["regret"], expected)  # the weight that the critic is told
