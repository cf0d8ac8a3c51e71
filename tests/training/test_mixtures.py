"""Training on many problems at once."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import make

from agents import BatchUCB, compare, evaluate, load, load_study, run_study, train, varied_problem
from agents.rl.networks import symmetric
from agents.scoring.suite import suite
from agents.training.api import Training
from agents.training.environment import HINTS, POSITION, WEIGHT
from agents.training.learner import Learner
from bandit_gym.wrappers import LastStep

pytestmark = pytest.mark.slow

COINS = make("BernoulliBandit-v0", n_arms=3, horizon=20)
BATCHES = make("GaussianBandit-v0", means=[50, 50.2], shuffle=True, horizon=900, batch_size=30)
TINY = {"steps": 1024, "copies": 16, "evaluations": 2, "selection_runs": 10}
FLAGS = " ".join(f"--set {name}={value}" for name, value in TINY.items())
GENERATOR = """
import gymnasium as gym

def coins(rng):
    return gym.make("BernoulliBandit-v0", n_arms=int(rng.integers(2, 6)), horizon=12)
"""


def test_a_mixture_learns_to_play_a_problem_that_is_not_in_it():
    settings = {"steps": 200_000, "copies": 128, "batch_size": 512, "evaluations": 1}
    agent = train([COINS, "BernoulliBandit-v0", BATCHES], settings=settings)
    new = make("BernoulliBandit-v0", n_arms=7, horizon=50)
    comparison = compare({"ours": agent, "ucb": BatchUCB()}, new, runs=2000)
    difference = comparison.difference("ours", "ucb")
    assert difference.mean < -4 * difference.stderr


@pytest.mark.parametrize("algo", ["ppo", "a2c"])
@pytest.mark.parametrize("reward", ["regret", "observed"])
def test_it_repeats_and_its_file_plays_alike(algo, reward, tmp_path):
    settings = TINY | {"reward": reward} | ({"batch_size": 256} if algo == "ppo" else {})
    first, again, other = (
        train([COINS, BATCHES], algo=algo, seed=seed, settings=settings) for seed in (1, 1, 2)
    )
    assert first.recipe["curve"] == again.recipe["curve"] != other.recipe["curve"]
    first.save(tmp_path / "agent.npz")
    played = (
        evaluate(each, "GaussianBandit-v0", runs=4)
        for each in (load(tmp_path / "agent.npz"), again)
    )
    assert np.array_equal(*(each.regrets for each in played))


def test_the_saved_network_is_the_actor_and_it_sees_no_hint():
    training = Training([COINS, BATCHES], "a2c", 0, TINY)
    learner = Learner("a2c", training.env, training.settings, 0)
    with torch.no_grad():
        for weights in learner.model.policy.parameters():
            weights.normal_(std=0.1)
    rows, _ = training.env.reset()
    for _ in range(5):
        rows, *_ = training.env.step(np.arange(16) % 2)
    _, logs, _ = learner.model.policy.evaluate_actions(
        torch.tensor(rows), torch.ones(16, dtype=int)
    )
    runs = np.split(rows[:, :HINTS], np.flatnonzero(rows[:, POSITION] == 0)[1:])
    assert {len(each) for each in runs} == {2, 3}
    scores = [symmetric(learner.weights(), each[None], None)[0][0] for each in runs]
    expected = [each[1] - np.log(np.exp(each).sum()) for each in scores]
    assert logs.tolist() == pytest.approx(expected, abs=1e-4)


def test_the_critics_value_and_its_gradient_count_the_importance_weight_once():
    training = Training([COINS], "a2c", 0, TINY)
    policy = Learner("a2c", training.env, training.settings, 0).model.policy
    rows = torch.tensor(training.env.reset()[0][:3])

    def value_and_gradient(weight, plain_return=-1.0):
        rows[:, WEIGHT] = weight
        policy.zero_grad()
        value = policy.predict_values(rows)
        ((value - weight * plain_return) ** 2).sum().backward()
        return [value.item(), policy.mlp_extractor.critic.head.bias.grad.item()]

    whole = np.array(value_and_gradient(1.0))
    assert (abs(whole) > 1e-3).all()
    assert value_and_gradient(0.25) == pytest.approx(0.25 * whole, rel=1e-4)


def test_caution_counts_in_the_choice_of_a_checkpoint():
    def scores(caution):
        settings = TINY | {"caution": caution, "selection_runs": 1000}
        selection = Training([COINS], "ppo", 0, settings).selection
        return [selection.score(BatchUCB(a=a)).mean for a in (0.01, 0.3)]

    costs = np.subtract(scores(10), scores(0))
    assert costs[0] > costs[1] > 0  # the greedier policy has more bad runs


def test_varied_problems_vary_and_none_is_in_the_suite():
    rng = np.random.default_rng(0)
    problems = [varied_problem(rng).unwrapped.problem for _ in range(1000)]
    assert len({each.family for each in problems}) == 9
    assert min(each.n_arms for each in problems) == 2 < 50 < max(each.n_arms for each in problems)
    assert {each.prior is None for each in problems} == {True, False}
    assert {len(set(each.batch_sizes)) > 1 for each in problems} == {True, False}
    assert {len(set(each.variances or ())) > 1 for each in problems} == {True, False}
    assert min(len(each.batch_sizes) for each in problems) == 3
    assert not {each.make().unwrapped.problem for each in suite(1).values()} & set(problems)


@pytest.mark.parametrize(
    "problems",
    [
        "BernoulliBandit-v0:n_arms=3 GaussianBandit-v0:means=[0,1],shuffle=true -e horizon=15",
        "mine.py:coins",
        "BernoulliBandit-v0 -e horizon=15 --set features=general",
    ],
)
def test_the_command_trains_a_mixture_and_its_recipe_repeats_it(cli, problems):
    Path("mine.py").write_text(GENERATOR)
    assert cli(f"train {problems} --algo a2c {FLAGS} --out a.npz").status == 0
    recipe = load("a.npz").recipe
    assert cli(f"{recipe['command'].removeprefix('bandit-gym')} --out b.npz").status == 0
    assert load("b.npz").recipe["curve"] == recipe["curve"]
    assert cli("compare LightTailedBandit-v0 -a a.npz --runs 2")[::2] == (0, "")


STUDY = """
runs = 5
[[environments]]
name = "coins"
id = "BernoulliBandit-v0"
args = { horizon = 12 }
grid = { n_arms = [2, 4] }
[[environments]]
name = "normal"
id = "GaussianBandit-v0"
args = { horizon = 30 }
[[train]]
name = "rl"
algo = "a2c"
seeds = [0]
settings = { steps = 256, copies = 16, evaluations = 1, selection_runs = 5 }
"""


def test_a_study_trains_one_network_on_a_mixture_and_keeps_it(tmp_path):
    (tmp_path / "mine.py").write_text(GENERATOR)

    def run(line):
        (tmp_path / "study.toml").write_text(STUDY + line)
        study = run_study(tmp_path / "study.toml", tmp_path / "out")
        (env,) = {each["rl"].preparation.env for each in study.values()}
        return env, len(list((tmp_path / "out" / "agents").iterdir()))

    assert run('on = ["coins", "normal"]') == ("3 environments", 1)
    assert run('problems = "mine.py:coins"')[1] == run('problems = "mine.py:coins"')[1] == 2
    (tmp_path / "mine.py").write_text(GENERATOR.replace("12", "13"))
    assert run('problems = "mine.py:coins"')[1] == 3
    assert run('on = ["normal"]\nstart = "generalist"\ntensorboard_log = "logs"')[1] == 4
    assert len(list(tmp_path.glob("logs/*/*/events*"))) == 1
    assert len(load_study(tmp_path / "out")) == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('on = ["coins", "norml"]', "Did you mean 'normal'"),
        ('on = "coins"\nproblems = "varied"', "does not apply with problems"),
        ('problems = "various"', "file.py:name, or 'varied'"),
        ('problems = "none.py:draw"', "there is no file"),
        ('start = "none.npz"', "no agent file"),
    ],
)
def test_a_studys_mistake_comes_before_any_work(tmp_path, line, message):
    (tmp_path / "study.toml").write_text(STUDY + line)
    with pytest.raises(ValueError, match=message):
        run_study(tmp_path / "study.toml", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("problems", "options", "message"),
    [
        ([], {}, "a list of 1 to 1,000"),
        ([COINS, "DriftingBandit-v0"], {}, "DriftingBandit-v0 drifts"),
        ([COINS, make("HeavyTailedBandit-v0", shape=2)], {}, "need a variance"),
        ([COINS, LastStep(COINS)], {}, "wrapper"),
        ([COINS, make("GaussianBandit-v0", n_arms=5000)], {}, "limit"),
        ([COINS], {"algo": "dqn"}, "trains with ppo or a2c"),
        ([COINS], {"settings": {"features": "prior"}}, "features for a mixture"),
        (lambda: COINS, {}, r"function\(rng\)"),
        (lambda rng: 3, {}, "one bandit_gym environment"),
    ],
)
def test_refusals(problems, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        train(problems, **options)
