"""A user's own prior, instances and arms work wherever the built-in ones do."""

import csv
import math
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from distributed import LocalCluster
from gymnasium.utils.env_checker import check_env
from helpers import (
    GREEDY_FILE,
    VARIANCE_UCB_FILE,
    FixedArm,
    assert_near,
    assert_paths_agree,
    assert_sample_mean,
    indices,
    make,
)
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from agents import (
    UCB1,
    UCB1LT,
    Gittins,
    Thompson,
    compare,
    evaluate,
    load,
    load_study,
    run_study,
    sweep,
    train,
)
from bandit_gym import arms
from bandit_gym.arms import Arm, Gaussian

COINS, NORMAL, LIGHT = "BernoulliBandit-v0", "GaussianBandit-v0", "LightTailedBandit-v0"
ROWS = [[0.1, 0.9], [0.25, 0.75]]
TINY = {"steps": 512, "copies": 16, "evaluations": 1, "selection_runs": 10}
PROBLEM_FILE = """
from scipy import stats
from bandit_gym.arms import Arm

def mirrored(rng, n_arms):
    p = rng.random()
    return [p, 1 - p]

class Die(Arm):
    def __init__(self, sides):
        self.sides, self.mean, self.variance = sides, (sides + 1) / 2, (sides**2 - 1) / 12
    def sample(self, rng):
        return rng.integers(1, self.sides + 1)

RARE, DICE = stats.beta(2, 8), [Die(4), Die(6)]
"""
exec(PROBLEM_FILE, scope := {"__name__": "mine"})
mirrored, Die = scope["mirrored"], scope["Die"]

OWN = {
    "scipy": (COINS, {"prior": stats.beta(2, 8)}),
    "scipy per arm": (NORMAL, {"prior": stats.norm([0, 1], 2), "n_arms": 2, "shuffle": True}),
    "beta": (COINS, {"prior": {"alpha": 0.002, "beta": 0.002}}),
    "function": (COINS, {"prior": mirrored, "n_arms": 2}),
    "instances": (COINS, {"instances": ROWS, "shuffle": True}),
    "drifting": ("DriftingBandit-v0", {"prior": stats.expon(), "change_points": [20]}),
    "unbounded": (LIGHT, {"prior": stats.gamma(2), "family": "poisson"}),
    "arms": (LIGHT, {"arms": [Die(4), arms.Gaussian(3)], "shuffle": True, "batch_size": 2}),
}


def drawn(id, runs=4000, **arguments):
    envs = gym.make_vec(id, runs, **arguments)
    envs.reset(seed=0)
    return envs.means


@pytest.mark.slow
@pytest.mark.parametrize("name", OWN)
def test_in_the_checker_the_loop_and_the_vector(name):
    id, arguments = OWN[name]
    env = make(id, horizon=40, **arguments)
    check_env(env.unwrapped, skip_render_check=True)
    if name == "arms":
        assert not evaluate(Thompson(), env, runs=2).compiled
    else:
        assert_paths_agree(Thompson(), env)
    envs = gym.make_vec(id, 2000, horizon=40, **arguments)
    envs.reset(seed=1)
    means = envs.means[:, 0]
    _, rewards, *_, info = envs.step(np.zeros(2000, int))
    assert_sample_mean(rewards / info["pulls"] - means, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("id", "arguments", "regret", "stderr"),
    [
        (COINS, {"prior": mirrored, "n_arms": 2}, 2.789, 0.007),
        (COINS, {"prior": {"alpha": 2, "beta": 8}, "n_arms": 4}, 6.634, 0.011),
        (COINS, {"prior": stats.beta(a=2, b=8), "n_arms": 4}, 6.634, 0.011),
        (NORMAL, {"instances": [[1] + [0] * 9], "shuffle": True}, 83.5, 0.2),
    ],
)
def test_thompson_meets_independent_simulations(id, arguments, regret, stderr):
    result = evaluate(Thompson(), make(id, **arguments), runs=5000 if id == NORMAL else 50_000)
    assert result.compiled
    assert_near(result.mean, result.stderr, regret, stderr)


