"""A model that was trained under `VecNormalize` plays with its statistics, or is refused."""

import json
import shutil

import gymnasium as gym
import numpy as np
import pytest
from helpers import ROOT, make
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

from agents import evaluate, load
from agents.rl.sb3 import BanditVecEnv
from agents.specs import build_agent, deciding_files
from bandit_gym.wrappers import vector

pytestmark = pytest.mark.slow

ID = "BernoulliBandit-v0"
SURE = {"means": [0, 1, 0], "shuffle": True, "horizon": 10}


def copies(wrapper=lambda envs: envs):
    return BanditVecEnv(wrapper(gym.make_vec(ID, 16, **SURE)))


def regrets(model):
    return evaluate(model, make(ID, **SURE), runs=50).regrets.tolist()


def trusted(path, **statistics):
    return load(path, trust_pickle=True, **statistics)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, envs = tmp_path_factory.mktemp("normalized"), VecNormalize(copies())
    model = PPO("MlpPolicy", envs, n_steps=20, batch_size=320, learning_rate=0.003, seed=0)
    model.learn(2000).save(folder / "ppo.zip")
    envs.save(folder / "ppo.pkl")
    return folder


def test_a_loaded_model_has_the_regret_that_it_has_under_vec_normalize(folder):
    envs, model = VecNormalize.load(folder / "ppo.pkl", copies()), PPO.load(folder / "ppo.zip")
    envs.training = False
    envs.set_options([{"means": np.eye(3)[copy % 3]} for copy in range(16)])
    observations = envs.reset()
    for _ in range(SURE["horizon"]):
        observations, _, _, infos = envs.step(model.predict(observations, deterministic=True)[0])

    def by_best_arm(statistics):
        agent = trusted(folder / "ppo.zip", vec_normalize=statistics)
        return [evaluate(agent, make(ID, means=row, horizon=10), runs=1).mean for row in np.eye(3)]

    expected = [info["regret"] for info in infos[:3]]
    assert by_best_arm(folder / "ppo.pkl") == expected != by_best_arm(False)


@pytest.mark.parametrize("wrapper", [lambda envs: envs, vector.InvariantFeatures, vector.LastStep])
@pytest.mark.parametrize("normalized", ["observations", "rewards", "nothing"])
@pytest.mark.parametrize(("kind", "settings"), [(PPO, {"n_steps": 4}), (DQN, {"buffer_size": 64})])
def test_only_lost_statistics_are_refused(kind, settings, normalized, wrapper, tmp_path):
    envs = copies(wrapper)
    if normalized != "nothing":
        envs = VecNormalize(envs, norm_obs=normalized == "observations")
    model = kind("MlpPolicy", envs, seed=0, **settings).learn(64)
    model.save(path := tmp_path / "model.zip")
    statistics = None
    if normalized == "observations":
        with pytest.raises(ValueError, match=r"model\.zip was trained under VecNormalize"):
            trusted(path)
        envs.save(statistics := tmp_path / "model.pkl")
    assert regrets(trusted(path, vec_normalize=statistics)) == regrets(model)


def test_a_model_that_stable_baselines3_loaded(folder):
    path, statistics = folder / "ppo.zip", folder / "ppo.pkl"
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        regrets(PPO.load(path))
    with pytest.raises(ValueError, match="holds no statistics"):
        regrets(PPO.load(path, VecNormalize(copies())))
    model = PPO.load(path, VecNormalize.load(statistics, copies()))
    assert regrets(model) == regrets(trusted(path, vec_normalize=statistics))


def test_given_statistics_last_until_the_model_trains_again(folder, tmp_path):
    model = trusted(folder / "ppo.zip", vec_normalize=folder / "ppo.pkl")
    model.save(path := tmp_path / "again.zip")
    assert regrets(trusted(path)) == regrets(model)
    PPO.load(path, VecNormalize(copies())).learn(1).save(path)
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        trusted(path)


def test_wrong_statistics(folder, tmp_path):
    VecNormalize(copies(vector.LastStep)).save(tmp_path / "other.pkl")
    (tmp_path / "cut.pkl").write_bytes((folder / "ppo.pkl").read_bytes()[:99])
    for given, error, words in [
        (tmp_path / "other.pkl", ValueError, r"is for observations of shape \(5,\)"),
        (tmp_path / "cut.pkl", ValueError, "is damaged"),
        (tmp_path / "absent.pkl", FileNotFoundError, "no VecNormalize file"),
        (True, TypeError, "or False"),
    ]:
        with pytest.raises(error, match=words):
            trusted(folder / "ppo.zip", vec_normalize=given)
    PPO("MlpPolicy", copies()).save(tmp_path / "raw.zip")
    for path, words in [
        (tmp_path / "raw.zip", "not trained on normalized"),
        (next(ROOT.glob("agents/rl/weights/*.npz")), "does not apply"),
    ]:
        with pytest.raises(ValueError, match=words):
            trusted(path, vec_normalize=folder / "ppo.pkl")


def test_on_the_command_line(folder, cli):
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    problem = f"{ID} -e means=[0,1,0],shuffle=true,horizon=10"
    line = f"compare {problem} --runs 50 --trust-pickle -a ppo.zip"
    refused = cli(line)
    assert refused.status != 0
    assert "vec_normalize=FILE" in refused.err
    expected = np.mean(regrets(trusted("ppo.zip", vec_normalize="ppo.pkl")))
    assert json.dumps(expected) in cli(f"{line}:vec_normalize=ppo.pkl --json").out
    assert json.dumps(expected) not in cli(f"{line}:vec_normalize=false --json").out


def test_each_seed_gets_its_own_statistics(folder, tmp_path):
    pairs = [[tmp_path / f"ppo-{seed}.zip", tmp_path / f"{seed}_own.pkl"] for seed in (1, 10)]
    for model, statistics in pairs:
        shutil.copy(folder / "ppo.zip", model), shutil.copy(folder / "ppo.pkl", statistics)
    arguments = {"vec_normalize": "*_own.pkl"}
    assert deciding_files("ppo-*.zip", arguments, tmp_path) == pairs
    assert deciding_files("ppo-1.zip", {"vec_normalize": False}, tmp_path) == [pairs[0][:1]]
    assert len(build_agent("ppo-*.zip", arguments, folder=tmp_path, trust_pickle=True)) == 2
    with pytest.raises(ValueError, match="each seed has statistics of its own"):
        deciding_files("ppo-*.zip", {"vec_normalize": "1_own.pkl"}, tmp_path)
