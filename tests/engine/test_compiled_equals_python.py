"""Ordinary hooks that compiled code once played otherwise than Python, with no warning."""

import math

import numpy as np
import pytest
from helpers import assert_paths_agree, make

from agents import IndexPolicy, SplitPolicy, evaluate

pytestmark = pytest.mark.slow


def ucb(arm, t):
    return arm.mean + math.sqrt(2 * math.log(t) / arm.pulls)


class Rows(IndexPolicy):
    def start_run(self):
        self.stats = np.zeros((2, self.problem.n_arms))
        self.sums, self.counts = self.stats

    def learn(self, arm, reward, pulls):
        self.sums[arm.number] += reward
        self.counts[arm.number] += pulls

    def index(self, arm, t, rng):
        count = self.counts[arm.number]
        return self.sums[arm.number] / count + count**-0.5 if count else math.inf


class Views(Rows):
    def learn(self, arm, reward, pulls):
        Rows.learn(self, arm, reward, pulls)
        if self.counts.sum() == 250:
            self.stats[:] = 0


class ArmViews(IndexPolicy):
    def start_run(self):
        self.table = np.zeros((self.problem.n_arms, 2))
        for arm in self.arms:
            arm.row = self.table[arm.number]

    def learn(self, arm, reward, pulls):
        arm.row[0] += 1

    def index(self, arm, t, rng):
        return arm.mean + 1 / (1 + self.table[arm.number, 0])


class TwoNames(IndexPolicy):
    def start_run(self):
        self.written = self.read = [0.0] * self.problem.n_arms

    def learn(self, arm, reward, pulls):
        self.written[arm.number] += 1

    def index(self, arm, t, rng):
        return arm.mean + 1 / (1 + self.read[arm.number])


class Rounded(IndexPolicy):
    def index(self, arm, t, rng):
        return round(arm.mean, 2) + arm.pulls**-0.5


class RoundedByNumPy(IndexPolicy):
    def index(self, arm, t, rng):
        return np.round(arm.mean, 2) + round(100 / arm.pulls) / 100


class Halving(IndexPolicy):
    def index(self, arm, t, rng):
        return arm.mean + 8 * 2 ** -int(t // 300) / math.sqrt(arm.pulls)


class Inverse(IndexPolicy):
    def index(self, arm, t, rng):
        return arm.mean + 3 * int(arm.pulls + 1) ** -1


class CountsFromFalse(IndexPolicy):
    def start_run(self):
        self.losses = False
        for arm in self.arms:
            arm.strikes = False

    def learn(self, arm, reward, pulls):
        arm.strikes += reward < 0
        self.losses += reward < 0

    def index(self, arm, t, rng):
        return ucb(arm, t + self.losses) - 0.01 * arm.strikes


class Cautious(IndexPolicy):
    def time_term_at(self, t):
        return math.sqrt(2 * math.log(t))

    def index(self, arm, t, rng):
        return arm.mean + self.time_term / math.sqrt(arm.pulls)

    def recommend(self):
        best, top = 0, -math.inf
        for arm in self.arms:
            low = arm.mean - self.time_term / math.sqrt(arm.pulls)
            if low > top:
                best, top = arm.number, low
        return best


class ReadsItsIndex(IndexPolicy):
    def start_run(self):
        self.seen = 0.0

    def learn(self, arm, reward, pulls):
        self.seen += min(arm.index, 5.0)

    def index(self, arm, t, rng):
        return arm.mean + abs(self.seen) / t / arm.pulls


@pytest.mark.parametrize("kind", [Rows, RoundedByNumPy, CountsFromFalse, ReadsItsIndex])
def test_these_compile_and_agree(kind):
    assert_paths_agree(kind(), make("GaussianBandit-v0"))


@pytest.mark.parametrize(
    ("kind", "arguments", "cause"),
    [
        (Views, {}, "counts and stats share their memory"),
        (ArmViews, {}, "arm.row and table share their memory"),
        (TwoNames, {}, "read and written share their memory"),
        (Rounded, {}, "use np.round"),
        (Halving, {}, "it plays otherwise"),
        (Inverse, {"n_arms": 141}, "it plays otherwise"),
        (Inverse, {"n_arms": 3000, "horizon": 3200}, "it plays otherwise"),
    ],
)
def test_these_play_in_python_and_say_why(kind, arguments, cause):
    env = make("GaussianBandit-v0", **arguments)
    with pytest.warns(UserWarning, match=cause):
        result = evaluate(kind(), env, runs=2)
    assert not result.compiled
    assert result.regrets.tolist() == evaluate(kind(), env, runs=2, compiled=False).regrets.tolist()


def test_recommend_reads_the_last_time_term():
    env, options = make("GaussianBandit-v0", horizon=100), {"runs": 100, "record": "simple_regret"}
    fast, slow = (evaluate(Cautious(), env, compiled=each, **options) for each in (True, False))
    assert fast.compiled
    assert fast.records["simple_regret"].tolist() == slow.records["simple_regret"].tolist()


def test_a_local_that_is_unassigned_late_in_a_run_raises():
    class Unassigned(IndexPolicy):
        def index(self, arm, t, rng):
            if t < 900:
                c = 2.0
            return arm.mean + c / math.sqrt(arm.pulls)

    with pytest.raises(UnboundLocalError):
        evaluate(Unassigned(), "GaussianBandit-v0", runs=5)


def test_a_reward_outside_the_range_raises_in_whichever_run_it_comes():
    class Bounded(IndexPolicy):
        reward_range = (-3.5, 3.5)

        def index(self, arm, t, rng):
            return arm.mean + 1 / arm.pulls

    env = make("GaussianBandit-v0", means=[0, 0], horizon=10)
    assert evaluate(Bounded(), env, runs=5).compiled
    with pytest.raises(ValueError, match=r"reward must be from -3\.5 to 3\.5"):
        evaluate(Bounded(), env, runs=5000)


def test_a_split_among_many_arms_rounds_up_the_largest_remainders():
    class ByNumber(SplitPolicy):
        opening_rounds = 0

        def index(self, arm, t, rng):
            return math.sqrt(arm.number + 2)

    env = make("GaussianBandit-v0", n_arms=500, horizon=1234, batches=1, split=True)
    weights = np.sqrt(np.arange(500) + 2)
    exact = 1234 * weights / weights.sum()
    expected = np.floor(exact)
    expected[np.argsort(expected - exact)[: 1234 - int(expected.sum())]] += 1
    for compiled in (True, False):
        result = evaluate(ByNumber(), env, runs=1, compiled=compiled, record="pulls")
        assert result.records["pulls"][0].tolist() == expected.tolist()