def test_gittins_uses_a_beta_prior():
    def last_indices(batch_size):
        prior = {"alpha": 2, "beta": 8}
        env = make(COINS, n_arms=2, horizon=2 * batch_size, batch_size=batch_size, prior=prior)
        return indices(Gittins(), env.unwrapped.problem, [(0, 1.0, batch_size)])

    assert last_indices(1) == pytest.approx([3 / 11, 0.2], abs=1e-6)  # the posterior means
    assert last_indices(10)[1] == pytest.approx(0.2, abs=1e-6)


def test_the_laws_are_what_was_asked_for():
    assert_sample_mean(drawn(COINS, prior=stats.beta(2, 8)).ravel(), 0.2)
    assert drawn(COINS, prior=mirrored, n_arms=2).sum(axis=1) == pytest.approx(1)
    plain, shuffled = (drawn(COINS, instances=ROWS, shuffle=each) for each in (False, True))
    assert np.unique(plain, axis=0).tolist() == ROWS
    assert_sample_mean(plain[:, 0] == 0.1, 0.5)
    assert_sample_mean(shuffled[:, 0] == 0.9, 0.25)


def test_a_function_may_fill_the_same_array_each_time():
    means = np.empty(2)
    assert (
        len(set(drawn(COINS, 9, n_arms=2, prior=lambda rng, n: rng.random(out=means))[:, 0])) == 9
    )


@pytest.mark.parametrize(
    ("id", "arguments", "prior", "variance"),
    [
        (NORMAL, {"prior": stats.norm(1, 2)}, {"mean": 1, "std": 2}, 1),
        (NORMAL, {"prior": stats.t(3)}, None, 1),
        (NORMAL, {"prior": stats.norm([0, 1]), "n_arms": 2}, None, 1),
        (COINS, {"prior": stats.beta(2, b=8)}, {"alpha": 2, "beta": 8}, 0.25),
        (COINS, {"prior": stats.beta(2, 8, scale=0.5)}, None, 0.25),
        (COINS, {"prior": mirrored}, None, 0.25),
        (LIGHT, {"prior": stats.uniform(1, 2)}, {"low": 1, "high": 3}, 9),
        (LIGHT, {"prior": stats.gamma(2)}, None, None),
        (LIGHT, {"prior": mirrored}, None, None),
        (LIGHT, {"prior": mirrored, "family": "laplace"}, None, 2),
        (LIGHT, {"instances": [[1, 2], [4, 3]]}, None, 16),
        ("HeavyTailedBandit-v0", {"prior": mirrored, "family": "pareto"}, None, None),
    ],
)
def test_the_problem_tells_what_holds_for_every_instance(id, arguments, prior, variance):
    problem = make(id, **arguments).unwrapped.problem
    assert (problem.prior, problem.variance) == (prior, variance)
    assert (problem.zeta is None) == (problem.u0 is None) == (variance is None)


@given(st.lists(st.tuples(*[st.floats(0.01, 50)] * 3), min_size=1, max_size=5))
def test_the_constants_cover_every_listed_arm(rows):
    problem = make(LIGHT, instances=rows).unwrapped.problem
    for mean in np.ravel(rows):
        arm = arms.Exponential(mean, u0=problem.u0)
        assert (arm.variance <= problem.variance, arm.zeta <= problem.zeta * 1.000001) == (
            True,
            True,
        )


@pytest.mark.parametrize(
    ("means", "words"),
    [
        ([0.1, 0.2, 0.3], "the prior odd must return 2 numbers.*got 3. Give n_arms=3"),
        ([[0.1, 0.2]], r"the prior odd must return 2 numbers.*got \[\[0.1, 0.2\]\]"),
        (0.5, "the prior odd must return 2 numbers.*got 0.5"),
        (None, "the prior odd must return 2 numbers.*got None"),
        (["a", "b"], "the prior odd must return 2 numbers"),
        ([0.1, math.nan], "bernoulli mean from the prior odd must be .*got nan"),
        ([0.1, 1.5], "bernoulli mean from the prior odd must be a number from 0 to 1; got 1.5"),
    ],
)
def test_a_rare_bad_draw_names_the_function(means, words):
    def odd(rng, n_arms):
        return means if rng.random() < 0.01 else [0.5, 0.5]

    with pytest.raises(ValueError, match=words):
        evaluate(UCB1(), make(COINS, n_arms=2, prior=odd))


