import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import assert_near, make

from agents import BatchUCB, EpsilonGreedy, Pretrained, compare, evaluate, load, train
from agents.engine.seeding import Purpose, Stream, Streams
from agents.rl.loading import WEIGHTS
from agents.rl.networks import NETWORKS
from agents.training.api import Training
from agents.training.learner import Learner
from agents.training.selection import Selection
from bandit_gym.wrappers import LastStep

pytestmark = pytest.mark.slow

COINS = make("BernoulliBandit-v0", horizon=20)
TINY = {"steps": 1024, "copies": 16, "evaluations": 2, "selection_runs": 10}
ALGOS = ["ppo", "a2c", "dqn", "recurrent-ppo"]


def tiny(algo):
    return TINY | ({"batch_size": 256} if "ppo" in algo else {})


def test_training_learns():
    settings = {"steps": 300_000, "copies": 256, "batch_size": 1024, "selection_runs": 1000}
    # Seed 0's untrained network happens to play well, and would leave little to learn.
    agent = train("BernoulliBandit-v0", seed=1, settings=settings)
    rivals = {"greedy": EpsilonGreedy(epsilon=0), "ucb": BatchUCB()}
    comparison = compare({"ppo": agent, **rivals}, "BernoulliBandit-v0", runs=4000)
    for rival in rivals:
        difference = comparison.difference("ppo", rival)
        assert difference.mean < -4 * difference.stderr
    assert agent.recipe["curve"][0]["low"] > agent.recipe["curve"][-1]["high"]


@pytest.mark.parametrize("algo", ALGOS)
def test_training_repeats_and_its_file_plays_alike(algo, tmp_path):
    state = torch.get_rng_state()
    first, again, other = (train(COINS, algo=algo, seed=s, settings=tiny(algo)) for s in (1, 1, 2))
    assert torch.equal(state, torch.get_rng_state())
    assert first.recipe["curve"] == again.recipe["curve"] != other.recipe["curve"]
    first.save(tmp_path / "agent.npz")
    loaded = load(tmp_path / "agent.npz")
    assert loaded.recipe == first.recipe
    assert np.array_equal(evaluate(loaded, COINS).regrets, evaluate(again, COINS).regrets)
    assert [path.name for path in tmp_path.iterdir()] == ["agent.npz"]


@pytest.mark.parametrize("algo", ALGOS)
def test_the_numpy_network_is_the_torch_network(algo):
    training = Training(COINS, algo, 0, tiny(algo))
    learner = Learner(algo, training.env, training.settings, 0)
    with torch.no_grad():
        for weights in learner.model.policy.parameters():
            weights.normal_(std=0.5)
    rng, state, memory = np.random.default_rng(0), None, None
    for _ in range(4):
        features = rng.normal(
            size=(training.env.num_envs, *training.env.single_observation_space.shape)
        ).astype(np.float32)
        expected, state = learner.model.predict(features, state, deterministic=True)
        scores, memory = NETWORKS[training.plan.network].forward(
            learner.weights(), features, memory
        )
        assert np.array_equal(scores.argmax(axis=1), expected)


def test_training_selection_and_evaluation_share_no_stream():
    firsts = [
        Streams(seed, purpose, block).rng(stream).random()
        for seed in range(3)
        for purpose in Purpose
        for block in range(3)
        for stream in Stream
    ]
    assert len(set(firsts)) == len(firsts)
    selected = Selection(COINS, {"selection_runs": 50}, 0).score(BatchUCB())
    assert selected.mean != evaluate(BatchUCB(), COINS, runs=50, seed=0).mean


def test_ctrl_c_keeps_the_best_so_far(cli, monkeypatch):
    evaluate_checkpoint = Training._evaluate

    def interrupt_the_third(self, weights, steps):
        if len(self.curve) == 2:
            raise KeyboardInterrupt
        return evaluate_checkpoint(self, weights, steps)

    monkeypatch.setattr(Training, "_evaluate", interrupt_the_third)
    with pytest.warns(UserWarning, match="interrupted"):
        agent = train(COINS, algo="a2c", settings=TINY)
    best = min(agent.recipe["curve"], key=lambda point: point["mean"])
    assert (agent.recipe["finished"], agent.recipe["best_step"]) == (False, best["steps"])
    assert Selection(COINS, TINY, 0).score(agent).mean == best["mean"]
    status, _, err = cli(f"{agent.recipe['command'].removeprefix('bandit-gym')} --out a.npz")
    assert "interrupted" in err
    assert (status, load("a.npz").recipe["curve"]) == (130, agent.recipe["curve"])


def test_the_command_trains_seeds_that_compare_takes_as_one_agent(cli):
    changes = " ".join(f"--set {name}={value}" for name, value in TINY.items())
    for seed in range(3):
        assert cli(f"train BernoulliBandit-v0 --algo a2c --seed {seed} {changes}").status == 0
    assert Path("BernoulliBandit-v0-a2c-0-curve.png").exists()
    report = json.loads(cli("compare BernoulliBandit-v0 -a '*-a2c-*.npz' --runs 100 --json").out)
    assert report["results"][0]["seeds"] == 3


