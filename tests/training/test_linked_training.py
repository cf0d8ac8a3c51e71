"""The linked network: which problems get it, what its estimator learns, and how it is saved."""

import numpy as np
import pytest
import torch
from helpers import make
from scipy import stats

from agents import evaluate, load, suite, train
from agents.rl.networks import ESTIMATOR, LOG_RANGE, estimator, linked, write_checkpoint
from agents.training.api import Training, plan_for
from agents.training.estimator import EstimatingEnv, estimation_loss
from agents.training.learner import Learner
from agents.training.linked import moments_of, places_matter

TINY = {"steps": 1024, "copies": 16, "evaluations": 1, "selection_runs": 10, "batch_size": 128}
MIRRORED = make("BernoulliBandit-v0", instances=[[0.2, 0.8], [0.8, 0.2]], horizon=20)
GUSTS = make("DriftingBandit-v0", n_arms=3, drift=0.2, horizon=20)


@pytest.mark.parametrize(
    ("env", "features", "places"),
    [
        (suite(2)["doses"].make(), "tally", True),
        (suite(2)["hint"].make(), "tally", True),
        (suite(2)["needle"].make(), "tally", False),
        (make("GaussianBandit-v0", n_arms=2, prior=stats.norm([0, 1])), "tally", True),
        (make("GaussianBandit-v0", n_arms=201, prior=lambda rng, n: rng.random(n)), "tally", False),
        (suite(2)["walk"].make(), "forgetting", False),
        (make("DriftingBandit-v0", instances=[[0, 1], [2, 0]]), "forgetting", True),
        (make("GaussianBandit-v0"), "prior", False),
        (make("GaussianBandit-v0", prior=stats.laplace()), "invariant", False),
        (make("GaussianBandit-v0", means=[0, 1]), "invariant", False),
        (make("CloseGaussianBandit-v0", gap=3), "invariant", False),
        (make("GaussianBandit-v0", means=[0, 1], shuffle=True, delay=2), "contest", False),
    ],
)
def test_train_picks_the_network_that_suits_the_problem(env, features, places):
    plan = plan_for(env, "ppo", "regret", {}, None)
    assert plan.settings["features"] == features
    assert (plan.network == "linked") == (features in ("tally", "forgetting"))
    assert places_matter(env.unwrapped.setting) == places


def test_observed_rewards_train_no_estimator():
    observed = {"reward": "observed"}
    assert plan_for(MIRRORED, "ppo", "regret", observed, None).network == "symmetric"
    with pytest.raises(ValueError, match="learns from the true means"):
        train(MIRRORED, settings=observed | {"features": "tally"})


def test_equal_means_still_have_a_scale():
    setting = make("GaussianBandit-v0", means=[3, 3], shuffle=True).unwrapped.setting
    moments = moments_of(setting, np.random.default_rng(0))
    assert moments["mean"] == 3
    assert 0 < moments["std"] < 1e-3


def test_the_loss_is_least_at_the_posterior_mean_deviation_and_gap():
    means = torch.tensor([[0.0, 1.0], [2.0, 0.0]])  # two instances, equally likely
    best = [[1, np.log(1.003) / 2, np.log(0.501)], [0.5, np.log(0.253) / 2, np.log(1.001)]]
    outputs = torch.tensor(best, dtype=torch.float32, requires_grad=True)
    estimation_loss(outputs.expand(2, 2, 3), means).backward()
    assert outputs.grad.abs().max() < 1e-5
    moved = (outputs.detach() + 0.1).requires_grad_()
    estimation_loss(moved.expand(2, 2, 3), means).backward()
    assert (moved.grad > 0.001).all()