@pytest.mark.parametrize(
    ("id", "arguments", "words"),
    [
        (COINS, {"prior": lambda rng: 0}, r"must take the arguments \(rng, n_arms\)"),
        (COINS, {"prior": lambda rng, n: np.random.rand(n)}, "other means for the same rng"),
        (COINS, {"prior": stats.norm()}, r"mean from the prior norm\(\) must be"),
        (COINS, {"prior": stats.uniform(0, 2)}, r"each end of the prior uniform\(0, 2\)"),
        (COINS, {"prior": stats.beta(-1, 1)}, "valid parameters"),
        (COINS, {"prior": stats.beta}, "frozen SciPy distribution of one mean"),
        (COINS, {"prior": stats.dirichlet([1, 1])}, "give a function"),
        (COINS, {"prior": {"alpha": 0, "beta": 1}}, r"prior\['alpha'\]"),
        (NORMAL, {"prior": {"alpha": 1, "beta": 1}}, "keys 'mean' and 'std'"),
        (COINS, {"prior": "absent.py:f"}, "there is no file absent.py"),
        (COINS, {"instances": []}, "instances must be a list"),
        (COINS, {"instances": [0.1, 0.9]}, "each row of instances"),
        (COINS, {"instances": [[0.1, 0.9], [0.5]]}, r"instances\[1\] must be 2 means"),
        (COINS, {"instances": [[0.1, "0.9"]]}, "rows of numbers"),
        (COINS, {"instances": [[0.1, 2]]}, "each mean in instances .* from 0 to 1"),
        (COINS, {"instances": ROWS, "n_arms": 3}, "instances gives 2, n_arms gives 3"),
        (COINS, {"instances": ROWS, "means": [0, 1]}, "does not apply with fixed means"),
        (COINS, {"instances": ROWS, "prior": mirrored}, "does not apply with instances"),
        (COINS, {"instances": np.broadcast_to(0.5, (10**4, 10**4))}, "to 10,000,000"),
    ],
)
def test_bad_problems(id, arguments, words):
    with pytest.raises((ValueError, TypeError), match=words):
        evaluate(UCB1(), make(id, **arguments), runs=1)


def arm_with(**body):
    return type("Mine", (arms.Arm,), body)()


class Doubled(arms.Bernoulli):
    def __init__(self, chance):
        self.mean, self.coin = 2 * chance, arms.Bernoulli(chance)

    def sample(self, rng, **options):
        return 2 * self.coin.sample(rng, **options)


@pytest.mark.parametrize(
    ("arm", "paid"),
    [
        (arm_with(mean=2, sample=lambda self, rng: 2), 6),
        (arm_with(mean=2, sample=lambda self, rng, pulls: 2.0 * pulls), 6),
        (arm_with(mean=2, sample=lambda self, rng, *, pulls=1, size=None: np.float32(2)), 6),
        (arm_with(mean=1, sample=lambda self, rng, size: np.ones(size or ())), 3),
        (Doubled(1), 6),
    ],
)
def test_an_own_sample_is_what_pays(arm, paid):
    options = {"arms": [arm, arms.Gaussian(9)], "batch_size": 3}
    env, envs = make(LIGHT, **options), gym.make_vec(LIGHT, 2, **options)
    env.reset(), envs.reset()
    assert (env.step(0)[1], envs.step(np.array([0, 1]))[1][0]) == (paid, paid)
    comparison = compare([UCB1()], env, runs=1)
    assert (comparison["UCB1()"].compiled, comparison.floor) == (False, None)


