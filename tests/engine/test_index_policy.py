"""A user's own policy gets the compiled loop, and Python's regrets."""

import inspect
import math
import random
from dataclasses import field
from pathlib import Path

import numba
import numpy as np
import pytest
from helpers import VARIANCE_UCB_FILE, assert_paths_agree, indices, make, problem, taught
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from agents import UCB1, IndexPolicy, compare, evaluate, load_study, sweep
from agents.engine.compiler.build import _log
from agents.policies.base import BUILT_IN

COINS = "BernoulliBandit-v0"
SETTINGS = {"c": 1.0}


exec(VARIANCE_UCB_FILE, scope := {"__name__": "mine"})  # as in a notebook, with no file
VarianceUCB = scope["VarianceUCB"]


class Elaborate(IndexPolicy):
    """It uses every hook, and every kind of attribute."""

    mode: str = "hopeful"
    weights: list = field(default_factory=lambda: [0.5, 2])
    variance: float | None = None

    opening_rounds = 2

    def prepare(self):
        self.table = np.linspace(1, 0, len(self.problem.batch_sizes))

    def start_run(self):
        self.step, self.earned, self.rewards = 0, 0, np.zeros(len(self.table))
        for arm in self.arms:
            arm.recent, arm.paid = np.zeros(3), True

    @property
    def scale(self):
        return self.problem.variance if self.variance is None else self.variance

    def bonus(self, arm, power=0.5):
        return self.scale * self.time_term / arm.pulls**power

    def time_term_at(self, t):
        return 1 / math.log(t)  # which fails at t = 1, where no index is needed

    def learn(self, arm, reward, pulls):
        self.rewards[int(self.step)] = arm.recent[int(arm.steps) % 3] = reward / pulls
        self.step += 1
        self.earned += reward / 3
        arm.paid = reward > 0

    def index(self, arm, t, rng):
        hope = self.weights[1] * (self.mode == "hopeful") * self.table[int(self.step)]
        luck = self.rewards.sum() / t * rng.random() + self.earned % 1 * arm.paid
        return arm.recent.mean() + hope * self.bonus(arm) + luck

    def choose(self, t, rng):
        means = np.array([arm.mean for arm in self.arms])
        return np.argmin(means) if rng.random() < 0.1 else self.largest_index(rng)


class Doubled(UCB1):
    def index(self, arm, t, rng):
        return 2 * UCB1.index(self, arm, t, rng) - arm.mean


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "env"),
    [
        (VarianceUCB(a=2), make(COINS, horizon=400)),
        (VarianceUCB(), make("GaussianBandit-v0", horizon=3000, batch_size=7)),
        (Elaborate(), make(COINS, horizon=900, batch_size=3)),
        (Doubled(c=0.3), make(COINS)),
    ],
    ids=["coins", "batches", "elaborate", "subclass"],
)
def test_compiled_with_pythons_regrets(policy, env):
    assert_paths_agree(policy, env)


@given(st.integers(2, 17), st.integers(1, 9), st.integers(0, 2**40))
def test_any_number_of_arms_with_ties(n_arms, batch_size, seed):
    env = make(COINS, n_arms=n_arms, horizon=40 * batch_size, batch_size=batch_size)
    assert_paths_agree(VarianceUCB(), env, runs=2, seed=seed)


def test_what_an_arm_holds():
    class Looks(IndexPolicy):
        def index(self, arm, t, rng):
            return t

    history = [(0, 1.0, 1), (0, 2.0, 1), (0, 6.0, 1), (1, 8.0, 4), (2, 2.0, 2), (2, 24.0, 6)]
    single, once, batched = taught(Looks(), problem(3), history).arms
    assert (single.mean, single.total, single.pulls, single.steps) == (3, 9, 3, 3)
    assert (single.variance, once.variance) == (pytest.approx(7), 0)
    assert batched.variance == pytest.approx(2 * (1 - 3.25) ** 2 + 6 * (4 - 3.25) ** 2)
    assert indices(Looks(), problem(3), history).tolist() == [16, 16, 16]


