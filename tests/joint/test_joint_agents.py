"""The joint agents as users meet them: their fits, their regrets and their refusals."""

import math

import gymnasium as gym
import numpy as np
import pytest
from helpers import assert_near, assert_paths_agree, make

from agents import JointIDS, JointThompson, JointUCB, evaluate
from agents.policies.base import UnsuitableError
from agents.scoring.suite import suite

KINDS = [JointUCB, JointThompson, JointIDS]
HINT, DOSES, NEEDLE, MIRRORED = (
    suite(2)[name].make() for name in ("hint", "doses", "needle", "mirrored")
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "env", "expected", "stderr"),
    [
        (JointThompson(c=1), DOSES, 30.68, 0.12),
        (JointThompson(c=1), HINT, 23.97, 0.07),
        (JointUCB(c=0), NEEDLE, 20.46, 0.20),
        (JointUCB(c=2), DOSES, 20.65, 0.15),
        (JointIDS(runs=200), HINT, 4.34, 0.01),
    ],
)
def test_the_reference_regrets(agent, env, expected, stderr):
    result = evaluate(agent, env, runs=2000)
    assert result.compiled
    assert_near(result.mean, result.stderr, expected, stderr)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", ["finite", "normal", "particles"])
def test_the_compiled_loop_agrees_with_python(kind, model):
    arms = {"means": [1, 0.5, 0], "shuffle": True, "horizon": 40, "batch_size": 3}
    env = make("GaussianBandit-v0", **arms)
    assert_paths_agree(kind(c=1, model=model, particles=4, draws=200).fit_to(env, 0), env, runs=3)


@pytest.mark.slow
def test_the_reported_values_make_the_same_agent_again():
    env = make(
        "GaussianBandit-v0",
        prior=lambda rng, n: rng.normal() * np.array([1, -1]),
        n_arms=2,
        horizon=30,
    )
    tuned = evaluate(JointUCB(runs=100, draws=1000, particles=16), env, runs=50, seed=3)
    again = JointUCB(**tuned.preparation.values, draws=1000, particles=16)
    replayed = evaluate(again, env, runs=50, seed=3)
    assert np.array_equal(tuned.regrets, replayed.regrets)
    assert tuned.preparation.steps > replayed.preparation.steps == 0


def test_particles_play_mirrored_coins_as_the_optimum_does():
    agent = JointUCB(c=0, model="particles", particles=32).fit_to(MIRRORED, 0)
    rng, lead = np.random.default_rng(0), 0
    agent.reset(MIRRORED.unwrapped.problem, rng)
    for _ in range(100):
        arm, reward = agent.act(None), float(rng.integers(2))
        assert lead == 0 or arm == (lead < 0)
        agent.update(arm, reward, 1)
        lead += 1 if reward != arm else -1


def test_no_scored_instance_is_among_the_draws():
    env = make("GaussianBandit-v0", n_arms=2, horizon=1)
    prior = JointUCB(c=0, model="particles", draws=100, particles=100).fit_to(env, 0).prior
    scored = evaluate(JointUCB(c=0, model="normal"), env, runs=100, compiled=False).regrets
    gaps = abs(prior.means[:, 0] - prior.means[:, 1])
    assert (len(gaps), np.isclose(gaps[:, None], scored, rtol=1e-9, atol=0).any()) == (100, False)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", ["finite", "normal"])
def test_under_a_delay_it_learns_from_coins(kind, model):
    env = make("BernoulliBandit-v0", means=[1, 0], shuffle=True, horizon=20, delay=2)
    result = evaluate(kind(c=0.5, model=model, draws=100), env, runs=4, compiled=False)
    assert result.regrets.max() <= 3


@pytest.mark.parametrize(
    ("agent", "env", "reason"),
    [
        (JointUCB(), make("DriftingBandit-v0"), "try KalmanUCB"),
        (JointIDS(), make("GaussianBandit-v0", n_arms=201), "up to 200 arms"),
        (JointUCB(), make("GaussianBandit-v0", told={"variance": None}), "variance"),
        (JointUCB(), make("GaussianBandit-v0", means=[0, 1]), "arm 1 is best in every"),
        (JointUCB(), gym.wrappers.TransformReward(NEEDLE, math.tanh), "wrapper"),
        (JointUCB(model="finite", draws=100), DOSES, "100 of the 100 draws differ"),
    ],
)
def test_what_cannot_be_modelled_is_refused(agent, env, reason):
    with pytest.raises(UnsuitableError, match=reason):
        evaluate(agent, env)


def test_a_fitted_policy_refuses_other_arms_and_an_unfitted_one_cannot_step():
    fitted = JointUCB(c=0).fit_to(NEEDLE, 0)
    for env, reason in [(DOSES, "fitted to 10 arms, not 20"), ("DriftingBandit-v0", "still")]:
        with pytest.raises(UnsuitableError, match=reason):
            evaluate(fitted, env)
    with pytest.raises(TypeError, match="fit_to"):
        JointUCB().reset(NEEDLE.unwrapped.problem, None)


@pytest.mark.parametrize("name", ["c", "model", "draws", "particles", "runs"])
def test_a_bad_argument_is_named(name):
    with pytest.raises((ValueError, TypeError), match=name):
        JointUCB(**{name: -1})


@pytest.mark.slow
def test_c_is_not_chosen_on_too_few_runs():
    env = make("GaussianBandit-v0", means=[0.3, 0.2, 0.1, 0], shuffle=True, horizon=4000)
    result = evaluate(JointUCB(), env, runs=1)
    assert (result.preparation.values["c"], result.preparation.steps) == (1, 0)
    assert "c is untuned" in result.notes[0]