def test_an_own_arms_constants_reach_the_problem():
    known = arm_with(mean=0, variance=1, zeta=2, u0=0.5, sample=lambda self, rng: rng.normal())
    problem = make(LIGHT, arms=[known, arms.Bernoulli(0.5)]).unwrapped.problem
    assert (problem.variance, problem.zeta, problem.u0) == (1, 2, 0.5)
    with pytest.raises(ValueError, match="no known tail constants"):
        evaluate(UCB1LT(), make(LIGHT, arms=[known, Die(6)]))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"mean": 1}, r"arms\[0\], a Mine, needs a method sample"),
        ({"sample": lambda self, rng: 1}, "needs an attribute mean"),
        ({"mean": math.nan, "sample": lambda self, rng: 1}, "the mean of"),
        ({"mean": 1, "variance": -1, "sample": lambda self, rng: 1}, "the variance of"),
        ({"mean": 1, "sample": lambda self: 1}, "Mine.sample has the wrong arguments"),
        ({"mean": 1, "sample": lambda self, rng: math.inf}, "what Mine.sample returns"),
        ({"mean": 1, "sample": lambda self, rng: [1]}, "what Mine.sample returns"),
    ],
)
def test_bad_arms(body, words):
    with pytest.raises((ValueError, TypeError), match=words):
        make(LIGHT, arms=[arm_with(**body), arms.Gaussian(0)])


@pytest.mark.slow
def test_a_sweep_over_priors_names_them(tmp_path):
    priors = [mirrored, stats.beta(2, 8)]
    result = sweep(
        {"first": FixedArm()}, make(COINS, n_arms=2), "prior", priors, runs=20, workers=2
    )
    assert result.to_frame()["prior"].tolist() == ["mirrored", "beta(2, 8)"]
    assert "prior=mirrored" in str(result.comparisons[0])


@pytest.mark.slow
@pytest.mark.parametrize("name", ["scipy", "function", "instances", "unbounded", "arms"])
def test_training(name, tmp_path):
    env = make(OWN[name][0], horizon=12, **OWN[name][1])
    if name == "unbounded":
        with pytest.raises(ValueError, match=r"no variance.*recurrent-ppo"):
            train(env, settings=TINY)
    agent = train(env, algo="recurrent-ppo" if name == "unbounded" else "a2c", settings=TINY)
    agent.save(tmp_path / "agent.npz")
    assert evaluate(load(tmp_path / "agent.npz"), env).mean == evaluate(agent, env).mean
    assert " at 0x" not in agent.recipe["command"]


STUDY = f"""
runs = 40
agents = [{{use = "policy.py"}}]
environments = [
    {{name = "pair", id = "{COINS}", args = {{n_arms = 2, prior = "problem.py:mirrored"}}}},
    {{name = "rare", id = "{COINS}", args = {{prior = "problem.py:RARE"}}}},
    {{name = "dice", id = "{LIGHT}", args = {{horizon = 30, arms = "problem.py:DICE"}}}},
    {{name = "rows", id = "{COINS}", args = {{instances = {ROWS}}}}},
]
"""


@pytest.fixture
def folder(cli):
    Path("work").mkdir()
    files = {"problem.py": PROBLEM_FILE, "policy.py": VARIANCE_UCB_FILE, "study.toml": STUDY}
    for name, text in files.items():
        Path("work", name).write_text(text)
    return Path("work")


def test_on_the_command_line(cli, folder):
    status, out, _ = cli(
        f"compare {COINS} -e n_arms=2,prior=work/problem.py:mirrored -a ucb1 --csv"
    )
    assert (status, f"{evaluate(UCB1(), make(COINS, **OWN['function'][1])).mean}" in out) == (
        0,
        True,
    )
    over = "--over prior=work/problem.py:mirrored,work/problem.py:RARE"
    assert "problem.py:RARE" in cli(f"sweep {COINS} -e n_arms=2 {over} -a ucb1 --runs 9").out
    status, _, err = cli(f"compare {COINS} -e prior=work/problem.py:mirored -a ucb1")
    assert (status, "Did you mean 'mirrored'" in err) == (2, True)
    Path("work/problem.py").write_text(PROBLEM_FILE.replace("1 - p", "1 - q"))
    status, _, err = cli(f"compare {COINS} -e prior=work/problem.py:mirrored -a ucb1")
    assert (status, "line 7, in mirrored" in err) == (1, True)