@pytest.mark.slow
@pytest.mark.parametrize("env", [MIRRORED, GUSTS], ids=["places", "alike"])
def test_the_numpy_network_is_the_torch_network(env):
    training = Training(env, "ppo", 0, TINY)
    learner = Learner("ppo", training.env, training.settings, 0)
    envs = learner.estimating
    with torch.no_grad():
        for weights in [*learner.model.policy.parameters(), *envs.network.parameters()]:
            weights.normal_(std=0.3)
    rng = np.random.default_rng(0)
    for _ in range(5):
        observations = envs.step(rng.integers(2, size=16))[0]
        found = estimator(learner.weights(), envs.features)
        assert found == pytest.approx(envs.estimates, abs=1e-4)
        assert (found[..., 1:] > LOG_RANGE[0]).all()
        expected = learner.model.policy.mlp_extractor.actor(torch.from_numpy(observations))
        scores, _ = linked(learner.weights(), envs.features, None)
        assert scores == pytest.approx(expected.detach().numpy(), abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(("cheap", "price"), [(0, 1), (1, 0)])
def test_the_reward_is_the_leaders_true_gap_and_the_estimated_price_of_exploring(cheap, price):
    settings = TINY | {"steps": 10**9, "pretraining": 0, "cheap_exploration": cheap}
    training = Training(MIRRORED, "ppo", 0, settings)
    envs, rows = EstimatingEnv(training.env, training.settings, None), np.arange(16)
    truth, estimated = envs.env.means.copy(), envs.estimates[..., 0] * training.moments["std"]
    leaders, arms = estimated.argmax(axis=1), rows % 2
    exploring = estimated.max(axis=1) - estimated[rows, arms]
    assert exploring.max() == 0  # nothing tells the arms apart yet
    envs.estimates[..., 0] += np.eye(2)[leaders] / training.moments["std"]
    lost = 0.8 - truth[rows, leaders] + price * (arms != leaders)
    assert envs.step(arms)[1] == pytest.approx(-lost / np.sqrt(20 / 4), abs=1e-6)


@pytest.mark.slow
def test_a_network_learns_to_pay_for_a_hint():
    rows = [[1.0 * (arm == best) for arm in range(3)] + [-best / 2] for best in range(3)]
    env = make("GaussianBandit-v0", instances=rows, variance=[4, 4, 4, 0.01], horizon=12)
    settings = {"steps": 80_000, "copies": 128, "n_steps": 8, "batch_size": 256}
    agent = train(env, settings=settings | {"evaluations": 1, "selection_runs": 50})
    result = evaluate(agent, env, runs=400, record=["actions"])
    assert (result.records["actions"][:, 0] == 3).all()
    assert result.mean + 4 * result.stderr < 6  # asking and then guessing loses 8.8


@pytest.mark.slow
@pytest.mark.parametrize(("env", "algo"), [(MIRRORED, "ppo"), (GUSTS, "dqn")])
def test_it_repeats_is_saved_and_goes_on(env, algo, tmp_path):
    first, again = (train(env, algo=algo, seed=1, settings=TINY) for _ in range(2))
    first.save(tmp_path / "a.npz")
    loaded = load(tmp_path / "a.npz")
    together = evaluate(loaded, env, runs=6)
    assert np.array_equal(together.regrets, evaluate(again, env, runs=20).regrets[:6])
    assert together.notes == ()
    assert together.preparation.steps >= TINY["steps"]  # pretraining counts

    training = Training(env, algo, 2, TINY, loaded)
    saved = loaded._checkpoint
    assert training.settings["pretraining"] == 0
    weights = Learner(algo, training.env, training.settings, 0, saved.weights).weights()
    assert weights.keys() == saved.weights.keys()
    assert all(np.array_equal(weights[name], saved.weights[name]) for name in weights)


@pytest.mark.slow
def test_other_problems_and_damaged_files(tmp_path):
    agent = train(MIRRORED, settings=TINY)
    with pytest.raises(ValueError, match="only play 2 arms"):
        evaluate(agent, "BernoulliBandit-v0")
    with pytest.raises(ValueError, match="only play 2 arms"):
        train(make("BernoulliBandit-v0", horizon=20), start=agent)
    other_link = make("BernoulliBandit-v0", instances=[[0.2, 0.1], [0.8, 0.9]], horizon=20)
    with pytest.warns(UserWarning, match="on another environment"):
        evaluate(agent, other_link, runs=2)
    higher = make("GaussianBandit-v0", instances=[[10, 11], [11, 10]])
    assert Training(higher, "ppo", 0, TINY, agent).moments == {"mean": 10.5, "std": 0.5}
    with pytest.raises(ValueError, match="never forgets"):
        train(make("DriftingBandit-v0", n_arms=2), start=agent)
    with pytest.raises(ValueError, match="hide the variance"):
        train(make("DriftingBandit-v0", told={"variance": None}))

    drifting = train(GUSTS, settings=TINY)
    with pytest.warns(UserWarning, match="outside its training range"):
        moved = evaluate(drifting, make("DriftingBandit-v0", n_arms=4, horizon=20), runs=2)
    assert "drift is 0.05 (trained with 0.2)" in moved.notes[0]

    saved = agent._checkpoint
    part = {name: each for name, each in saved.weights.items() if f"{ESTIMATOR}head" not in name}
    for change in [{"moments": None}, {"moments": {"mean": 0, "std": 0}}, {"weights": part}]:
        write_checkpoint(tmp_path / "bad.npz", saved._replace(**change))
        with pytest.raises(ValueError, match="damaged"):
            load(tmp_path / "bad.npz")