def test_a_curve_whose_scores_have_no_interval_is_saved_and_shown(cli):
    sure = "BernoulliBandit-v0 -e means=[1,1] -e horizon=3"
    flags = " ".join(f"--set {name}={value}" for name, value in TINY.items())
    status, out, _ = cli(f"train {sure} --algo a2c {flags} --out a.npz")
    assert (status, "nan" in out, Path("a-curve.png").exists()) == (0, False, True)
    assert load("a.npz").recipe["curve"][0] == {"steps": 0, "mean": 0, "low": None, "high": None}


def test_refusals(monkeypatch):
    with pytest.raises(ValueError, match="wrapper"):
        train(LastStep(COINS))
    with pytest.raises(ValueError, match="limit"):
        train(make("GaussianBandit-v0", n_arms=5000))
    recurrent = train(COINS, algo="recurrent-ppo", settings=tiny("ppo"))
    with pytest.raises(ValueError, match="only play 5 arms"):
        evaluate(recurrent, "GaussianBandit-v0")
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    with pytest.raises(ImportError, match=r'pip install ".\[rl\]"'):
        train(COINS)


def rewritten(path, about=(), **weights):
    with np.load(WEIGHTS / "bernoulli.npz") as arrays:
        text = json.dumps(json.loads(str(arrays["about"])) | dict(about))
        np.savez_compressed(path, **{**arrays, "about": text, **weights})
    return path


@pytest.mark.parametrize(
    ("about", "weights", "message"),
    [
        ({"version": 6}, {}, "format 6.*upgrade"),
        ({"stride": 0.1}, {}, "feature set 'prior'"),
        ({"stride": -1, "features": ["general"]}, {}, "stride must be"),
        ({"features": ["psychic"]}, {}, "psychic"),
        ({"features": ["invariant"]}, {}, "damaged"),
        ({}, {"head.bias": np.float32([np.nan])}, "finite"),
        ({}, {"head.bias": np.array([print], dtype=object)}, "allow_pickle=False"),
        ({}, {"padding": np.zeros(2**24 + 1, np.float32)}, "limit of 64 MB"),
    ],
)
def test_an_unsound_file_is_refused(tmp_path, about, weights, message):
    with pytest.raises(ValueError, match=message):
        load(rewritten(tmp_path / "agent.npz", about, **weights))


def test_a_cut_or_corrupted_file_is_refused(tmp_path):
    whole = (WEIGHTS / "bernoulli.npz").read_bytes()
    for content in (b"", whole[:4000], whole[:3000] + bytes(8) + whole[3008:]):
        (tmp_path / "agent.npz").write_bytes(content)
        with pytest.raises(ValueError, match="damaged"):
            load(tmp_path / "agent.npz")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    agent, path = load(WEIGHTS / "bernoulli.npz"), tmp_path / "agent.npz"
    path.write_text("old")
    monkeypatch.setattr("os.fsync", lambda _: open(tmp_path))  # noqa: SIM115
    with pytest.raises(IsADirectoryError):
        agent.save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("id", "arguments", "runs", "target"),
    [
        ("CloseGaussianBandit-v0", {"gap": 3.25, "level": 1000}, 50_000, 0.675 * 5000**0.5),
        ("BernoulliBandit-v0", {}, 20_000, 4.80),
        ("GaussianBandit-v0", {}, 2000, 47),
        ("LightTailedBandit-v0", {}, 2000, 25),
    ],
)
def test_shipped_weights_hold_their_targets(id, arguments, runs, target):
    result = evaluate(Pretrained("ppo"), make(id, **arguments), runs=runs)
    assert result.mean < target + 4 * result.stderr


def test_shipped_weights_are_small_and_name_their_command():
    assert sum(path.stat().st_size for path in WEIGHTS.iterdir()) < 2e6
    recipes = Pretrained().recipe.values()
    assert all(
        each["command"].startswith("bandit-gym train") and each["finished"] for each in recipes
    )


def test_shipped_weights_warn_outside_their_range_and_favour_no_position():
    with pytest.warns(UserWarning, match=r"n_arms is 3 \(trained with 5\)") as caught:
        result = evaluate(
            Pretrained(weights="bernoulli"),
            make("BernoulliBandit-v0", means=[1, 0, 0], horizon=1),
            runs=3000,
        )
    assert [warning.filename for warning in caught] == [__file__]
    assert_near(result.mean, result.stderr, 2 / 3)


def test_one_run_at_a_time_plays_as_the_batch_does():
    class OneByOne(Pretrained):
        pass

    single, batch = (
        evaluate(kind(), "BernoulliBandit-v0", runs=30) for kind in (OneByOne, Pretrained)
    )
    assert np.array_equal(single.regrets, batch.regrets)