def test_annotations_are_keyword_arguments():
    assert list(inspect.signature(VarianceUCB).parameters) == ["a", "b"]
    assert list(compare([VarianceUCB(b=1), VarianceUCB()], COINS, runs=2)) == [
        "VarianceUCB(b=1.0)",
        "VarianceUCB()",
    ]
    with pytest.raises(TypeError, match="Did you mean 'a'"):
        VarianceUCB(aa=1)
    with pytest.raises(TypeError, match="a must be a number; got 'big'"):
        VarianceUCB(a="big")
    with pytest.raises(TypeError, match="cannot have an argument 'arms'"):
        type("Clash", (IndexPolicy,), {"__annotations__": {"arms": int}, "arms": 3})


@pytest.mark.slow
def test_a_users_class_never_replaces_a_built_in(cli):
    source = VARIANCE_UCB_FILE.replace("VarianceUCB(IndexPolicy)", 'UCB1(IndexPolicy, name="ucb1")')
    Path("mine.py").write_text(source)
    before = dict(BUILT_IN)
    rows = cli(f"compare {COINS} -a mine.py -a ucb1 --runs 50 --csv").out
    assert before == BUILT_IN
    assert f"ucb1,2,50,1,{evaluate(UCB1(), COINS, runs=50).mean}" in rows


def quantile(level):
    return special.ndtri(level)  # here: helper


class UsesADict(IndexPolicy):
    def index(self, arm, t, rng):
        return arm.mean + SETTINGS["c"] / arm.pulls  # here: UsesADict


class UsesSciPy(IndexPolicy):
    def index(self, arm, t, rng):
        return arm.mean + quantile(1 - 1 / t) / arm.pulls


class UsesSuper(UCB1):
    def index(self, arm, t, rng):
        return super().index(arm, t, rng)  # here: UsesSuper


class Imports(IndexPolicy):
    def index(self, arm, t, rng):
        import cmath  # here: Imports

        return cmath.pi * arm.mean


class ChangesAConstant(IndexPolicy):
    def prepare(self):
        self.count = 0

    def index(self, arm, t, rng):
        self.count += 1  # here: ChangesAConstant
        return arm.mean


class MarksAnArm(IndexPolicy):
    def index(self, arm, t, rng):
        arm.seen = t  # here: MarksAnArm
        return arm.mean


class TabulatesMemory(VarianceUCB):
    def start_run(self):
        self.level = 0

    def time_term_at(self, t):
        return self.level  # here: TabulatesMemory


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "mark", "cause"),
    [
        (UsesADict, "UsesADict", "SETTINGS is not something"),
        (UsesSciPy, "helper", "Numba lacks scipy.special.ndtri"),
        (UsesSuper, "UsesSuper", "in place of super()"),
        (Imports, "Imports", "import at the top"),
        (ChangesAConstant, "ChangesAConstant", "start_run"),
        (MarksAnArm, "MarksAnArm", "no number called seen"),
        (TabulatesMemory, "TabulatesMemory", "is tabulated"),
    ],
)
def test_what_cannot_compile_plays_in_python_with_one_warning(kind, mark, cause):
    lines = Path(__file__).read_text().splitlines()
    (line,) = (at for at, text in enumerate(lines, 1) if text.endswith(f"# here: {mark}"))
    with pytest.warns(UserWarning, match=f"test_index_policy.py, line {line} ") as caught:
        result = sweep({"it": kind()}, COINS, "horizon", [100, 20], runs=3).comparisons[0]["it"]
    (warning,) = caught
    assert (cause in str(warning.message), warning.filename) == (True, __file__)
    assert not result.compiled
    assert np.array_equal(result.regrets, evaluate(kind(), COINS, runs=3, compiled=False).regrets)


@pytest.mark.slow
@pytest.mark.parametrize("source", [np.random, random])
def test_the_global_generators_are_not_swapped_for_numbas(source):
    class Unseeded(IndexPolicy):
        def index(self, arm, t, rng):
            return source.random()

    with pytest.warns(UserWarning, match="from rng alone"):
        assert not evaluate(Unseeded(), COINS, runs=1).compiled