@pytest.mark.slow
def test_a_study_notices_a_change_in_the_file_or_its_helper(cli, folder):
    def played():
        return cli("run work/study.toml --out out --workers 1").out.split("Played ")[1].split()[0]

    assert [played(), played()] == ["160", "0"]
    (folder / "helper.py").write_text("TOP = 1")
    (folder / "problem.py").write_text(
        "import helper" + PROBLEM_FILE.replace("1 - p", "helper.TOP - p")
    )
    before = load_study("out")["pair"]["policy.py"].mean
    assert (played(), load_study("out")["pair"]["policy.py"].mean) == ("120", before)
    (folder / "helper.py").write_text("TOP = 2")
    assert "from the prior" in cli("run work/study.toml --out out").err


@pytest.mark.slow
def test_on_a_cluster_that_cannot_see_the_files(folder):
    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        far = run_study(folder / "study.toml", "far", scheduler=cluster.scheduler_address)
    near = run_study(folder / "study.toml", "near")
    assert far.to_frame(per_run=True).equals(near.to_frame(per_run=True))
    assert [each["policy.py"].compiled for each in far.values()] == [True, True, False, True]


@pytest.mark.slow
def test_in_an_assignment(cli, folder):
    (folder / "class").mkdir()
    (folder / "class/ann.py").write_text(GREEDY_FILE)
    marks = 'thresholds = [{baseline = "random", ratio = 0.7, points = 1}]'
    (folder / "assignment.toml").write_text(
        f"""version = 1
        seed = 5
        runs = 10
        problems = [
            {{id = "{COINS}", args = {{n_arms = 2, prior = "problem.py:mirrored"}}, {marks}}},
            {{id = "{LIGHT}", args = {{horizon = 200, arms = "problem.py:DICE"}}, {marks}}},
        ]"""
    )
    status, _, err = cli("grade work/assignment.toml work/class --workers 1")
    assert (status, err.count("\n"), "arm 1 is the best in every run" in err) == (0, 1, True)
    (row,) = csv.DictReader(Path("grades/gradebook.csv").read_text("utf-8-sig").splitlines())
    assert (row["points"], row["status"]) == ("2", "ok")


@pytest.mark.parametrize("n_arms", [2, 3, 5])
def test_a_prior_that_shuffles_a_list_in_place_is_refused(n_arms):
    means = list(range(n_arms))

    def prior(rng, n_arms):
        rng.shuffle(means)
        return means

    with pytest.raises(ValueError, match="change no list or variable outside"):
        evaluate(UCB1(), make("GaussianBandit-v0", n_arms=n_arms, prior=prior), runs=2)


class Stated(Arm):
    def __init__(self, mean, draw):
        self.mean, self.draw = mean, draw

    def sample(self, rng):
        return self.draw(rng)


@pytest.mark.slow
@pytest.mark.parametrize(
    "arm",
    [
        Stated(1, lambda rng: rng.normal(0)),
        Stated(1, lambda rng: rng.normal(0.85)),
        Stated(2, lambda rng: rng.exponential(1 / 2)),
        Stated(0.5, lambda rng: 0.4),
    ],
)
def test_an_arm_whose_mean_is_not_its_sample_s_is_refused(arm):
    with pytest.raises(ValueError, match=r"Stated states the mean .* so its regret would be wrong"):
        evaluate(UCB1(), make("LightTailedBandit-v0", arms=[arm, Gaussian(0.2)]), runs=10)


@pytest.mark.slow
@pytest.mark.parametrize(
    "arm",
    [
        Stated(1, lambda rng: 10_000.0 * (rng.random() < 1e-4)),
        Stated(10, lambda rng: rng.pareto(1.1)),
        Stated(math.exp(4.5), lambda rng: rng.lognormal(0, 3)),
        Stated(0.3, lambda rng: 0.1 + 0.2),
    ],
)
def test_rare_rewards_and_heavy_tails_are_not_taken_for_a_wrong_mean(arm):
    env = make("LightTailedBandit-v0", arms=[arm, Gaussian(0)])
    assert evaluate(FixedArm(0), env, runs=10).mean == 0
