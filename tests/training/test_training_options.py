"""Callbacks, logs, an algorithm's own settings, going on from an agent, and observed rewards."""

from pathlib import Path

import numpy as np
import pytest
from helpers import make
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from agents import BatchUCB, Pretrained, compare, evaluate, load, train
from agents.training.api import Training
from agents.training.learner import Learner

pytestmark = pytest.mark.slow

COINS = make("BernoulliBandit-v0", horizon=20)
TINY = {"steps": 1024, "copies": 16, "evaluations": 2, "selection_runs": 10}
CASES = [(COINS, "ppo"), (COINS, "a2c"), (COINS, "dqn"), (COINS, "recurrent-ppo"), ([COINS], "ppo")]
every_kind = pytest.mark.parametrize(
    ("env", "algo"), CASES, ids=[*["ppo", "a2c", "dqn", "lstm", "mixed"]]
)


def tiny(algo, **changes):
    return TINY | ({"batch_size": 256} if "ppo" in algo else {}) | changes


class StopAt(BaseCallback):
    def __init__(self, steps):
        super().__init__()
        self.steps = steps

    def _on_step(self):
        return self.num_timesteps < self.steps


@every_kind
def test_callbacks_and_logs_work_and_change_nothing(env, algo, tmp_path):
    saving = CheckpointCallback(32, str(tmp_path / "zips"))
    watched = train(
        env, algo=algo, settings=tiny(algo), callback=[saving], tensorboard_log=tmp_path
    )
    curve = train(env, algo=algo, settings=tiny(algo)).recipe["curve"]
    assert watched.recipe["curve"] == curve
    assert len(list(tmp_path.glob("zips/*.zip"))) == 2
    events = EventAccumulator(str(tmp_path / f"{algo}_1")).Reload()
    (tag,) = [each for each in events.Tags()["scalars"] if each.startswith("selection/")]
    assert [(each.step, each.value) for each in events.Scalars(tag)] == [
        (point["steps"], pytest.approx(point["mean"])) for point in curve
    ]
    assert {"rollout/ep_rew_mean", "train/learning_rate"} <= set(events.Tags()["scalars"])


def test_a_callback_may_end_training(cli):
    recipe = train(COINS, algo="a2c", settings=TINY, callback=StopAt(320)).recipe
    assert (recipe["curve"][-1]["steps"], recipe["finished"]) == (320, True)
    Path("watch.py").write_text("def stop(names, _):\n    return names['self'].num_timesteps < 64")
    flags = "--set copies=16 --set selection_runs=9 --callback watch.py:stop --tensorboard-log logs"
    assert cli(f"train BernoulliBandit-v0 --algo a2c {flags} --out a.npz").status == 0
    assert load("a.npz").recipe["curve"][-1]["steps"] == 64
    assert Path("logs/a2c_1").is_dir()


def test_an_algorithms_own_settings_reach_it_and_the_recipe(tmp_path):
    def steady(left):
        return 0.01

    optimiser = {"optimizer_kwargs": {"weight_decay": 0.5}}
    settings = tiny("ppo", vf_coef=0.1, learning_rate=steady, policy_kwargs=optimiser)
    training = Training(COINS, "ppo", 0, settings)
    model = Learner("ppo", training.env, training.settings, 0).model
    assert (model.vf_coef, model.lr_schedule(0.2)) == (0.1, 0.01)
    assert model.policy.optimizer.defaults["weight_decay"] == 0.5
    train(COINS, settings=settings).save(tmp_path / "a.npz")
    saved = load(tmp_path / "a.npz").recipe["settings"]
    assert (saved["vf_coef"], saved["learning_rate"]) == (0.1, "steady")


@every_kind
def test_going_on_starts_from_the_saved_weights_and_moves_them(env, algo, tmp_path):
    first = train(env, algo=algo, settings=tiny(algo, hidden=8))
    first.save(tmp_path / "first.npz")
    training, kept = Training(env, algo, 0, tiny(algo, steps=1536), tmp_path / "first.npz"), []
    agent = training.run(progress=False, keep=kept.append)
    assert np.array_equal(*(evaluate(each, COINS, runs=50).regrets for each in (first, kept[0])))
    assert (agent.recipe["start"], agent.recipe["settings"]["hidden"]) == (first.recipe, 8)
    assert agent.recipe["command"].endswith("first.npz")
    saved = first._checkpoint.weights
    learner = Learner(algo, training.env, training.settings, 0, saved)
    learner.learn(lambda _: None)
    assert 0 < abs(learner.weights()["second.weight"] - saved["second.weight"]).max() < 0.05


@pytest.mark.parametrize("name", ["ppo", "generalist"])
def test_going_on_from_shipped_weights_does_not_spoil_them(name):
    settings = {"steps": 40_000, "copies": 64, "evaluations": 1, "selection_runs": 2000}
    recipe = train("BernoulliBandit-v0", start=Pretrained(name), settings=settings).recipe
    first, last = recipe["curve"]
    assert last["low"] < first["high"] < recipe["baselines"]["batch-ucb"]


def test_observed_rewards_are_enough_to_learn():
    settings = {"steps": 300_000, "copies": 256, "batch_size": 1024, "selection_runs": 1000}
    agent = train(COINS, settings=settings | {"reward": "observed", "evaluations": 1})
    difference = compare({"ppo": agent, "ucb": BatchUCB()}, COINS).difference("ppo", "ucb")
    assert difference.mean < -4 * difference.stderr
    assert agent.recipe["measure"] == "minus the reward"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"clip_rang": 0.1}}, "Did you mean 'clip_range'"),
        ({"settings": {"clip_range": "wide"}}, "clip_range must be a number"),
        ({"settings": {"tau": 0.1}}, "unknown ppo setting"),
        ({"settings": {"use_sde": True}}, "PPO refuses these settings"),
        ({"settings": {"policy_kwargs": {"net_arch": [8]}}}, "key of policy_kwargs"),
        ({"settings": {"tensorboard_log": "logs"}}, "train takes it by itself"),
        ({"settings": {"reward": "observe"}}, "Did you mean 'observed'"),
        ({"callback": StopAt}, "callback must be an instance"),
        ({"start": 3}, "start must be"),
        ({"start": "generalist", "settings": {"hidden": 7}}, "does not fit generalist"),
        ({"start": "generalist", "algo": "recurrent-ppo"}, "can't go on from generalist"),
    ],
)
def test_refusals(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(COINS, **options)