@pytest.mark.slow
def test_code_that_means_something_else_to_numba_stays_in_python():
    class NegativePower(IndexPolicy):
        def index(self, arm, t, rng):
            return arm.mean + 500 * self.problem.horizon**-1 / arm.pulls

    with pytest.warns(UserWarning, match="plays otherwise"):
        assert not evaluate(NegativePower(), COINS, runs=1).compiled


@pytest.mark.slow
def test_state_that_outlives_a_run_stays_in_python():
    class Ageing(IndexPolicy):
        age = 0

        def start_run(self):
            type(self).age += 1

        def index(self, arm, t, rng):
            return arm.number == self.age

    with pytest.warns(UserWarning, match="outlives a run"):
        assert not evaluate(Ageing(), COINS, runs=1).compiled


def test_the_compiled_log_is_pythons():
    compiled = numba.njit(_log)
    values = [*range(1, 2**14 + 2), *np.random.default_rng(0).lognormal(0, 9, 1000), math.inf]
    assert [compiled(x) for x in values] == [math.log(x) for x in values]
    assert compiled(10.0, 2) == math.log(10, 2)
    assert all(math.isnan(compiled(x)) for x in (0, -1, -0.5, math.nan))


class FailsLate(IndexPolicy):
    how: int = 0

    def prepare(self):
        self.table = np.zeros(400)

    def index(self, arm, t, rng):
        if self.how == 4:
            return math.log(abs(400 - t))
        if self.how == 0:
            return 1 / (400 - t)
        return self.table[int(t)] if self.how == 1 else math.nan if t > 400 else 0.0

    def choose(self, t, rng):
        return 9 if self.how == 3 and t > 300 else 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("how", "error", "words"),
    [
        (0, ZeroDivisionError, "by zero"),
        (1, IndexError, "index 400 is out of bounds"),
        (2, ValueError, "FailsLate.index gave NaN for arm 0 at t=401"),
        (3, ValueError, "from 0 to 4; got 9"),
        (4, ValueError, "math domain error|expected a positive input"),
    ],
)
def test_a_failure_late_in_a_run_is_pythons(how, error, words):
    assert evaluate(FailsLate(how=how), make(COINS, horizon=290), runs=1).compiled
    with pytest.raises(error, match=words):
        evaluate(FailsLate(how=how), make(COINS, horizon=500), runs=1)


def test_mistakes_are_named():
    class Greedy(VarianceUCB):
        def prepare(self):
            self.a *= self.problem.variance

    class LogOfZero(IndexPolicy):
        def index(self, arm, t, rng):
            return math.log(arm.variance)

    with pytest.raises(ValueError, match=r"Greedy\.prepare changes the argument a"):
        evaluate(Greedy(), COINS)
    with pytest.raises(ValueError, match=r"math domain error|expected a positive input"):
        evaluate(LogOfZero(), COINS)
    with pytest.raises(TypeError, match="needs a method index"):
        evaluate(IndexPolicy(), COINS)


@pytest.mark.slow
def test_from_a_file_in_every_command(cli):
    Path("mine.py").write_text(VARIANCE_UCB_FILE)
    Path("study.toml").write_text(
        f'runs = 30\nenvironments = [{{id = "{COINS}"}}]\n'
        'agents = [{use = "mine.py:VarianceUCB", name = "it", grid = {a = [2]}}]'
    )
    assert cli("run study.toml --out out")[::2] == (0, "")
    stored, direct = (
        load_study("out")[COINS]["it (a=2)"],
        evaluate(VarianceUCB(a=2), COINS, runs=30),
    )
    assert (stored.compiled, stored.regrets.tolist()) == (True, direct.regrets.tolist())
    assert "no problems found" in cli("check mine.py").out
    assert "step 100" in cli(f"watch {COINS} -a mine.py").out
